// Tables as spreadsheets save them.

#ifndef GLINFER_CLI_FORMATS_CSV_H_
#define GLINFER_CLI_FORMATS_CSV_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace glinfer::cli {

using Row = std::vector<std::string>;

// A row for each line, without the empty cells at its end. Spaces around cells
// are dropped. There is no result if quotes are out of place.
std::optional<std::vector<Row>> ParseCsv(absl::string_view text,
                                         char delimiter);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_CSV_H_
