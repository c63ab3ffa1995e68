// A folder of keyed blobs that outlives the process.

#ifndef GLINFER_RUNTIME_DISK_CACHE_H_
#define GLINFER_RUNTIME_DISK_CACHE_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace glinfer {

// Threads and processes may share the folder. An entry that is missing, damaged
// or cannot be written is a miss and never an error. Files that the cache did
// not write are left alone.
class DiskCache {
 public:
  static constexpr int64_t kDefaultMaxBytes = int64_t{256} << 20;

  // "glinfer" under $XDG_CACHE_HOME or ~/.cache. Empty if there is no home.
  static std::string DefaultFolder();

  // An empty `folder` keeps nothing. Entries are found only under the `scope`
  // that wrote them. Past `max_bytes`, the least recently used are deleted.
  DiskCache(std::string folder, absl::string_view scope,
            int64_t max_bytes = kDefaultMaxBytes);

  bool enabled() const { return !folder_.empty(); }

  std::optional<std::string> Get(absl::string_view key) const;

  // Returns whether the entry was stored.
  bool Put(absl::string_view key, absl::string_view value);

 private:
  std::string NameOf(absl::string_view key) const;
  void Evict() const;

  const std::string folder_;
  const uint64_t scope_;
  const int64_t max_bytes_;
  std::atomic<int64_t> room_ = 0;  // Bytes to write before the next eviction.
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_DISK_CACHE_H_
