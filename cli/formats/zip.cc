#include "cli/formats/zip.h"

#include <minizip/unzip.h>

#include <cstdio>
#include <memory>

#include "absl/strings/str_cat.h"

namespace glinfer::cli {
namespace {

// Deflate cannot shrink data by more than this.
constexpr size_t kGreatestRatio = 1032;

unzFile Open(absl::string_view bytes) {
  zlib_filefunc64_def functions;
  fill_fopen64_filefunc(&functions);
  functions.zopen64_file = [](void*, const void* source, int) -> void* {
    const auto& view = *static_cast<const absl::string_view*>(source);
    return fmemopen(const_cast<char*>(view.data()), view.size(), "rb");
  };
  return unzOpen2_64(&bytes, &functions);
}

absl::Status Damaged() {
  return absl::InvalidArgumentError("the zip archive is damaged");
}

}  // namespace

absl::StatusOr<std::vector<File>> Unzip(absl::string_view bytes, size_t limit) {
  const std::unique_ptr<void, int (*)(unzFile)> zip(Open(bytes), unzClose);
  if (zip == nullptr) {
    return absl::NotFoundError("the zip archive is missing or cut off");
  }
  std::vector<File> files;
  unz_global_info64 archive = {};
  unzGetGlobalInfo64(zip.get(), &archive);
  if (archive.number_entry == 0) return files;
  size_t total = 0;
  for (int next = unzGoToFirstFile(zip.get()); next != UNZ_END_OF_LIST_OF_FILE;
       next = unzGoToNextFile(zip.get())) {
    unz_file_info64 info;
    char name[1024] = {};
    if (next != UNZ_OK ||
        unzGetCurrentFileInfo64(zip.get(), &info, name, sizeof(name) - 1,
                                nullptr, 0, nullptr, 0) != UNZ_OK) {
      return Damaged();
    }
    if (info.uncompressed_size >= limit - total) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the zip archive unpacks past the limit of ", limit >> 20, " MiB"));
    }
    total += info.uncompressed_size;
    if (total / kGreatestRatio > bytes.size()) return Damaged();
    files.push_back({name, std::string(info.uncompressed_size, '\0')});
    std::string& content = files.back().bytes;
    if (unzOpenCurrentFile(zip.get()) != UNZ_OK ||
        unzReadCurrentFile(zip.get(), content.data(), content.size()) !=
            static_cast<int>(content.size()) ||
        unzCloseCurrentFile(zip.get()) != UNZ_OK) {
      return Damaged();
    }
  }
  return files;
}

}  // namespace glinfer::cli
