#include "ops/sequence.h"

#include <algorithm>
#include <cmath>

#include "absl/numeric/bits.h"
#include "ops/quantization.h"

namespace glinfer::ops {
namespace {

constexpr DType kFloat = DType::kFloat32;
constexpr size_t kFewSteps = 8;

// Early converters labelled int8 weights as uint8.
Value StoredWeights(OpContext& op, int i) {
  const Value x = op.Stored(i);
  return x.type() == DType::kUint8 ? op.g.Cast(x, DType::kInt8) : x;
}

Value WeightScales(OpContext& op, int i) {
  if (IsFloat(op.Stored(i).type())) return op.g.Scalar(kFloat, 1);
  return Scales(op.g, op.input(i), op.Dims(i));
}

Pass MakePass(OpContext& op, Value x) {
  x.dims<3>();
  return {x, {}, op.options.Bool("time_major") ? 0 : 1};
}

}  // namespace

bool CheckSteps(Builder& g, int steps) {
  if (steps > kMaxSteps) {
    g.Fail(absl::ResourceExhaustedError(absl::StrCat(
        "it takes ", steps, " steps, which is more than ", kMaxSteps)));
  }
  if (steps > 1 && g.graph().size() > kMaxUnrolledNodes) {
    g.Fail(absl::ResourceExhaustedError(
        absl::StrCat("with its steps written out, the model has more than ",
                     kMaxUnrolledNodes, " operations")));
  }
  return g.status().ok();
}

Value JoinSteps(Builder& g, absl::Span<const Value> parts, int axis) {
  if (parts.size() <= kFewSteps) {
    return g.Concat({parts.begin(), parts.end()}, axis);
  }
  const size_t half = absl::bit_ceil(parts.size()) / 2;
  const Value a = JoinSteps(g, parts.first(half), axis);
  const Value b = JoinSteps(g, parts.subspan(half), axis);
  if (!a || !b) return {};
  Shape shape = a.shape();
  shape[axis] += b.dim(axis);
  Coords in_b = Axes(shape);
  in_b[axis] = in_b[axis] - a.dim(axis);
  return Select(Less(g.Iota(shape, in_b[axis]), 0),
                g.View(a, shape, Axes(shape)), g.View(b, shape, in_b));
}

Value RecurrentActivation(OpContext& op, Value x) {
  const int activation = op.options.Int("activation");
  const auto is = [&](Activation kind) {
    return activation == static_cast<int>(kind);
  };
  if (is(Activation::kTanh)) return Apply(Function::kTanh, {x});
  if (is(Activation::kSigmoid)) return Apply(Function::kLogistic, {x});
  if (is(Activation::kSignBit)) return op.g.Cast(Less(x, 0), kFloat);
  // The CPU's recurrent kernels clamp a NaN to the lower limit.
  return is(Activation::kNone) ? x : op.Activate(NanAs(x, -INFINITY));
}

Value RoundTo16Bits(Value x, Operand step) {
  return Clamp(Apply(Function::kRoundAway, {x / step}), -32768, 32767) * step;
}

Value Weights(OpContext& op, int i) {
  return op.g.Cast(StoredWeights(op, i), kFloat) * WeightScales(op, i);
}

Stack::Stack(OpContext& op, const std::vector<int>& inputs) : g_(op.g) {
  std::vector<Value> values;
  std::vector<Value> scales;
  for (const int i : inputs) {
    const Value x = StoredWeights(op, i);
    Shape shape = x.shape();
    Shape rows(shape.size(), 1);
    if (!rows.empty()) rows[0] = shape[0];
    scales.push_back(
        g_.Reshape(g_.Broadcast(WeightScales(op, i), rows), {1, x.dim(0)}));
    shape.insert(shape.begin(), 1);
    values.push_back(g_.Reshape(x, shape));
  }
  values_ = g_.Cast(g_.Concat(values, 0), kFloat);
  scales_ = g_.Concat(scales, 0);
}

Value Stack::Times(Value x) const {
  if (x.dim(-1) != values_.dim(-1)) {
    return g_.Fail(Refusal("weights ", ToString(values_.shape()),
                           " do not fit values ", ToString(x.shape())));
  }
  const bool diagonal = values_.rank() == 2;
  if (!diagonal) values_.dims<3>();
  if (!g_.status().ok()) return {};
  Shape shape = x.shape();
  shape.insert(shape.end() - 1, diagonal ? 1 : 2, 1);
  x = g_.Reshape(x, shape);
  return (diagonal ? x * values_ : g_.Contract(x, values_, 1)) * scales_;
}

Value State(OpContext& op, int i, int batch, int size) {
  const Value state = op.In(i);
  if (Elements(state.shape()) != Elements({batch, size})) {
    return op.g.Fail(Refusal("its state ", ToString(state.shape()),
                             " does not fit ", ToString({batch, size})));
  }
  return op.g.Reshape(state, {batch, size});
}

void KeepState(OpContext& op, int i, Value state) {
  const absl::Status status = op.SetVariable(i, state);
  if (!status.ok()) op.g.Fail(status);
}

Value Pass::Unroll(Value projected,
                   absl::FunctionRef<Value(Value)> step) const {
  if (!x || !projected) return {};
  Builder& g = x.builder();
  const int steps = x.dim(time_axis);
  if (steps == 0) return g.Fail(Refusal("its sequence is empty"));
  if (!CheckSteps(g, steps)) return {};
  Shape slice = projected.shape();
  slice.erase(slice.begin() + time_axis);
  Coords at = Axes(slice);
  at.insert(at.begin() + time_axis, steps > 1 ? Builder::Lookup(slice, 0) : 0);
  std::vector<Value> results(steps);
  for (int i = 0; i < steps; ++i) {
    const int time = backward ? steps - 1 - i : i;
    const Value y =
        step(steps > 1 ? g.Gather(projected, slice, {g.Parameter(time)}, at)
                       : g.View(projected, slice, at));
    Shape shape = {batch(), y.dim(-1)};
    shape.insert(shape.begin() + time_axis, 1);
    results[time] = g.Reshape(y, shape);
  }
  return JoinSteps(g, results, time_axis);
}

Value Forward(OpContext& op, Layer layer) {
  const Value x = op.In(0);
  if (x.rank() != 2) return layer(MakePass(op, x));
  const Value y = layer({op.g.Reshape(x, {1, x.dim(0), x.dim(1)})});
  return op.g.Reshape(y, {x.dim(0), y.dim(-1)});
}

absl::Status OutBothWays(OpContext& op, int auxiliary, bool weighed,
                         Layer layer) {
  Pass pass = MakePass(op, op.In(0));
  const Pass other = op.Has(auxiliary) ? MakePass(op, op.In(auxiliary)) : pass;
  const bool merged = op.options.Bool("merge_outputs");
  REQUIRE(op.output_count() == (merged ? 1 : 2), "it has ", op.output_count(),
          " outputs, which merge_outputs contradicts");
  if (weighed) pass.auxiliary = op.In(auxiliary);
  const Value forward = layer(pass);
  if (!weighed) pass = other;
  pass.backward = true;
  const Value backward = layer(pass);
  if (merged) return op.Out(op.g.Concat({forward, backward}, 2));
  RETURN_IF_ERROR(op.Out(forward, 0));
  return op.Out(backward, 1);
}

}  // namespace glinfer::ops
