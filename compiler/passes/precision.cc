#include "compiler/passes/precision.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compiler/passes/fuse.h"

namespace glinfer::compiler {
namespace {

constexpr int64_t kSmallTensor = 4096;

// Whether the node is a byte, less perhaps a zero point.
bool IsCentredByte(const Graph& graph, const Node& node) {
  if (node.op != Op::kMap) return false;
  const Node& first = graph[node.operands[0]];
  if (node.function == Function::kCast) return DeviceBits(first.type) == 8;
  const Node& zero = graph[node.operands.back()];
  const double shift = zero.fill.value_or(0);
  return node.function == Function::kSub && zero.op == Op::kFill &&
         std::abs(shift) <= 256 && shift == std::trunc(shift) &&
         first.function == Function::kCast && IsCentredByte(graph, first);
}

// A sum or a product over a whole axis, as opposed to a layer's.
bool IsPlainSum(const Graph& graph, const Node& reduce) {
  const Node& term = graph[reduce.operands[0]];
  const bool is_window = term.support * 2 <= Elements(term.shape);
  return reduce.function <= Function::kMul && !IsContraction(graph, reduce) &&
         !is_window;
}

// Marks what needs fp32, as far as the next layer in either direction.
std::vector<bool> NeedsFullPrecision(const Graph& graph) {
  std::vector<bool> needs(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (IsLongReduce(graph, node)) {
      needs[id] = IsPlainSum(graph, node);
      continue;
    }
    needs[id] =
        !IsFloat(node.type) && DeviceBits(node.type) > 8 && !node.is_static;
    // Once a statistic is spread over a tensor, it has done its work.
    if (node.op == Op::kView &&
        graph[node.operands[0]].support * 8 <= Elements(node.shape))
      continue;
    const size_t values = node.op == Op::kView ? 1 : node.operands.size();
    for (size_t i = 0; i < values; ++i)
      needs[id] = needs[id] || needs[node.operands[i]];
  }
  std::vector<bool> feeds_integer(graph.size());
  const std::vector<bool> feeds_logarithm = FeedsLogarithm(graph);
  for (NodeId id = graph.size(); id-- > 0;) {
    const Node& node = graph[id];
    needs[id] = needs[id] || feeds_integer[id] || feeds_logarithm[id];
    const bool rounds = node.op == Op::kMap &&
                        node.function >= Function::kCast && !IsFloat(node.type);
    if (!rounds && (!feeds_integer[id] || IsLongReduce(graph, node))) continue;
    for (const NodeId x : node.operands) feeds_integer[x] = true;
  }
  return needs;
}

// Marks the results of layers that give fewer channels than each one sums, and
// what is only added to them: bottlenecks and residual streams. Each of their
// few values counts for much, and no activation bounds it.
std::vector<bool> Bottlenecks(const Graph& graph) {
  std::vector<bool> marks;
  for (const Node& node : graph.nodes) {
    const bool narrows =
        node.op == Op::kReduce && IsContraction(graph, node) &&
        Elements(ReducedShape(graph, node)) > Channels(node.shape);
    const bool adds = node.op == Op::kMap && node.function == Function::kAdd &&
                      (marks[node.operands[0]] || marks[node.operands[1]]);
    marks.push_back(narrows || adds);
  }
  return marks;
}

}  // namespace

bool IsContraction(const Graph& graph, const Node& reduce) {
  const Node* product = ProductOf(graph, reduce);
  return product != nullptr && IsFloat(reduce.type) &&
         product->operands[0] != product->operands[1];
}

std::vector<DType> StoredTypes(const Graph& graph, Precision precision) {
  const std::vector<bool> needs_fp32 =
      precision == Precision::kFp16 ? NeedsFullPrecision(graph)
                                    : std::vector<bool>(graph.size(), true);
  const std::vector<bool> is_bottleneck = Bottlenecks(graph);
  std::vector<DType> types;
  for (const Node& node : graph.nodes) {
    const bool gains = node.type == DType::kFloat32 && !node.needs_fp32 &&
                       Elements(node.shape) > kSmallTensor &&
                       Channels(node.shape) > 2;
    const bool may_round =
        !needs_fp32[types.size()] && !is_bottleneck[types.size()];
    const bool is_half = gains && (may_round || IsCentredByte(graph, node));
    types.push_back(is_half ? DType::kFloat16 : node.type);
  }
  return types;
}

std::vector<bool> FeedsLogarithm(const Graph& graph) {
  std::vector<bool> feeds(graph.size());
  for (NodeId id = graph.size(); id-- > 0;) {
    const Node& node = graph[id];
    const auto is = [&](Function function) {
      return node.op == Op::kMap && node.function == function;
    };
    const bool stops = is(Function::kExp) || is(Function::kLogistic) ||
                       is(Function::kTanh) ||
                       (node.op == Op::kReduce && IsPlainSum(graph, node));
    if (!is(Function::kLog) && (!feeds[id] || stops)) continue;
    for (const NodeId x : node.operands) feeds[x] = true;
  }
  return feeds;
}

bool MayNotFit(const Graph& graph, const Tensor& tensor) {
  const Node& node = graph[tensor.node];
  return tensor.element != node.type && !IsCentredByte(graph, node);
}

bool IsLongLayer(const Graph& graph, const Node& reduce) {
  constexpr int kLeastTerms = 256;
  return IsContraction(graph, reduce) &&
         Elements(ReducedShape(graph, reduce)) >= kLeastTerms;
}

bool SuitsHalves(const Node& constant) {
  if (constant.type != DType::kFloat32 || constant.needs_fp32 ||
      constant.support <= kSmallTensor)
    return false;
  const std::shared_ptr<const void> data = constant.Contents();
  float largest = 0;
  for (int64_t i = 0; i < constant.support; ++i) {
    float value = 0;
    std::memcpy(&value, static_cast<const char*>(data.get()) + i * 4, 4);
    largest = std::max(largest, std::abs(value));
  }
  return largest >= 0x1p-8F && largest <= 0x1p10F;
}

}  // namespace glinfer::compiler
