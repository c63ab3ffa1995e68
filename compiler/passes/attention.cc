#include "compiler/passes/attention.h"

#include <algorithm>
#include <map>
#include <optional>

#include "common/builder.h"
#include "compiler/passes/fuse.h"
#include "compiler/passes/precision.h"

namespace glinfer::compiler {
namespace {

// A node at some coordinates.
struct Access {
  NodeId node;
  Coords at;
};

// What `id` shows, through any views that only move elements.
Access Source(const Graph& graph, NodeId id) {
  Access access{id, Axes(graph[id].shape)};
  for (const Node* view = &graph[id];
       view->op == Op::kView && view->operands.size() == 1 && !view->fill;
       view = &graph[access.node]) {
    access = {view->operands[0], Substitute(view->coords, access.at)};
  }
  return access;
}

bool IsMap(const Node& node, Function function) {
  return node.op == Op::kMap && node.function == function;
}

// Whether `spread` holds, all along each row, the `fold` of that row of `x`.
bool IsFoldOfRows(const Graph& graph, NodeId spread, Function fold, NodeId x) {
  const Access outer = Source(graph, spread);
  const Node& reduce = graph[outer.node];
  const Shape& shape = graph[x].shape;
  if (reduce.op != Op::kReduce || reduce.function != fold ||
      ReducedShape(graph, reduce) != Shape{Channels(shape)})
    return false;
  Coords term = outer.at;
  term.push_back(Axes(shape).back());
  const Access folded = Source(graph, reduce.operands[0]);
  const Access own = Source(graph, x);
  return folded.node == own.node && Substitute(folded.at, term) == own.at;
}

// x, if `id` is exp(x - max(x)) / sum(exp(x - max(x))) along its last axis.
std::optional<NodeId> MatchSoftmax(const Graph& graph, NodeId id) {
  const Node& quotient = graph[id];
  if (!IsMap(quotient, Function::kDiv) &&
      !IsMap(quotient, Function::kRoundedDiv))
    return std::nullopt;
  const NodeId powers = quotient.operands[0];
  if (!IsMap(graph[powers], Function::kExp)) return std::nullopt;
  const Node& shifted = graph[graph[powers].operands[0]];
  const bool matches =
      IsMap(shifted, Function::kSub) &&
      IsFoldOfRows(graph, quotient.operands[1], Function::kAdd, powers) &&
      IsFoldOfRows(graph, shifted.operands[1], Function::kMax,
                   shifted.operands[0]);
  return matches ? std::optional(shifted.operands[0]) : std::nullopt;
}

// The scores of the softmax that `node` weighs its terms by, if it does.
std::optional<Access> MatchScores(const Graph& graph, const Node& node) {
  if (!IsLongReduce(graph, node) || node.is_static ||
      !IsContraction(graph, node) || ReducedShape(graph, node).size() != 1)
    return std::nullopt;
  const Node& product = graph[node.operands[0]];
  const Access weights = Source(graph, product.operands[0]);
  const std::optional<NodeId> scores = MatchSoftmax(graph, weights.node);
  if (!scores || graph[*scores].shape.back() != product.shape.back() ||
      weights.at.back() != Axes(product.shape).back())
    return std::nullopt;
  const bool sums_one_row =
      std::none_of(weights.at.begin(), weights.at.end() - 1,
                   [&](const Index& index) { return index.Uses(node.rank()); });
  return sums_one_row ? std::optional(Access{*scores, weights.at})
                      : std::nullopt;
}

// The product of queries and keys behind `id`, by way of scaling and masks.
std::optional<NodeId> FindProduct(const Graph& graph, NodeId id,
                                  int depth = 4) {
  const NodeId source = Source(graph, id).node;
  const Node& node = graph[source];
  if (node.op == Op::kReduce && !node.is_static && IsContraction(graph, node))
    return source;
  if (node.op != Op::kMap || depth == 0) return std::nullopt;
  for (const NodeId operand : node.operands) {
    if (const auto found = FindProduct(graph, operand, depth - 1)) return found;
  }
  return std::nullopt;
}

// Adding a score of any sane size leaves a number this low as it is.
Value AddMask(Value scores, Value mask) {
  constexpr double kRemoves = -1e30;
  return Select(LessEqual(mask, kRemoves), mask, scores + mask);
}

// Whether many queries read `keys`, and neighbours along the result's last axis
// are far apart in them. `all` is the shape of the product.
bool NeedsTransposing(const Graph& graph, NodeId keys, const Shape& all) {
  constexpr int kManyQueries = 64;
  const Access source = Source(graph, keys);
  const Node& stored = graph[source.node];
  return !stored.is_static && all.size() >= 3 &&
         !source.at.back().Uses(static_cast<int>(all.size()) - 2) &&
         Elements(all) >= kManyQueries * Elements(stored.shape);
}

// `keys` again, by way of a tensor whose last axis is the result's. It leaves
// out the axes that only the queries have.
Value Transposed(Value keys, const Coords& source_at) {
  Builder& g = keys.builder();
  Shape shape = keys.shape();
  const int rank = keys.rank();
  for (int axis = 0; axis < rank; ++axis) {
    if (std::none_of(source_at.begin(), source_at.end(),
                     [&](const Index& index) { return index.Uses(axis); }))
      shape[axis] = 1;
  }
  const auto swapped = [&](auto list) {
    std::swap(list[rank - 1], list[rank - 2]);
    return list;
  };
  const Value moved =
      g.View(keys, swapped(shape), swapped(Axes(swapped(shape))));
  // Fusion stores a map that is read many times, but never a plain view.
  const Value stored = -(-moved);
  return g.Broadcast(g.View(stored, shape, swapped(Axes(shape))), keys.shape());
}

}  // namespace

Graph FuseAttention(const Graph& graph, const DeviceInfo& device) {
  std::map<NodeId, Access> scores_of;  // By the sum that they weigh.
  std::map<NodeId, int> mask_of;       // By the addition; the operand's number.
  std::map<NodeId, NodeId> keys_of;    // By the product.
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::optional<Access> scores = MatchScores(graph, graph[id]);
    if (!scores) continue;
    const std::optional<NodeId> dots = FindProduct(graph, scores->node);
    const NodeId last = Source(graph, scores->node).node;
    // Scores that one kernel may not be able to keep to itself must fit a slot.
    // If they do not, the plain softmax is cut into pieces that do.
    constexpr int kSlotsForAMask = 8;
    const bool stay_in_kernel =
        dots && (last == *dots || device.max_storage_blocks >= kSlotsForAMask);
    if (!stay_in_kernel &&
        8 * Elements(graph[last].shape) > device.max_block_bytes)
      continue;
    // A work group takes whole rows, so the few rows of a decoder's step would
    // leave most cores idle. Their scores are small, and may as well be stored.
    constexpr int64_t kFewRows = 64;
    const Shape& shape = graph[scores->node].shape;
    if (Elements(shape) >= kFewRows * shape.back())
      scores_of.emplace(id, *scores);
    if (!dots) continue;
    if (IsMap(graph[last], Function::kAdd))
      mask_of[last] = FindProduct(graph, graph[last].operands[0]) ? 1 : 0;
    const NodeId product = graph[*dots].operands[0];
    const NodeId keys = graph[product].operands[1];
    if (NeedsTransposing(graph, keys, graph[product].shape))
      keys_of[product] = keys;
  }
  if (scores_of.empty() && mask_of.empty() && keys_of.empty()) return graph;
  return Builder::Rewrite(graph, [&](NodeId id,
                                     const std::vector<Value>& copies) {
    const std::vector<NodeId>& operands = graph[id].operands;
    if (const auto keys = keys_of.find(id); keys != keys_of.end()) {
      return copies[operands[0]] *
             Transposed(copies[keys->second], Source(graph, keys->second).at);
    }
    if (const auto mask = mask_of.find(id); mask != mask_of.end()) {
      return AddMask(copies[operands[1 - mask->second]],
                     copies[operands[mask->second]]);
    }
    const auto scores = scores_of.find(id);
    if (scores == scores_of.end()) return Value();
    const Value values = copies[graph[operands[0]].operands[1]];
    Builder& g = values.builder();
    const auto& [node, at] = scores->second;
    return g.SoftmaxSum(g.View(g.KeepInFp32(copies[node]), values.shape(), at),
                        values);
  });
}

}  // namespace glinfer::compiler
