#include "common/graph.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/base/casts.h"
#include "absl/strings/str_cat.h"

namespace glinfer {

NodeId Graph::Add(Node node) {
  const int64_t elements = Elements(node.shape);
  int64_t most = 0;
  int64_t total = 0;
  node.is_static =
      node.op != Op::kInput && node.op != Op::kWrite && !node.is_parameter;
  for (const NodeId operand : node.operands) {
    node.is_static = node.is_static && nodes[operand].is_static;
    most = std::max(most, nodes[operand].support);
    total += nodes[operand].support;
  }
  const bool is_data = node.op == Op::kInput || node.op == Op::kConstant ||
                       node.op == Op::kReduce || TakesRows(node.op);
  node.support = is_data
                     ? elements
                     : std::min(elements, node.op == Op::kMap ? most : total);
  nodes.push_back(std::move(node));
  return size() - 1;
}

Node InputLike(const Node& node) {
  Node input;
  input.op = Op::kInput;
  input.type = node.type;
  input.shape = node.shape;
  input.label = node.label;
  input.support = Elements(node.shape);
  return input;
}

Shape ReducedShape(const Graph& graph, const Node& reduce) {
  const Shape& all = graph[reduce.operands[0]].shape;
  return {all.begin() + reduce.rank(), all.end()};
}

const Node* ProductOf(const Graph& graph, const Node& reduce) {
  const Node& term = graph[reduce.operands[0]];
  const bool sums_products = reduce.function == Function::kAdd &&
                             term.op == Op::kMap &&
                             term.function == Function::kMul;
  return sums_products ? &term : nullptr;
}

bool operator==(const Node& a, const Node& b) {
  // By its bits, a NaN equals itself and the two zeros differ.
  const auto fields = [](const Node& node) {
    return std::make_tuple(node.op, node.type, node.function, node.axis,
                           node.is_bitonic, node.data.get(),
                           node.fill.has_value(),
                           absl::bit_cast<uint64_t>(node.fill.value_or(0)));
  };
  return fields(a) == fields(b) && a.shape == b.shape &&
         a.operands == b.operands && a.coords == b.coords;
}

double Identity(Function fold, DType type) {
  if (fold == Function::kMin) return Highest(type);
  if (fold == Function::kMax || fold == Function::kMaxOrNan)
    return Lowest(type);
  return fold == Function::kMul ? 1 : 0;
}

double Expansion(const Graph& graph, const Node& view) {
  return static_cast<double>(Elements(view.shape)) /
         static_cast<double>(Elements(graph[view.operands[0]].shape));
}

bool IsReshape(const Graph& graph, const Node& node) {
  if (node.op != Op::kView || node.operands.size() > 1) return false;
  const Shape& source = graph[node.operands[0]].shape;
  return Elements(source) == Elements(node.shape) && !node.fill &&
         Flatten(node.coords, source) == Flatten(Axes(node.shape), node.shape);
}

uint64_t HashOf(const Node& node) {
  uint64_t hash = 0;
  for (const int part :
       {static_cast<int>(node.op), static_cast<int>(node.type),
        static_cast<int>(node.function), node.axis, node.rank()}) {
    hash = MixHash(hash, part);
  }
  for (const int size : node.shape) hash = MixHash(hash, size);
  for (const Index& index : node.coords) hash = MixHash(hash, index.hash());
  if (node.is_bitonic) hash = MixHash(hash, 1);
  return node.fill ? MixHash(hash, absl::bit_cast<uint64_t>(*node.fill)) : hash;
}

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

std::string ToString(const Graph& graph, NodeId id) {
  static constexpr const char* kNames[] = {
      "input",  "constant", "fill", "iota",    "",     "view",
      "concat", "reduce_",  "sort", "fourier", "write"};
  const Node& node = graph[id];
  std::string text =
      absl::StrCat("%", id, " = ", kNames[static_cast<int>(node.op)]);
  if (node.op == Op::kMap || node.op == Op::kReduce) {
    text += Info(node.function).name;
  }
  const char* separator = "";
  const auto append = [&](const auto&... parts) {
    absl::StrAppend(&text, std::exchange(separator, ", "), parts...);
  };
  text += "(";
  for (const NodeId operand : node.operands) append("%", operand);
  for (const Index& index : node.coords) append(index.ToString());
  if (node.fill) append("fill ", *node.fill);
  return absl::StrCat(text, ") ", Name(node.type), ToString(node.shape));
}

}  // namespace glinfer
