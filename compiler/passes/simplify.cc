#include "compiler/passes/simplify.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "common/evaluate.h"

namespace glinfer::compiler {
namespace {

// Up to this size, a constant costs next to nothing in any form.
constexpr int64_t kSmallConstant = 4096;
// The most elements of a folded table, and the most work to fold one.
constexpr int64_t kLargestTable = int64_t{1} << 22;
constexpr int64_t kMostFoldingWork = int64_t{1} << 26;

// Decides which static nodes become constants, and which nodes are left.
class Folding {
 public:
  Folding(const Graph& graph, const std::vector<NodeId>& outputs)
      : graph_(graph), live_(graph.size()), narrow_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      narrow_[id] = node.op == Op::kConstant && DeviceBits(node.type) < 32 &&
                    node.support > kSmallConstant;
      for (const NodeId x : node.operands)
        narrow_[id] = narrow_[id] || narrow_[x];
    }
    for (const NodeId id : outputs) live_[id] = true;
    for (const NodeId id : graph.inputs) live_[id] = true;
    std::vector<NodeId> folded;
    for (NodeId id = graph.size(); id-- > 0;) {
      if (!live_[id]) continue;
      if (Pays(id)) {
        folded.push_back(id);
      } else {
        for (const NodeId x : graph[id].operands) live_[x] = true;
      }
    }
    std::vector<std::vector<double>> values = Evaluate(graph, {}, folded);
    for (size_t i = 0; i < folded.size(); ++i) {
      values_[folded[i]] = std::move(values[i]);
    }
  }

  bool IsLive(NodeId id) const { return live_[id]; }

  Node Folded(NodeId id) const {
    Node node = graph_[id];
    const auto found = values_.find(id);
    if (found == values_.end()) return node;
    const std::vector<double>& values = found->second;
    Node constant;
    constant.type = node.type;
    constant.shape = node.shape;
    if (std::equal(values.begin() + 1, values.end(), values.begin())) {
      constant.fill = values[0];
    } else {
      constant.op = Op::kConstant;
      constant.data = Encode(node.type, values);
    }
    return constant;
  }

 private:
  bool Pays(NodeId id) const {
    const Node& node = graph_[id];
    const bool is_plain_view =
        node.op == Op::kView && node.operands.size() == 1;
    if (!node.is_static || node.operands.empty() || is_plain_view) return false;
    if (Elements(graph_[node.operands[0]].shape) > kMostFoldingWork)
      return false;
    const int64_t elements = Elements(node.shape);
    if (elements <= kSmallConstant) return true;
    if (node.op != Op::kMap)
      return elements <= std::max(node.support, kLargestTable);
    if (node.support == 0) {
      return Info(node.function).cost > 4 && elements <= kLargestTable;
    }
    return !narrow_[id] && elements <= node.support;
  }

  const Graph& graph_;
  std::vector<bool> live_;
  std::vector<bool> narrow_;  // Made from a large, narrow constant.
  absl::flat_hash_map<NodeId, std::vector<double>> values_;
};

// Whether the node's elements are those of an input, in whatever type.
bool OnlyMoves(const Graph& graph, const Node& node) {
  const Node* source = &node;
  while (source->operands.size() == 1 &&
         (source->op == Op::kView || source->function == Function::kCast))
    source = &graph[source->operands[0]];
  return source->op == Op::kInput;
}

class Rewriter {
 public:
  explicit Rewriter(const DeviceInfo& device) : device_(device) {}

  Graph& graph() { return graph_; }

  NodeId Add(Node node) {
    if (node.op == Op::kInput || node.op == Op::kWrite || node.is_parameter)
      return graph_.Add(std::move(node));
    if (const auto found = known_.find(node); found != known_.end())
      return found->second;
    const NodeId id = node.op == Op::kConcat
                          ? AddConcat(node, 0, node.operands.size())
                      : IsLong(node) ? AddInTwoFolds(node)
                                     : graph_.Add(node);
    return known_[std::move(node)] = id;
  }

  // A new node for the elements of `source`, which nothing else uses.
  NodeId AddReshape(NodeId source, const Shape& shape) {
    const Index position = Flatten(Axes(shape), shape);
    return AddView(source, shape, Unflatten(position, graph_[source].shape));
  }

 private:
  NodeId AddView(NodeId source, Shape shape, Coords coords,
                 std::optional<double> fill = std::nullopt) {
    Node view;
    view.op = Op::kView;
    view.type = graph_[source].type;
    view.label = graph_[source].label;
    view.shape = std::move(shape);
    view.operands = {source};
    view.coords = std::move(coords);
    view.fill = fill;
    return graph_.Add(std::move(view));
  }

