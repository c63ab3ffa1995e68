// Reading the user's files and writing results.

#ifndef GLINFER_CLI_FORMATS_FILES_H_
#define GLINFER_CLI_FORMATS_FILES_H_

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace glinfer::cli {

inline constexpr size_t kMaxFileBytes = size_t{2} << 30;

// Reads a whole file or pipe of at most kMaxFileBytes; "-" is stdin. If `check`
// is given, it sees the first bytes and may refuse the rest.
absl::StatusOr<std::string> ReadFile(
    const std::string& path,
    absl::Status (*check)(absl::string_view start) = nullptr);

// Replaces bytes that are not UTF-8 with U+FFFD.
std::string ValidUtf8(absl::string_view text);

// Adds the system's words for an errno to `what`.
absl::Status FileError(int number, absl::string_view what);

// Puts `path` before the message of an error.
absl::Status InFile(absl::string_view path, const absl::Status& status);

template <typename T>
absl::StatusOr<T> InFile(absl::string_view path, absl::StatusOr<T> result) {
  if (!result.ok()) return InFile(path, result.status());
  return result;
}

// Reads a file and parses its bytes.
template <typename T>
absl::StatusOr<T> ParseFile(const std::string& path,
                            absl::StatusOr<T> (*parse)(absl::string_view)) {
  const absl::StatusOr<std::string> bytes = ReadFile(path);
  if (!bytes.ok()) return bytes.status();
  return InFile(path, parse(*bytes));
}

// Turns any text into file names that stay inside one folder and differ from
// each other, even on a file system that ignores case.
class FileNames {
 public:
  std::string Make(absl::string_view text);

 private:
  std::set<std::string> taken_;
};

struct File {
  std::string path;
  std::string bytes;
};

// The files that a command reads, under whatever name or link.
class Originals {
 public:
  explicit Originals(const std::vector<std::string>& paths);
  bool Contains(const std::string& path) const;

 private:
  std::set<std::pair<uint64_t, uint64_t>> inodes_;  // With their devices.
};

// Writes the files and any folders that they need. All are complete on disk
// before the first takes its name, so a failure leaves no half-written file.
// It is an error if one of them would replace an original.
absl::Status WriteFiles(const std::vector<File>& files,
                        const Originals& originals);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_FILES_H_
