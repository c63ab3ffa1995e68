#include "cli/formats/labels.h"

#include <optional>
#include <set>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/formats/csv.h"
#include "cli/formats/files.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

constexpr size_t kMaxBytes = 64 << 20;

// What headers call the two columns, the likeliest first, in letters alone.
constexpr absl::string_view kNameHeadings[] = {
    "displayname", "labelname", "classname", "categoryname",
    "name",        "names",     "label",     "labels",
    "class",       "classes",   "category",  "description"};
constexpr absl::string_view kIndexHeadings[] = {
    "index", "idx",    "classindex", "classid", "labelid", "categoryid",
    "id",    "number", "label",      "class",   ""};

// One line of a file. Its name is empty if it is blank.
struct Entry {
  std::optional<int> index;
  std::string name;
  bool only_space = false;  // Nothing but spaces follow the index.
};
using Entries = std::vector<Entry>;

std::string Letters(absl::string_view text) {
  std::string letters;
  for (const char c : text) {
    if (absl::ascii_isalnum(c)) letters += absl::ascii_tolower(c);
  }
  return letters;
}

// Spreadsheets may write 7 as "7.0", and people as "7.".
std::optional<int> ParseIndex(absl::string_view text) {
  int index = 0;
  text = absl::StripSuffix(absl::StripSuffix(text, ".0"), ".");
  if (!absl::SimpleAtoi(text, &index) || !absl::ascii_isdigit(text[0])) {
    return std::nullopt;
  }
  return index;
}

// Splits "7: cat". A name such as "3D printer" or "0" has no index.
Entry ParseLine(absl::string_view line) {
  constexpr absl::string_view kSeparators = " \t:,;";
  line = absl::StripAsciiWhitespace(line);
  const size_t end = line.find_first_of(kSeparators);
  const size_t name = line.find_first_not_of(kSeparators, end);
  const std::optional<int> index = ParseIndex(line.substr(0, end));
  if (name == line.npos || !index) return {{}, std::string(line)};
  return {index, std::string(line.substr(name)),
          line.find_first_not_of(' ', end) == name && line[end - 1] != '.'};
}

// The column with one of `headings` whose cells below are all indices, or are
// not. A header may begin with an empty cell, over the indices.
std::optional<size_t> FindColumn(absl::Span<const Row> rows,
                                 absl::Span<const absl::string_view> headings,
                                 bool of_indices) {
  for (const absl::string_view heading : headings) {
    for (size_t i = 0; i < rows[0].size(); ++i) {
      const auto is_index = [i](const Row& row) {
        return row.empty() || (i < row.size() && ParseIndex(row[i]));
      };
      if (Letters(rows[0][i]) != heading) continue;
      if (absl::c_all_of(rows.subspan(1), is_index) == of_indices) return i;
      break;
    }
  }
  return std::nullopt;
}

// The entries below a header, which may have a title above it.
std::optional<Entries> ReadUnderHeader(absl::Span<const Row> rows) {
  Entries entries;
  for (; !rows.empty() && rows[0].size() < 2; rows.remove_prefix(1)) {
    entries.emplace_back();
  }
  if (rows.empty() || absl::c_any_of(rows[0], ParseIndex)) return std::nullopt;
  const auto name = FindColumn(rows, kNameHeadings, false);
  const auto index = FindColumn(rows, kIndexHeadings, true);
  // Further down, "label, tag" is a class with two names.
  if (!name || (!index && !entries.empty())) return std::nullopt;
  if (index) entries.emplace_back();  // So that errors count lines rightly.
  for (const Row& row : rows.subspan(1)) {
    if (row.empty() && !index) continue;
    entries.push_back(
        {index && !row.empty() ? ParseIndex(row[*index]) : std::nullopt,
         *name < row.size() ? row[*name] : ""});
  }
  return entries;
}

// Text is a table if it has a header, or if each row is a name with at most an
// index before it. Otherwise its commas are part of the names.
std::optional<Entries> ReadTable(absl::string_view text, char delimiter) {
  const std::optional<std::vector<Row>> rows = ParseCsv(text, delimiter);
  if (!rows) return std::nullopt;
  if (auto entries = ReadUnderHeader(*rows)) return entries;
  Entries entries;
  for (const Row& row : *rows) {
    if (row.size() < 2) {
      entries.push_back(ParseLine(row.empty() ? "" : row[0]));
      continue;
    }
    entries.push_back(
        {ParseIndex(row[0]), absl::StrJoin(row.begin() + 1, row.end(), ", ")});
    if (!entries.back().index) return std::nullopt;
  }
  return entries;
}