  // A balanced tree over operands [first, end) of `concat`.
  NodeId AddConcat(const Node& concat, size_t first, size_t end) {
    if (end - first == 1) return concat.operands[first];
    const size_t middle = (first + end) / 2;
    Node pair;
    pair.op = Op::kConcat;
    pair.type = concat.type;
    pair.label = concat.label;
    pair.axis = concat.axis;
    pair.shape = concat.shape;
    pair.shape[pair.axis] = 0;
    for (const NodeId half :
         {AddConcat(concat, first, middle), AddConcat(concat, middle, end)}) {
      const Shape shape = graph_[half].shape;
      pair.operands.push_back(AddReshape(half, shape));
      pair.shape[pair.axis] += shape[pair.axis];
    }
    return graph_.Add(std::move(pair));
  }

  // A pool over a whole image splits early: its first fold, over rows, can then
  // join the kernel that makes the image.
  bool IsLong(const Node& node) const {
    if (node.op != Op::kReduce || node.function == Function::kSoftmax)
      return false;
    const Shape reduced = ReducedShape(graph_, node);
    const int64_t terms = Elements(reduced);
    const bool is_pool =
        graph_[node.operands[0]].op != Op::kMap && terms > reduced.back();
    const int64_t texels =
        Elements(node.shape) / std::min(4, Channels(node.shape));
    return terms > (1 << 20) || (texels < int64_t{4} * device_.compute_units &&
                                 terms >= (is_pool ? 1024 : 8192));
  }

  // Cuts the first reduced axis into parts, so that each fold has about the
  // square root of the terms. The parts lead, and the channels stay last.
  NodeId AddInTwoFolds(Node fold) {
    const Shape whole = graph_[fold.operands[0]].shape;
    const auto terms =
        static_cast<double>(Elements(ReducedShape(graph_, fold)));
    size_t axis = fold.shape.size();
    while (whole[axis] == 1) ++axis;
    const double wanted = whole[axis] / std::sqrt(terms);
    const int chunk =
        1 << std::max(0, static_cast<int>(std::lround(std::log2(wanted))));
    const int parts = CeilDiv(whole[axis], chunk);

    Shape shape = whole;
    shape[axis] = chunk;
    shape.insert(shape.begin(), parts);
    Coords at = Axes(shape);
    at[axis + 1] = at[0] * chunk + at[axis + 1];
    std::optional<double> fill;
    if (whole[axis] % chunk != 0) fill = Identity(fold.function, fold.type);
    Node first = fold;
    first.operands = {
        AddView(fold.operands[0], shape, {at.begin() + 1, at.end()}, fill)};
    first.shape.insert(first.shape.begin(), parts);

    shape = fold.shape;
    shape.push_back(parts);
    at = Axes(shape);
    std::rotate(at.begin(), at.end() - 1, at.end());
    fold.operands = {AddView(Add(std::move(first)), shape, at)};
    return graph_.Add(std::move(fold));
  }

  const DeviceInfo& device_;
  Graph graph_;
  absl::flat_hash_map<Node, NodeId> known_;
};

}  // namespace

Graph Simplify(const Graph& graph, const DeviceInfo& device,
               const CompileOptions& options) {
  std::vector<NodeId> outputs = graph.outputs;
  for (const Graph::Check& check : graph.checks)
    outputs.push_back(check.failed);
  const Folding folding(graph, outputs);

  Rewriter rewriter(device);
  Graph& result = rewriter.graph();
  std::vector<NodeId> renamed(graph.size(), -1);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!folding.IsLive(id)) continue;
    Node node = folding.Folded(id);
    for (NodeId& x : node.operands) x = renamed[x];
    renamed[id] = rewriter.Add(std::move(node));
  }
  for (const NodeId id : graph.inputs) result.inputs.push_back(renamed[id]);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Node& node = graph[outputs[i]];
    if (node.op == Op::kWrite) {
      result.outputs.push_back(renamed[outputs[i]]);
      continue;
    }
    const int64_t elements = Elements(node.shape);
    const bool stores_elements = DeviceBits(node.type) == 32 &&
                                 (i >= options.outputs.size() ||
                                  options.outputs[i].memory == Memory::kBuffer);
    // Whole texels are several times cheaper to store, if their lanes are cheap
    // to find.
    const bool gains = elements % 4 == 0 && elements > kSmallConstant &&
                       OnlyMoves(graph, node);
    const bool flat = Channels(node.shape) % 4 != 0 &&
                      (!stores_elements || gains) && elements <= INT32_MAX;
    Shape shape = node.shape;
    if (flat && !shape.empty()) {  // It keeps its rank, to share a kernel with
                                   // other outputs.
      shape.assign(shape.size(), 1);
      shape.back() = static_cast<int>(elements);
    }
    result.outputs.push_back(rewriter.AddReshape(renamed[outputs[i]], shape));
  }
  result.labels = graph.labels;
  return std::move(result);
}

}  // namespace glinfer::compiler
