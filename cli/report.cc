#include "cli/report.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/formats/files.h"
#include "nlohmann/json.hpp"

namespace glinfer::cli {
namespace {

using JsonValue = nlohmann::ordered_json;

struct CellText {
  std::string operator()(std::monostate) const { return "-"; }
  std::string operator()(const std::string& s) const { return Printable(s); }
  std::string operator()(int64_t n) const { return absl::StrCat(n); }
  std::string operator()(double x) const {
    const double size = std::abs(x);
    if (size >= 1e7 || (size < 1e-2 && size > 0)) {
      return absl::StrFormat("%.2e", x);
    }
    return absl::StrFormat("%.*f", size < 10 ? 3 : size < 100 ? 2 : 1, x);
  }
  std::string operator()(const std::vector<int64_t>& list) const {
    return absl::StrCat("[", absl::StrJoin(list, ", "), "]");
  }
  std::string operator()(const NamedNumbers& numbers) const {
    return absl::StrJoin(numbers, " ", absl::PairFormatter("="));
  }
  std::string operator()(const PointList& points) const {
    return absl::StrCat(points.size());
  }
};

struct CellJson {
  JsonValue operator()(std::monostate) const { return nullptr; }
  template <typename T>
  JsonValue operator()(const T& value) const {
    return value;
  }
};

std::string Heading(const std::string& key) {
  return absl::StrReplaceAll(key, {{"_ms", " (ms)"},
                                   {"_us", " (us)"},
                                   {"gpu", "GPU"},
                                   {"_percent", " (%)"},
                                   {"_mb", " (MB)"},
                                   {"gb_per_s", "GB/s"},
                                   {"gflop_per_s", "GFLOP/s"},
                                   {"_", " "}});
}

// The number of UTF-8 characters.
size_t Width(const std::string& text) {
  return std::count_if(text.begin(), text.end(),
                       [](char c) { return (c & 0xC0) != 0x80; });
}

std::string TableText(const Table& table) {
  std::vector<std::string> lines(table.rows.size() + 1);
  for (size_t column = 0; column < table.columns.size(); ++column) {
    std::vector<std::string> texts = {Heading(table.columns[column])};
    size_t width = Width(texts[0]);
    bool numbers = false;
    for (const std::vector<Cell>& row : table.rows) {
      texts.push_back(std::visit(CellText(), row[column]));
      width = std::max(width, Width(texts.back()));
      numbers |= std::holds_alternative<double>(row[column]) ||
                 std::holds_alternative<int64_t>(row[column]);
    }
    for (size_t i = 0; i < lines.size(); ++i) {
      const std::string padding(width - Width(texts[i]), ' ');
      lines[i] += "  " + (numbers ? padding + texts[i] : texts[i] + padding);
    }
  }
  std::string text;
  for (const std::string& line : lines) {
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

}  // namespace

void Report::Add(std::string key, Cell value) {
  entries_.emplace_back(std::move(key), std::move(value));
}

void Report::Add(std::string key, Table table) {
  entries_.emplace_back(std::move(key), std::move(table));
}

std::string Report::Text() const {
  std::string text;
  bool after_table = false;
  for (const auto& [key, value] : entries_) {
    const Table* table = std::get_if<Table>(&value);
    if (table != nullptr && table->rows.empty() && table->if_empty.empty())
      continue;
    if (!text.empty() && (table != nullptr || after_table)) text += '\n';
    after_table = table != nullptr;
    absl::StrAppend(&text, Heading(key), ":");
    if (table != nullptr && table->rows.empty()) {
      absl::StrAppend(&text, " ", table->if_empty, "\n");
    } else if (table != nullptr) {
      absl::StrAppend(&text, "\n", TableText(*table));
    } else {
      absl::StrAppend(&text, " ", std::visit(CellText(), std::get<Cell>(value)),
                      "\n");
    }
  }
  return text;
}

std::string Report::Json() const {
  JsonValue object = JsonValue::object();
  for (const auto& [key, value] : entries_) {
    if (const Cell* cell = std::get_if<Cell>(&value)) {
      object[key] = std::visit(CellJson(), *cell);
      continue;
    }
    const Table& table = std::get<Table>(value);
    JsonValue& list = object[key] = JsonValue::array();
    for (const std::vector<Cell>& row : table.rows) {
      JsonValue& item = list.emplace_back();
      for (size_t i = 0; i < row.size(); ++i) {
        item[table.columns[i]] = std::visit(CellJson(), row[i]);
      }
    }
  }
  return object.dump(-1, ' ', /*ensure_ascii=*/true,
                     JsonValue::error_handler_t::replace) +
         '\n';
}

absl::Status Report::Print(bool json) const {
  EraseProgress();
  std::fputs((json ? Json() : Text()).c_str(), stdout);
  return FlushOutput();
}

absl::Status FlushOutput() {
  if (std::fflush(stdout) == 0 && !std::ferror(stdout)) return absl::OkStatus();
  return FileError(errno, "cannot write to stdout");
}

std::string Printable(absl::string_view text) {
  std::string result = ValidUtf8(text);
  // The C1 controls, U+0080 to U+009F, take two bytes.
  for (size_t i = 0; (i = result.find('\xC2', i)) != result.npos; ++i) {
    if (static_cast<uint8_t>(result[i + 1]) < 0xA0) result.replace(i, 2, "?");
  }
  std::replace_if(result.begin(), result.end(), absl::ascii_iscntrl, '?');
  return result;
}

void Note(absl::string_view message) {
  EraseProgress();
  absl::FPrintF(stderr, "glinfer: %s\n", Printable(message));
}

void ShowProgress(double fraction, absl::string_view caption) {
  constexpr int kWidth = 30;
  if (!isatty(STDERR_FILENO)) return;
  fraction = std::clamp(fraction, 0.0, 1.0);
  absl::FPrintF(stderr, "\r[%-*s] %3.0f%% %.38s\x1b[K", kWidth,
                std::string(fraction * kWidth, '#'), 100 * fraction,
                Printable(caption));
}

void EraseProgress() {
  if (isatty(STDERR_FILENO)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace glinfer::cli
