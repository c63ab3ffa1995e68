#include "compiler/passes/merge_products.h"

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "common/builder.h"

namespace glinfer::compiler {
namespace {

// These bound the time of the search.
constexpr size_t kMostLayers = 4;
constexpr int kDeepestFormula = 10;

// Nodes that are to lie end to end along an axis.
using Group = std::vector<NodeId>;

bool IsPlainView(const Node& node) {
  return node.op == Op::kView && node.operands.size() == 1 && !node.fill;
}

// Where a view reads if it is stretched along `axis`, in a form that compares
// equal between views.
Coords Stretched(const Node& view, int axis, int size) {
  Shape shape = view.shape;
  shape[axis] = size;
  return Substitute(view.coords, Axes(shape));
}

class Merger {
 public:
  explicit Merger(const Graph& graph) : graph_(graph), users_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      for (const NodeId x : graph[id].operands) users_[x].push_back(id);
    }
    std::map<NodeId, std::vector<Group>> by_input;
    for (NodeId id = 0; id < graph.size(); ++id) {
      const NodeId input = InputOfLayer(id);
      const NodeId end = input < 0 ? -1 : ReshapedResult(id);
      if (end >= 0) Enlist(end, by_input[input]);
    }
    for (auto& [input, groups] : by_input) {
      for (Group& group : groups) {
        if (group.size() < 2) continue;
        absl::c_sort(group);
        for (const NodeId id : group) group_of_[id] = group;
      }
    }
  }

  std::optional<Graph> Run() {
    if (group_of_.empty()) return std::nullopt;
    std::map<NodeId, Value> merged;  // By the first of a group.
    return Builder::Rewrite(graph_, [&](NodeId id, const auto& copies) {
      const auto found = group_of_.find(id);
      if (found == group_of_.end()) return Value();
      const Group& group = found->second;
      const int axis = graph_[id].rank() - 1;
      Value& all = merged[group[0]];
      if (!all) all = Join(group, axis, copies);
      const Group before(group.begin(), absl::c_find(group, id));
      return all.builder().Slice(all, axis, Length(before, axis),
                                 graph_[id].shape[axis]);
    });
  }

 private:
  // What a fully connected layer reads, if the node is one's sum, or else -1.
  NodeId InputOfLayer(NodeId id) const {
    const Node& sum = graph_[id];
    if (sum.op != Op::kReduce || sum.function != Function::kAdd ||
        sum.shape.empty() || sum.is_static) {
      return -1;
    }
    const Node& product = graph_[sum.operands[0]];
    if (product.op != Op::kMap || product.function != Function::kMul ||
        product.rank() != sum.rank() + 1 || sum.shape.back() % 4 != 0) {
      return -1;
    }
    const Node& weights = graph_[product.operands[1]];
    if (!weights.is_static || !IsPlainView(weights) ||
        weights.coords.size() != 2) {
      return -1;
    }
    NodeId input = product.operands[0];
    while (IsPlainView(graph_[input])) input = graph_[input].operands[0];
    return input;
  }

  // The value after a sum's scales and bias, or -1 if it is not only reshaped
  // or written in place.
  NodeId ReshapedResult(NodeId id) const {
    const auto is_known = [&](NodeId x) {
      return x == id || graph_[x].is_static;
    };
    while (users_[id].size() == 1 && graph_[users_[id][0]].op == Op::kMap &&
           absl::c_all_of(graph_[users_[id][0]].operands, is_known)) {
      id = users_[id][0];
    }
    const bool is_reshaped = absl::c_all_of(users_[id], [&](NodeId user) {
      return IsReshape(graph_, graph_[user]) || graph_[user].op == Op::kWrite;
    });
    return is_reshaped && !users_[id].empty() ? id : -1;
  }

  void Enlist(NodeId id, std::vector<Group>& groups) const {
    if (!groups.empty() && groups.back().size() < kMostLayers &&
        AreAlike(groups.back()[0], id, graph_[id].rank() - 1, 0)) {
      groups.back().push_back(id);
    } else {
      groups.push_back({id});
    }
  }

  bool AreEqual(NodeId a, NodeId b, int depth) const {
    const Node& x = graph_[a];
    const Node& y = graph_[b];
    if (a == b) return true;
    return depth < kDeepestFormula && x.op == y.op && x.type == y.type &&
           (x.op == Op::kMap || x.op == Op::kView || x.op == Op::kFill) &&
           x.shape == y.shape && x.function == y.function &&
           x.coords == y.coords && x.fill == y.fill &&
           absl::c_equal(x.operands, y.operands, [&](NodeId p, NodeId q) {
             return AreEqual(p, q, depth + 1);
           });
  }

