// What a command prints. Results go to stdout, as text or as JSON from the
// same description; messages and progress go to stderr.

#ifndef GLINFER_CLI_REPORT_H_
#define GLINFER_CLI_REPORT_H_

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace glinfer::cli {

using NamedNumbers = std::map<std::string, double>;

// Each is x, y and a score. Text gives only their number.
using PointList = std::vector<std::tuple<double, double, double>>;

// An empty cell is null in JSON.
using Cell = std::variant<std::monostate, std::string, int64_t, double,
                          std::vector<int64_t>, NamedNumbers, PointList>;

inline Cell ShapeCell(const std::vector<int>& shape) {
  return std::vector<int64_t>(shape.begin(), shape.end());
}

struct Table {
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows = {};
  std::string if_empty = {};  // What text says in place of no rows.
};

// Keys are in snake_case, and end in their unit if they have one.
class Report {
 public:
  void Add(std::string key, Cell value);
  void Add(std::string key, Table table);

  // Aligned, for people. Empty tables with nothing to say are left out.
  std::string Text() const;
  // One object on one line. A table is a list of objects.
  std::string Json() const;

  absl::Status Print(bool json) const;

 private:
  std::vector<std::pair<std::string, std::variant<Cell, Table>>> entries_;
};

// Fails if anything that was written to stdout has been lost.
absl::Status FlushOutput();

// Replaces control characters and bytes that are not UTF-8, so that users' text
// stays on its line and cannot steer the terminal.
std::string Printable(absl::string_view text);

// Prints one line to stderr.
void Note(absl::string_view message);

// Draws a bar on stderr if that is a terminal. Other output erases it.
void ShowProgress(double fraction, absl::string_view caption);
void EraseProgress();

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_REPORT_H_
