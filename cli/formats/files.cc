#include "cli/formats/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "nlohmann/json.hpp"

namespace glinfer::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBlockBytes = 64 << 10;
constexpr size_t kMaxNameBytes = 120;

using Stream = std::unique_ptr<FILE, int (*)(FILE*)>;

absl::Status Write(const std::string& path, const File& file) {
  Stream stream(std::fopen(path.c_str(), "wbx"), std::fclose);
  if (stream == nullptr ||
      std::fwrite(file.bytes.data(), 1, file.bytes.size(), stream.get()) !=
          file.bytes.size() ||
      std::fclose(stream.release()) != 0) {
    return FileError(errno, absl::StrCat("cannot write ", file.path));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status FileError(int number, absl::string_view what) {
  return absl::FailedPreconditionError(
      absl::StrCat(what, ": ", std::generic_category().message(number)));
}

absl::StatusOr<std::string> ReadFile(
    const std::string& path, absl::Status (*check)(absl::string_view start)) {
  const std::string failure = absl::StrCat("cannot read ", path);
  const Stream stream(path == "-" ? fdopen(dup(STDIN_FILENO), "rb")
                                  : std::fopen(path.c_str(), "rb"),
                      std::fclose);
  struct stat file;
  if (stream == nullptr || fstat(fileno(stream.get()), &file) != 0) {
    return FileError(errno, failure);
  }
  std::string bytes;
  while (!std::feof(stream.get())) {
    const size_t done = bytes.size();
    bytes.resize(done + kBlockBytes);
    bytes.resize(done + std::fread(&bytes[done], 1, kBlockBytes, stream.get()));
    if (std::ferror(stream.get())) return FileError(errno, failure);
    if (done == 0 && check != nullptr) {
      RETURN_IF_ERROR(InFile(path, check(bytes)));
    }
    // A pipe has no size until it ends.
    if (std::max<size_t>(file.st_size, bytes.size()) > kMaxFileBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat(path, " is larger than the limit of 2 GiB"));
    }
    if (done == 0) bytes.reserve(file.st_size + kBlockBytes);
  }
  return bytes;
}

std::string ValidUtf8(absl::string_view text) {
  using Json = nlohmann::json;
  return Json::parse(Json(std::string(text))
                         .dump(-1, ' ', false, Json::error_handler_t::replace));
}

absl::Status InFile(absl::string_view path, const absl::Status& status) {
  return absl::Status(status.code(),
                      absl::StrCat(path, ": ", status.message()));
}

std::string FileNames::Make(absl::string_view text) {
  // Cuts before a whole UTF-8 character.
  size_t length = std::min(text.size(), kMaxNameBytes);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) {
    --length;
  }
  std::string stem(text.substr(0, length));
  for (char& c : stem) {
    const bool plain = absl::ascii_isalnum(c) || !absl::ascii_isascii(c) ||
                       c == ' ' || c == '-' || c == '.';
    if (!plain) c = '_';
  }
  if (stem.empty() || stem[0] == '.' || stem[0] == '-') stem.insert(0, "_");

  std::string name = stem;
  for (int n = 2; !taken_.insert(absl::AsciiStrToLower(name)).second; ++n) {
    name = absl::StrCat(stem, "_", n);
  }
  return name;
}

Originals::Originals(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    struct stat file;
    if (stat(path == "-" ? "/dev/stdin" : path.c_str(), &file) == 0) {
      inodes_.emplace(file.st_dev, file.st_ino);
    }
  }
}

bool Originals::Contains(const std::string& path) const {
  struct stat file;
  return stat(path.c_str(), &file) == 0 &&
         inodes_.count({file.st_dev, file.st_ino}) != 0;
}

absl::Status WriteFiles(const std::vector<File>& files,
                        const Originals& originals) {
  std::vector<std::string> drafts;
  const absl::Cleanup remove_drafts = [&drafts] {
    for (const std::string& draft : drafts) std::remove(draft.c_str());
  };
  for (const File& file : files) {
    const fs::path folder = fs::path(file.path).parent_path();
    std::error_code error;
    if (!folder.empty()) fs::create_directories(folder, error);
    if (error) {
      return FileError(error.value(),
                       absl::StrCat("cannot create ", folder.string()));
    }
    if (originals.Contains(file.path)) {
      return absl::InvalidArgumentError(
          absl::StrCat("writing ", file.path,
                       " would replace a file that this command reads; choose "
                       "another name"));
    }
    if (const auto kind = fs::status(file.path, error);
        fs::exists(kind) && !fs::is_regular_file(kind)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "cannot write ", file.path, ": it exists and is not a plain file"));
    }
    drafts.push_back(absl::StrCat(file.path, ".", getpid(), ".part"));
    RETURN_IF_ERROR(Write(drafts.back(), file));
  }
  for (size_t i = 0; i < files.size(); ++i) {
    if (std::rename(drafts[i].c_str(), files[i].path.c_str()) != 0) {
      return FileError(errno, absl::StrCat("cannot write ", files[i].path));
    }
  }
  return absl::OkStatus();
}

}  // namespace glinfer::cli
