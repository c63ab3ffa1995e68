#include "cli/labels.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace glinfer::cli {
namespace {

struct Indexed {
  int index;
  absl::string_view name;
};

// Splits "7: cat". A name such as "3D printer" or "0" has no index.
std::optional<Indexed> SplitIndex(absl::string_view line) {
  constexpr absl::string_view kSeparators = " \t:,;";
  const size_t end = line.find_first_of(kSeparators);
  const size_t name = line.find_first_not_of(kSeparators, end);
  int index = 0;
  if (name == line.npos || !absl::ascii_isdigit(line[0]) ||
      !absl::SimpleAtoi(absl::StripSuffix(line.substr(0, end), "."), &index)) {
    return std::nullopt;
  }
  // A spreadsheet adds separators for empty cells, and quotes around commas.
  line = line.substr(name, line.find_last_not_of(kSeparators) + 1 - name);
  if (line.size() > 2 && line.front() == '"' && line.back() == '"') {
    line = line.substr(1, line.size() - 2);
  }
  return Indexed{index, line};
}

}  // namespace

absl::StatusOr<Labels> Labels::Parse(absl::string_view text) {
  if (absl::StrContains(text, '\0')) {
    return absl::InvalidArgumentError(
        "not UTF-8 text; if it is UTF-16, save it as UTF-8");
  }
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  std::vector<std::string> lines = absl::StrSplit(
      absl::StrReplaceAll(absl::StripTrailingAsciiWhitespace(text),
                          {{"\r\n", "\n"}, {"\r", "\n"}}),
      '\n');

  Labels by_line, by_index;
  size_t odd_line = 0;  // The first with no index of its own, counted from 1.
  for (size_t i = 0; i < lines.size(); ++i) {
    const absl::string_view line = absl::StripAsciiWhitespace(lines[i]);
    if (line.empty()) continue;
    by_line.names_.emplace(i, line);
    const std::optional<Indexed> entry = SplitIndex(line);
    const bool indexed =
        entry.has_value() &&
        by_index.names_.emplace(entry->index, entry->name).second;
    if (!indexed && odd_line == 0) odd_line = i + 1;
  }
  if (by_line.empty()) return absl::InvalidArgumentError("holds no labels");
  if (odd_line == 0) return by_index;
  if (2 * by_index.names_.size() <= by_line.names_.size()) return by_line;
  return absl::InvalidArgumentError(
      absl::StrCat("most lines begin with an index, but line ", odd_line,
                   " has none, or repeats one"));
}

absl::StatusOr<Labels> Labels::ForClasses(int64_t count) const {
  if (empty()) return *this;
  const auto& [first, first_name] = *names_.begin();
  const int64_t end = names_.rbegin()->first + 1;
  if (end == count) return *this;

  const bool numbered_from_one = first == 1 && names_.size() == size_t(count);
  const bool extra_background =
      first == 0 &&
      absl::StrContains(absl::AsciiStrToLower(first_name), "background");
  if (end == count + 1 && (numbered_from_one || extra_background)) {
    Labels shifted;
    for (const auto& [index, name] : names_) {
      if (index > 0) shifted.names_.emplace(index - 1, name);
    }
    return shifted;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "there are ", end, " labels, but the model scores ", count, " classes",
      end + 1 == count ? "; is a first line \"background\" missing?" : ""));
}

std::string Labels::operator[](int64_t index) const {
  const auto found = names_.find(index);
  return found != names_.end() ? found->second : absl::StrCat("class ", index);
}

}  // namespace glinfer::cli