Entries ReadEntries(absl::string_view text) {
  for (const char delimiter : {'\t', ';', ','}) {
    if (delimiter != ',' && !absl::StrContains(text, delimiter)) continue;
    if (auto entries = ReadTable(text, delimiter)) return *entries;
  }
  Entries entries;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    entries.push_back(ParseLine(line));
  }
  return entries;
}

// The entry's line, with any number that leads it.
std::string WholeName(const Entry& entry) {
  return entry.index ? absl::StrCat(*entry.index, " ", entry.name) : entry.name;
}

// Whether a first line stands for no class, or is the header of one column.
bool IsPlaceholder(const std::string& name) {
  const std::string letters = Letters(name);
  return absl::StrContains(letters, "background") || name == "???" ||
         letters == "unlabeled" || letters == "dummy" ||
         absl::c_linear_search(kNameHeadings, letters);
}

}  // namespace

absl::StatusOr<Labels> Labels::Parse(absl::string_view text) {
  if (text.size() > kMaxBytes) {
    return absl::InvalidArgumentError("larger than the limit of 64 MiB");
  }
  if (absl::StrContains(text, '\0') || ValidUtf8(text) != text) {
    return absl::InvalidArgumentError("not UTF-8 text; save it as UTF-8");
  }
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  const Entries entries = ReadEntries(
      absl::StrReplaceAll(absl::StripTrailingAsciiWhitespace(text),
                          {{"\r\n", "\n"}, {"\r", "\n"}, {"\u00A0", " "}}));

  Names by_line, by_index, whole_by_index;
  std::set<std::string> distinct;
  size_t odd_line = 0;  // The first with no index of its own, counted from 1.
  bool only_spaces = true;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    if (entry.name.empty()) continue;
    by_line.emplace(i, WholeName(entry));
    distinct.insert(entry.name);
    only_spaces &= entry.only_space;
    if (entry.index && by_index.emplace(*entry.index, entry.name).second) {
      whole_by_index.emplace(*entry.index, WholeName(entry));
    } else if (odd_line == 0) {
      odd_line = i + 1;
    }
  }
  if (by_line.empty()) return absl::InvalidArgumentError("holds no labels");
  if (odd_line != 0) {
    if (2 * by_index.size() <= by_line.size()) return Labels(by_line);
    return absl::InvalidArgumentError(
        absl::StrCat("most lines begin with an index, but line ", odd_line,
                     " has none, or repeats one"));
  }
  if (!only_spaces) return Labels(by_index);
  // In "0 stars", "1 star" and "2 stars", only the numbers tell names apart.
  if (3 * distinct.size() <= 2 * by_line.size()) return Labels(by_line);
  if (by_index.count(0) != 0) return Labels(by_index);
  // "1 star" and "1 person" look alike, so both keep their numbers.
  const auto same_name = [](const auto& a, const auto& b) {
    return a.second == b.second;
  };
  if (!absl::c_equal(by_line, whole_by_index, same_name)) {
    return absl::InvalidArgumentError(
        "the leading numbers are out of order, and may be indices or parts of "
        "names; give each line its index and a colon, as in \"0: cat\"");
  }
  Labels labels(whole_by_index);
  labels.numbers_in_doubt_ = true;
  return labels;
}

absl::StatusOr<Labels> Labels::ForClasses(int64_t count) const {
  if (empty() || size() == count) return *this;
  const auto& [first, first_name] = *names_.begin();
  Names moved;
  if (size() == count + 1 && (first == 1 || IsPlaceholder(first_name))) {
    for (const auto& [index, name] : names_) {
      if (index > 0) moved.emplace(index - 1, name);
    }
    return Labels(moved);
  }
  if (numbers_in_doubt_ && names_.size() == size_t(count)) {
    for (const auto& entry : names_) moved.emplace(moved.size(), entry.second);
    return Labels(moved);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "there are ", size(), " labels, but the model scores ", count, " classes",
      size() + 1 == count ? "; is a first line \"background\" missing?" : "",
      size() == 80 && (count == 90 || count == 91)
          ? "; it needs COCO's longer list, which keeps ten unused numbers"
          : ""));
}

std::string Labels::operator[](int64_t index) const {
  const auto found = names_.find(index);
  return found != names_.end() ? found->second : absl::StrCat("class ", index);
}

}  // namespace glinfer::cli
