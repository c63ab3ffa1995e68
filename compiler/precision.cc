#include "compiler/precision.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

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

// Whether the stage of `root` holds a sum or a product that is no contraction.
bool HoldsPlainSum(const Graph& graph, const Fusion& fusion, NodeId root) {
  std::set<NodeId> pending = {root};
  while (!pending.empty()) {
    const Node& node = graph[pending.extract(std::prev(pending.end())).value()];
    if (IsLongReduce(graph, node)) {
      const Node& term = graph[node.operands[0]];
      const bool is_window = term.support * 2 <= Elements(term.shape);
      return node.function <= Function::kMul && !IsContraction(graph, node) &&
             !is_window;
    }
    for (const NodeId x : node.operands) {
      if (!fusion.is_root[x]) pending.insert(x);
    }
  }
  return false;
}

}  // namespace

bool IsContraction(const Graph& graph, const Node& reduce) {
  const Node& term = graph[reduce.operands[0]];
  return reduce.function == Function::kAdd && IsFloat(reduce.type) &&
         term.op == Op::kMap && term.function == Function::kMul &&
         term.operands[0] != term.operands[1];
}

DType StoredType(const Graph& graph, const Fusion& fusion, NodeId id,
                 Precision precision) {
  const Node& node = graph[id];
  if (node.type != DType::kFloat32 || Elements(node.shape) <= kSmallTensor ||
      Channels(node.shape) <= 2) {
    return node.type;
  }
  const bool is_half =
      IsCentredByte(graph, node) ||
      (precision == Precision::kFp16 && !HoldsPlainSum(graph, fusion, id));
  return is_half ? DType::kFloat16 : node.type;
}

DType WeightType(const Node& constant, Precision precision) {
  if (precision != Precision::kFp16 || constant.type != DType::kFloat32 ||
      constant.support <= kSmallTensor) {
    return constant.type;
  }
  float largest = 0;
  for (int64_t i = 0; i < constant.support; ++i) {
    float value = 0;
    std::memcpy(&value, static_cast<const char*>(constant.data.get()) + i * 4,
                4);
    largest = std::max(largest, std::abs(value));
  }
  return largest >= 0x1p-8F && largest <= 0x1p10F ? DType::kFloat16
                                                  : constant.type;
}

}  // namespace glinfer::compiler