  // The axis of a view's source that `axis` runs through from end to end. It is
  // -1 if the view ignores `axis`, and there is none if it does anything else.
  std::optional<int> SourceAxis(const Node& view, int axis) const {
    const Shape& source = graph_[view.operands[0]].shape;
    int found = -1;
    for (int i = 0; i < static_cast<int>(source.size()); ++i) {
      if (!view.coords[i].Uses(axis)) continue;
      const int step = source[i] / view.shape[axis];
      const Index rest = view.coords[i] - Axes(view.shape)[axis] * step;
      if (found >= 0 || source[i] % view.shape[axis] != 0 || rest.Uses(axis) ||
          !rest.Within(step)) {
        return std::nullopt;
      }
      found = i;
    }
    return found;
  }

  // Whether two values are one formula of constants that can lie end to end.
  bool AreAlike(NodeId a, NodeId b, int axis, int depth) const {
    const Node& x = graph_[a];
    const Node& y = graph_[b];
    Shape shape = y.shape;
    if (x.rank() != y.rank() || x.shape[axis] < 2 || y.shape[axis] < 2 ||
        depth > kDeepestFormula) {
      return false;
    }
    shape[axis] = x.shape[axis];
    if (x.op != y.op || x.type != y.type || x.shape != shape ||
        x.function != y.function || x.fill != y.fill) {
      return false;
    }
    if (x.op == Op::kConstant) {
      return Elements({shape.begin(), shape.begin() + axis}) == 1 &&
             !x.expand.make && !y.expand.make && Elements(x.shape) % 2 == 0 &&
             Elements(y.shape) % 2 == 0;
    }
    if (IsPlainView(x) && IsPlainView(y)) {
      const std::optional<int> source = SourceAxis(x, axis);
      const int size = x.shape[axis] + y.shape[axis];
      return source && source == SourceAxis(y, axis) &&
             Stretched(x, axis, size) == Stretched(y, axis, size) &&
             (*source < 0
                  ? AreEqual(x.operands[0], y.operands[0], 0)
                  : AreAlike(x.operands[0], y.operands[0], *source, depth + 1));
    }
    return (x.op == Op::kMap || x.op == Op::kReduce || x.op == Op::kFill) &&
           absl::c_equal(x.operands, y.operands, [&](NodeId p, NodeId q) {
             return AreAlike(p, q, axis, depth + 1);
           });
  }

  int Length(const Group& group, int axis) const {
    int length = 0;
    for (const NodeId id : group) length += graph_[id].shape[axis];
    return length;
  }

  // The steps of an unrolled loop get the same bytes.
  std::shared_ptr<const void> JoinedBytes(const Group& constants) {
    std::vector<std::pair<const void*, int64_t>> parts;
    for (const NodeId id : constants) {
      const Node& node = graph_[id];
      parts.emplace_back(node.data.get(),
                         HostBytes(node.type, Elements(node.shape)));
    }
    std::shared_ptr<const void>& joined = joined_[parts];
    if (joined) return joined;
    const auto bytes = std::make_shared<std::string>();
    for (const auto& [data, size] : parts) {
      bytes->append(static_cast<const char*>(data), size);
    }
    return joined = {bytes, bytes->data()};
  }

  // The values of `group`, which are alike, end to end. It takes copies only of
  // what the first of them reads, since the others have none yet.
  Value Join(const Group& group, int axis, const std::vector<Value>& copies) {
    Builder& g = copies.front().builder();
    const Node& node = graph_[group[0]];
    Shape shape = node.shape;
    shape[axis] = Length(group, axis);
    const auto join_operands = [&](size_t i, int along) {
      Group operands;
      for (const NodeId id : group) operands.push_back(graph_[id].operands[i]);
      return Join(operands, along, copies);
    };
    if (node.op == Op::kFill) return g.Fill(node.type, shape, *node.fill);
    if (node.op == Op::kConstant) {
      return g.Constant(node.type, shape, JoinedBytes(group));
    }
    if (node.op == Op::kView) {
      const int source = *SourceAxis(node, axis);
      return g.View(
          source < 0 ? copies[node.operands[0]] : join_operands(0, source),
          shape, Stretched(node, axis, shape[axis]));
    }
    std::vector<Value> operands;
    operands.reserve(node.operands.size());
    for (size_t i = 0; i < node.operands.size(); ++i) {
      operands.push_back(join_operands(i, axis));
    }
    const Value joined = node.op == Op::kMap
                             ? g.MapLike(node, operands)
                             : g.ReduceLast(node.function, operands[0],
                                            operands[0].rank() - node.rank());
    return node.needs_fp32 ? g.KeepInFp32(joined) : joined;
  }

  const Graph& graph_;
  std::vector<std::vector<NodeId>> users_;
  std::map<NodeId, Group> group_of_;
  std::map<std::vector<std::pair<const void*, int64_t>>,
           std::shared_ptr<const void>>
      joined_;
};

}  // namespace

std::optional<Graph> MergeProducts(const Graph& graph) {
  return Merger(graph).Run();
}

}  // namespace glinfer::compiler
