#include "runtime/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "xxhash.h"

// An entry is one file, named by the hash of its scope and key. It holds the
// value and then a checksum of the name and value. It is written under another
// name and renamed, so a reader sees all of it or none.

namespace glinfer {
namespace {

namespace fs = std::filesystem;

constexpr absl::string_view kPrefix = "entry-";
constexpr absl::string_view kSuffix = ".glinfer";
constexpr size_t kChecksumBytes = 16;

uint64_t Hash(absl::string_view text, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

std::string Checksum(absl::string_view name, absl::string_view value) {
  return absl::StrCat(absl::Hex(Hash(value, Hash(name)), absl::kZeroPad16));
}

int64_t BytesOnDisk(int64_t bytes) { return (bytes + 4095) / 4096 * 4096; }

}  // namespace

std::string DiskCache::DefaultFolder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return absl::StrCat(cache, "/glinfer");
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') return "";
  return absl::StrCat(home, "/.cache/glinfer");
}

DiskCache::DiskCache(std::string folder, absl::string_view scope,
                     int64_t max_bytes)
    : folder_(std::move(folder)), scope_(Hash(scope)), max_bytes_(max_bytes) {}

std::string DiskCache::NameOf(absl::string_view key) const {
  const XXH128_hash_t hash =
      XXH3_128bits_withSeed(key.data(), key.size(), scope_);
  return absl::StrCat(kPrefix, absl::Hex(hash.high64, absl::kZeroPad16),
                      absl::Hex(hash.low64, absl::kZeroPad16), kSuffix);
}

std::optional<std::string> DiskCache::Get(absl::string_view key) const {
  if (!enabled()) return std::nullopt;
  const std::string name = NameOf(key);
  const int file = open(absl::StrCat(folder_, "/", name).c_str(),
                        O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  const absl::Cleanup close_file = [file] { close(file); };
  struct stat status;
  if (fstat(file, &status) != 0 || status.st_size > max_bytes_ ||
      status.st_size < static_cast<off_t>(kChecksumBytes)) {
    return std::nullopt;
  }
  std::string value(status.st_size, '\0');
  if (read(file, value.data(), value.size()) != status.st_size) {
    return std::nullopt;
  }
  const std::string checksum = value.substr(value.size() - kChecksumBytes);
  value.resize(value.size() - kChecksumBytes);
  if (checksum != Checksum(name, value)) return std::nullopt;
  futimens(file, nullptr);  // Marks it as recently used.
  return value;
}

bool DiskCache::Put(absl::string_view key, absl::string_view value) {
  const int64_t bytes = BytesOnDisk(value.size() + kChecksumBytes);
  if (!enabled() || bytes > max_bytes_ / 4) return false;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  if ((room_ -= bytes) < 0) {
    room_ = max_bytes_ / 4 - bytes;
    Evict();
  }

  const std::string name = NameOf(key);
  std::string draft = absl::StrCat(folder_, "/", kPrefix, "XXXXXX", kSuffix);
  const int file = mkostemps(draft.data(), kSuffix.size(), O_CLOEXEC);
  if (file < 0) return false;
  const std::string contents = absl::StrCat(value, Checksum(name, value));
  const bool written = write(file, contents.data(), contents.size()) ==
                       static_cast<ssize_t>(contents.size());
  if (close(file) == 0 && written &&
      std::rename(draft.c_str(), absl::StrCat(folder_, "/", name).c_str()) ==
          0) {
    return true;
  }
  unlink(draft.c_str());
  return false;
}

// Frees a quarter of the limit, so that the folder is rarely listed. Drafts
// that a killed process left behind age out like entries.
void DiskCache::Evict() const {
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> entries;
  int64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator it(folder_, error), end; !error && it != end;
       it.increment(error)) {
    const std::string name = it->path().filename();
    if (!absl::StartsWith(name, kPrefix) || !absl::EndsWith(name, kSuffix)) {
      continue;
    }
    std::error_code gone;
    const uintmax_t bytes = it->file_size(gone);
    if (gone) continue;
    entries.emplace_back(it->last_write_time(gone), BytesOnDisk(bytes),
                         it->path());
    total += BytesOnDisk(bytes);
  }
  std::sort(entries.begin(), entries.end());
  for (const auto& [time, bytes, path] : entries) {
    if (total <= max_bytes_ - max_bytes_ / 4) break;
    fs::remove(path, error);
    total -= bytes;
  }
}

}  // namespace glinfer
