// The names of a model's classes.

#ifndef GLINFER_CLI_LABELS_H_
#define GLINFER_CLI_LABELS_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace glinfer::cli {

class Labels {
 public:
  // Reads UTF-8 text with one name a line. The first line is class 0, unless
  // every line begins with its own index, as in "7 cat", "7: cat" or "7,cat".
  static absl::StatusOr<Labels> Parse(absl::string_view text);

  // The names for an output that scores `count` classes. ImageNet's lists and
  // models each come with and without a first "background" class, so one too
  // many is dropped. Any other difference is an error, since it could shift
  // every name.
  absl::StatusOr<Labels> ForClasses(int64_t count) const;

  bool empty() const { return names_.empty(); }

  // The name, or "class 7" if there is none.
  std::string operator[](int64_t index) const;

 private:
  std::map<int64_t, std::string> names_;
};

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_LABELS_H_
