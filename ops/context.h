// What a lowering sees of its node. A lowering states the op's formula:
//
//   absl::Status Square(OpContext& op) { return op.Out(op.In(0) * op.In(0)); }
//
// In and Out convert from and to the tensors' types and quantization, so one
// formula serves them all. Steps that fail do so through the builder, and give
// empty values. Put a REQUIRE before host code that relies on a step's result.

#ifndef GLINFER_OPS_CONTEXT_H_
#define GLINFER_OPS_CONTEXT_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "common/builder.h"
#include "common/status_macros.h"
#include "ops/op_table.h"
#include "ops/products.h"
#include "ops/scope.h"
#include "ops/subgraph.h"

// Refuses the node of `op`, for the reason that the other arguments spell,
// unless `condition` holds. Also returns if a step has failed, earlier or in
// the condition.
#define REQUIRE(condition, ...)                               \
  do {                                                        \
    RETURN_IF_ERROR(op.g.status());                           \
    const bool holds_ = (condition);                          \
    RETURN_IF_ERROR(op.g.status());                           \
    if (!holds_) return ::glinfer::ops::Refusal(__VA_ARGS__); \
  } while (false)

namespace glinfer::ops {

template <typename... Parts>
absl::Status Refusal(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// The option that Activate reads by default.
constexpr Field ActivationField(int slot) {
  return {"activation", Field::kEnum, slot};
}

class OpContext {
 public:
  OpContext(Scope& scope, const Node& node);

  // ---- Descriptions. A tensor that is left out looks like a float32 scalar.

  const Node& node() const { return node_; }
  int input_count() const { return static_cast<int>(node_.inputs.size()); }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool Has(int i) const { return i < input_count() && node_.inputs[i] >= 0; }
  const Tensor& input(int i) const { return Describe(node_.inputs, i); }
  const Tensor& output(int i = 0) const { return Describe(node_.outputs, i); }
  const Tensor& intermediate(int i) const {
    return Describe(node_.intermediates, i);
  }

  // ---- Inputs.

  // What input i stands for: float32 for floats and quantized tensors, int32
  // for other integers, or bool.
  Value In(int i);
  // Input i in its own type, for ops that only move data.
  Value Stored(int i);
  // Input i in the type and quantization of the first output.
  Value StoredLikeOutput(int i);
  // Input i, which must hold plain integers, as int32.
  Value Indices(int i);
  // Input i for a contraction whose result's channels are its axis `channels`;
  // -1 for none. Narrow weights stay narrow.
  Factor FactorOf(int i, int channels = -1);
  Shape Dims(int i);

  // The elements of an input that decides the output's shape, and so must be
  // known before the run. Int and Number take exactly one.
  std::vector<double> Numbers(int i);
  std::vector<int> Ints(int i);
  double Number(int i);
  int Int(int i);

  // ---- Results.

  // Rounds, clamps and casts `y` as output i demands.
  absl::Status Out(Value y, int i = 0);
  absl::Status OutStored(Value y, int i = 0);
  // Out for whole steps from the zero point, with the fused activation.
  absl::Status OutSteps(Value steps);
  // Out for a contraction: scales `sum`, adds input `bias` if it is present,
  // and applies the fused activation.
  absl::Status OutSum(Value sum, Value scale, int bias);
  // Gives variable input i its value for the next run, as Out would.
  absl::Status SetVariable(int i, Value y);

  // ---- Helpers.

  // Holds `x` within [lo, hi], and keeps a NaN if the output can hold one.
  Value Limit(Value x, double lo, double hi) const;
  // For the ops whose only CPU kernel turns an infinity into the largest float.
  Value Saturate(Value x) const;
  Value Activate(Value x) {
    return options.Has("activation") ? Activate(x, options.Int("activation"))
                                     : x;
  }
  Value Activate(Value x, int activation);
  // `size` as the size of an axis. Fails, and gives 0, if it is out of range.
  int Size(int64_t size);
  // Fails the run if any of `indices` is outside [0, size).
  void CheckIndices(Value indices, Operand size);
  // For an int64 output: fails the run if `result` has wrapped around, which
  // shows against `estimate`, the same formula in float32.
  void CheckNoWrap(Value result, Value estimate);

  // NOLINTBEGIN: a lowering uses these in nearly every line.
  Builder& g;
  Options options;
  Scope& scope;
  // NOLINTEND

 private:
  const Tensor& Describe(const std::vector<int>& indices, int i) const;
  Value Blockwise(int i);
  Value ToStored(Value y, const Tensor& tensor);

  const Node& node_;
};

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_CONTEXT_H_
