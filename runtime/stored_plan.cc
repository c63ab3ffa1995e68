#include "runtime/stored_plan.h"

#include <algorithm>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

// The text is a line of numbers for the plan, and then one for each kernel.
// Semicolons part a line's lists: [stages, copies, threads], the tile, and each
// step's block, split and unroll.

namespace glinfer {
namespace {

constexpr char kCompilerHash[] =
#include "runtime/compiler_hash.inc"
    ;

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

// Covers the nodes that the graph's results need, in their order.
uint64_t HashOf(const Graph& graph) {
  std::vector<NodeId> ends = graph.inputs;
  ends.insert(ends.end(), graph.outputs.begin(), graph.outputs.end());
  for (const Graph::Check& check : graph.checks) ends.push_back(check.failed);
  std::vector<bool> is_needed(graph.size());
  for (const NodeId id : ends) is_needed[id] = true;
  for (NodeId id = graph.size(); id-- > 0;) {
    if (!is_needed[id]) continue;
    for (const NodeId x : graph[id].operands) is_needed[x] = true;
  }

  uint64_t hash = 0;
  std::vector<int> numbers(graph.size());  // Among the needed nodes.
  for (NodeId id = 0, count = 0; id < graph.size(); ++id) {
    if (!is_needed[id]) continue;
    numbers[id] = count++;
    hash = MixHash(hash, HashOf(graph[id]));
    for (const NodeId x : graph[id].operands) hash = MixHash(hash, numbers[x]);
  }
  for (const NodeId id : ends) hash = MixHash(hash, numbers[id]);
  return hash;
}

}  // namespace

std::string PlanKey(const Graph& graph, const CompileOptions& options) {
  std::string key = absl::StrCat(
      "plan ", kCompilerHash, " ", HashOf(graph), " ",
      static_cast<int>(options.precision), " ",
      options.fast_forms ? "fast " : "plain ",
      options.activations ? static_cast<int>(*options.activations) : -1);
  for (const auto* ends : {&options.inputs, &options.outputs}) {
    for (const auto& [memory, width, normalized, channels] : *ends) {
      absl::StrAppend(&key, " ", static_cast<int>(memory), ",", width,
                      normalized ? "n" : ",", channels);
    }
  }
  return key;
}

std::string Serialize(const StoredPlan& stored) {
  std::string text = absl::StrCat(
      stored.activations == Memory::kTexture ? 1 : 0, " ",
      static_cast<int>(std::min(stored.tuned_seconds * 1e3 + 0.5, 1e9)));
  for (const compiler::Schedule& schedule : stored.plan) {
    absl::StrAppend(&text, "\n", schedule.stages, " ", schedule.copies ? 1 : 0,
                    " ", schedule.threads, ";",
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
    if (head.size() != 3 || lists.size() % 3 != 2) return std::nullopt;
    stored->plan.push_back({head[0], head[1] == 1, lists[1], head[2], {}});
    for (size_t i = 2; i < lists.size(); i += 3) {
      stored->plan.back().steps.push_back(
          {lists[i], lists[i + 1], lists[i + 2]});
    }
  }
  return stored;
}

}  // namespace glinfer
