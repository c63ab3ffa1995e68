#include "ops/tensor_list.h"

#include <map>

#include "common/evaluate.h"
#include "common/extract.h"
#include "ops/context.h"
#include "ops/update.h"

namespace glinfer::ops {
namespace {

constexpr int kConcatenationCode = 2;
constexpr int kSliceCode = 65;

// Whether the scalar bool is false when all that it depends on is zero, as a
// counter is in a loop's first turn.
bool IsFalseAtZero(Value x) {
  constexpr int64_t kMostElements = 64;
  const Graph part = Extract(x.builder().graph(), {x.id()}).graph;
  for (const glinfer::Node& node : part.nodes) {
    if (Elements(node.shape) > kMostElements) return false;
  }
  const std::vector<int32_t> zeros(kMostElements);
  const std::vector<const void*> inputs(part.inputs.size(), zeros.data());
  return Evaluate(part, inputs, part.outputs)[0][0] == 0;
}

// Whether the slice is anything but `rows` rows of `list` from row `first` on.
// Only a slice that `may_be_open` may give its rows as -1.
Value Differs(OpContext& slice, Value list, Value first, Value rows,
              bool may_be_open) {
  Builder& g = slice.g;
  const Shape shape = list.shape();
  const Shape axes = {list.rank()};
  const Value is_rows = Equal(g.Iota(axes, Axes(axes)[0]), 0);
  const Value dims = g.Constant(
      DType::kInt32, axes, std::vector<double>(shape.begin(), shape.end()));
  const Value size = slice.Indices(2);
  Value is_open = Equal(size, -1);
  if (!may_be_open) is_open = And(is_open, Not(is_rows));
  const Value fits = And(Equal(slice.Indices(1), Select(is_rows, first, 0)),
                         Or(is_open, Equal(size, Select(is_rows, rows, dims))));
  return g.ReduceLast(Function::kMax, Not(fits), 1);
}

}  // namespace

std::vector<ListWrite> FindListWrites(const Subgraph& subgraph) {
  std::map<int, int> slices;  // By their results.
  std::vector<int> uses(subgraph.tensors.size());
  for (const int output : subgraph.outputs) ++uses[output];
  for (const Node& node : subgraph.nodes) {
    for (const int input : node.inputs) {
      if (input >= 0) ++uses[input];
    }
  }
  std::vector<ListWrite> writes;
  for (int i = 0; i < static_cast<int>(subgraph.nodes.size()); ++i) {
    const Node& node = subgraph.nodes[i];
    const bool may_be_part =
        (node.code == kSliceCode || node.code == kConcatenationCode) &&
        node.inputs.size() == 3;
    if (!may_be_part || !CheckNode(subgraph, node).ok()) continue;
    if (node.code == kSliceCode) {
      if (uses[node.outputs[0]] == 1) slices[node.outputs[0]] = i;
      continue;
    }
    const auto head = slices.find(node.inputs[0]);
    const auto tail = slices.find(node.inputs[2]);
    if (head != slices.end() && tail != slices.end() && node.inputs[1] >= 0 &&
        node.options->Int("axis") == 0 &&
        node.options->Int("activation") == 0 &&
        subgraph.nodes[head->second].inputs[0] ==
            subgraph.nodes[tail->second].inputs[0]) {
      writes.push_back({head->second, tail->second, i});
    }
  }
  return writes;
}

absl::StatusOr<bool> LowerListWrite(Scope& scope, const ListWrite& write) {
  const std::vector<Node>& nodes = scope.subgraph().nodes;
  OpContext head(scope, nodes[write.head]);
  OpContext tail(scope, nodes[write.tail]);
  OpContext op(scope, nodes[write.concatenation]);
  Builder& g = op.g;
  const Value list = head.Stored(0);
  const Value item = op.StoredLikeOutput(1);
  const Shape axes = {list.rank()};
  const bool may_fit =
      list.rank() > 0 && item.rank() == list.rank() &&
      item.dim(0) <= list.dim(0) && head.Dims(1) == axes &&
      head.Dims(2) == axes && tail.Dims(1) == axes && tail.Dims(2) == axes &&
      !g.IsStatic(head.Stored(2)) &&
      head.input(0).quantization.scales == op.output().quantization.scales &&
      head.input(0).quantization.zero_points ==
          op.output().quantization.zero_points;
  RETURN_IF_ERROR(g.TakeError());
  Shape row = item.shape();
  if (may_fit) row[0] = list.dim(0);
  if (!may_fit || row != list.shape()) return false;

  g.SetLabel(absl::StrCat("CONCATENATION ", write.concatenation));
  const Value place = g.View(head.Indices(2), {}, {0});
  const Value after = place + item.dim(0);
  const Value differs =
      Or(Or(Less(place, 0), Less(list.dim(0), after)),
         Or(Differs(head, list, g.Scalar(DType::kInt32, 0), place, false),
            Differs(tail, list, after, list.dim(0) - after, true)));
  RETURN_IF_ERROR(g.TakeError());
  if (!IsFalseAtZero(differs)) return false;
  g.Check(differs, "a loop writes an item outside its list");
  const absl::Status status = op.OutStored(UpdateSlice(list, item, 0, place));
  RETURN_IF_ERROR(g.TakeError());
  RETURN_IF_ERROR(status);
  return true;
}

}  // namespace glinfer::ops
