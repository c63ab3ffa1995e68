// Classifiers.

#include <numeric>

#include "cli/decoders/kinds.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

// A model's only output is assumed to score classes, unless it has many rows.
Match MatchClasses(const Evidence& evidence, int output) {
  const Output& scores = evidence.outputs[output];
  const int count = Channels(scores.shape);
  if (count < 2) return Match::kNo;
  if (scores.is_index) return Match::kIfAsked;
  if (evidence.LabelsFit(output, count)) return Match::kByLabels;
  return evidence.outputs.size() == 1 && scores.values.size() == size_t(count)
             ? Match::kByShape
             : Match::kIfAsked;
}

// Each row of the last axis is one item of a batch.
absl::Status ShowClasses(const Evidence& evidence, int output,
                         Findings& findings) {
  const std::vector<float>& values = evidence.outputs[output].values;
  const int count = Channels(evidence.outputs[output].shape);
  const int64_t items = values.size() / count;
  ASSIGN_OR_RETURN(const Labels labels,
                   findings.UseLabels(evidence, output, count));
  Table& table = findings.classes;
  if (items > 1) table.columns.emplace_back("item");

  std::vector<int> order(count);
  const int top = std::min(evidence.options.top, count);
  for (int64_t item = 0; item < items; ++item) {
    const float* scores = &values[item * count];
    const auto rank = [&](int i) {
      return std::pair(-Clamp(scores[i], -INFINITY, INFINITY), i);
    };
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + top, order.end(),
                      [&](int a, int b) { return rank(a) < rank(b); });
    for (int i = 0; i < top; ++i) {
      table.rows.push_back(
          {int64_t{order[i]}, double{scores[order[i]]}, labels[order[i]]});
      if (items > 1) table.rows.back().emplace_back(item);
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<Kind> ClassKinds() {
  return {{"classes", "scores [1, classes]", MatchClasses, ShowClasses,
           Kind::kFirstOutput}};
}

}  // namespace glinfer::cli
