#include "compiler/schedule/stored_plan.h"

#include <algorithm>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

// The text is a line of numbers for the plan, and then one for each kernel.
// Semicolons part a line's lists: [stages, copies, threads, chunk], the tile,
// and each step's block, split and unroll.

namespace glinfer::compiler {
namespace {

std::optional<std::vector<Shape>> ParseLists(absl::string_view line) {
  std::vector<Shape> lists;
  for (const absl::string_view list : absl::StrSplit(line, ';')) {
    lists.emplace_back();
    for (const absl::string_view word :
         absl::StrSplit(list, ' ', absl::SkipEmpty())) {
      if (!absl::SimpleAtoi(word, &lists.back().emplace_back()))
        return std::nullopt;
    }
  }
  return lists;
}

}  // namespace

std::string Serialize(const StoredPlan& stored) {
  std::string text = absl::StrCat(
      stored.activations == Memory::kTexture ? 1 : 0, " ",
      static_cast<int>(std::min(stored.tuned_seconds * 1e3 + 0.5, 1e9)));
  for (const Schedule& schedule : stored.plan) {
    absl::StrAppend(&text, "\n", schedule.stages, " ", schedule.copies ? 1 : 0,
                    " ", schedule.threads, " ", schedule.chunk, ";",
                    absl::StrJoin(schedule.tile, " "));
    for (const Threading& step : schedule.steps) {
      for (const Shape& list : {step.block, step.split, step.unroll}) {
        absl::StrAppend(&text, ";", absl::StrJoin(list, " "));
      }
    }
  }
  return text;
}

std::optional<StoredPlan> ParseStoredPlan(absl::string_view text) {
  std::optional<StoredPlan> stored;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::optional<std::vector<Shape>> parsed = ParseLists(line);
    if (!parsed) return std::nullopt;
    const std::vector<Shape>& lists = *parsed;
    const Shape& head = lists[0];
    if (!stored) {
      if (head.size() != 2) return std::nullopt;
      stored = {
          head[0] == 1 ? Memory::kTexture : Memory::kBuffer, head[1] / 1e3, {}};
      continue;
    }
    if (head.size() != 4 || lists.size() % 3 != 2) return std::nullopt;
    stored->plan.push_back(
        {head[0], head[1] == 1, lists[1], head[2], {}, head[3]});
    for (size_t i = 2; i < lists.size(); i += 3) {
      stored->plan.back().steps.push_back(
          {lists[i], lists[i + 1], lists[i + 2]});
    }
  }
  return stored;
}

}  // namespace glinfer::compiler
