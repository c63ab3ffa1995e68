#include "cli/formats/csv.h"

#include <csv.h>

#include "absl/strings/ascii.h"

namespace glinfer::cli {

std::optional<std::vector<Row>> ParseCsv(absl::string_view text,
                                         char delimiter) {
  using Rows = std::vector<Row>;
  const auto add_cell = [](void* cell, size_t size, void* rows) {
    static_cast<Rows*>(rows)->back().emplace_back(
        absl::StripAsciiWhitespace({static_cast<char*>(cell), size}));
  };
  const auto end_row = [](int, void* rows) {
    Row& row = static_cast<Rows*>(rows)->back();
    while (!row.empty() && row.back().empty()) row.pop_back();
    static_cast<Rows*>(rows)->emplace_back();
  };
  csv_parser parser;
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  csv_set_delim(&parser, delimiter);
  csv_set_blk_size(&parser, text.size() + 1);  // It grows by no more at a time.
  csv_set_space_func(&parser, [](unsigned char c) -> int { return c == ' '; });
  Rows rows(1);
  const bool parsed = csv_parse(&parser, text.data(), text.size(), add_cell,
                                end_row, &rows) == text.size() &&
                      csv_fini(&parser, add_cell, end_row, &rows) == 0;
  csv_free(&parser);
  if (!parsed) return std::nullopt;
  while (!rows.empty() && rows.back().empty()) rows.pop_back();
  return rows;
}

}  // namespace glinfer::cli
