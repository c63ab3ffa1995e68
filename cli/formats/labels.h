// The names of a model's classes.

#ifndef GLINFER_CLI_FORMATS_LABELS_H_
#define GLINFER_CLI_FORMATS_LABELS_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace glinfer::cli {

class Labels {
 public:
  using Names = std::map<int64_t, std::string>;

  Labels() = default;
  explicit Labels(Names names) : names_(std::move(names)) {}

  // Reads UTF-8 text with one name a line, or a CSV table. The first name is
  // class 0, unless every line has its own index, as in "7 cat", "7: cat" or
  // "7,cat", or a header names a column of indices.
  static absl::StatusOr<Labels> Parse(absl::string_view text);

  // The names for a model of `count` classes. Lists and models each come with
  // and without a first "background" class, so one too many is dropped. Any
  // other difference is an error, since it could shift every name.
  absl::StatusOr<Labels> ForClasses(int64_t count) const;

  bool empty() const { return names_.empty(); }
  // One more than the last index.
  int64_t size() const { return empty() ? 0 : names_.rbegin()->first + 1; }

  // The name, or "class 7" if there is none.
  std::string operator[](int64_t index) const;

 private:
  Names names_;
  // Whether the names begin with numbers that may or may not be their indices,
  // as "1 star" and "2 stars" do.
  bool numbers_in_doubt_ = false;
};

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_LABELS_H_
