#include "ops/sequence.h"

#include <algorithm>
#include <cmath>

#include "absl/numeric/bits.h"
#include "ops/quantization.h"
#include "ops/update.h"

namespace glinfer::ops {
namespace {

constexpr DType kFloat = DType::kFloat32;
constexpr size_t kFewSteps = 8;
// A turn costs a few dispatches more than its steps do, so it takes many of
// them. A sequence of up to two turns is not worth a loop.
constexpr int kStepsInATurn = 64;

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

class Scanner {
 public:
  Scanner(const Pass& pass, Value projected, const std::vector<Value*>& state,
          absl::FunctionRef<void(Value)> step)
      : g_(projected.builder()),
        pass_(pass),
        projected_(projected),
        state_(state),
        step_(step) {}

  // Writes out the steps of `count` times from `first` on, and joins their
  // results. `shift`, unless it is empty, is added to each time.
  Value WriteOut(int first, int count, Value shift = {}) const {
    const int axis = pass_.time_axis;
    Shape slice = projected_.shape();
    slice.erase(slice.begin() + axis);
    const bool is_single = projected_.dim(axis) == 1;
    Coords at = Axes(slice);
    at.insert(at.begin() + axis, is_single ? 0 : Builder::Lookup(slice, 0));
    std::vector<Value> results(count);
    for (int i = 0; i < count; ++i) {
      const int place = pass_.backward ? count - 1 - i : i;
      if (is_single) {
        step_(g_.View(projected_, slice, at));
      } else {
        const Value time = g_.Parameter(first + place);
        step_(g_.Gather(projected_, slice, {shift ? time + shift : time}, at));
      }
      results[place] = g_.Reshape(*state_[0], ResultShape(1));
    }
    return JoinSteps(g_, results, axis);
  }

  // The same for `turns` times kStepsInATurn steps, as a loop.
  Value Loop(int first, int turns) const {
    const int count = turns * kStepsInATurn;
    std::vector<Value> initial = {
        g_.Scalar(DType::kInt32, pass_.backward ? count - kStepsInATurn : 0),
        g_.Fill(kFloat, ResultShape(count), 0)};
    for (const Value* x : state_) initial.push_back(*x);
    const Builder::OpenLoop loop = g_.BeginLoop(initial);
    SetState(loop.variables);
    const Value shift = loop.variables[0];
    const Value results = WriteOut(first, kStepsInATurn, shift);
    std::vector<Value> next = {
        shift + (pass_.backward ? -kStepsInATurn : kStepsInATurn),
        UpdateSlice(loop.variables[1], results, pass_.time_axis, shift)};
    for (const Value* x : state_) next.push_back(*x);
    const std::vector<Value> after = g_.EndLoop(loop, next, turns);
    SetState(after);
    return after[1];
  }

 private:
  Shape ResultShape(int steps) const {
    Shape shape = {pass_.batch(), state_[0]->dim(-1)};
    shape.insert(shape.begin() + pass_.time_axis, steps);
    return shape;
  }

  // From the last of a loop's variables.
  void SetState(const std::vector<Value>& variables) const {
    size_t next = variables.size() - state_.size();
    for (Value* x : state_) *x = variables[next++];
  }

  Builder& g_;
  const Pass& pass_;
  const Value projected_;
  const std::vector<Value*>& state_;
  const absl::FunctionRef<void(Value)> step_;
};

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

Value Pass::Scan(Value projected, const std::vector<Value*>& state,
                 absl::FunctionRef<void(Value)> step) const {
  if (!x || !projected) return {};
  Builder& g = x.builder();
  const int steps = x.dim(time_axis);
  if (steps == 0) return g.Fail(Refusal("its sequence is empty"));
  const bool loops = g.allows_loops() && steps > 2 * kStepsInATurn;
  if (!CheckSteps(g, loops ? kStepsInATurn : steps)) return {};
  const Scanner scanner(*this, projected, state, step);
  if (!loops) return scanner.WriteOut(0, steps);

  // The steps that fill no turn come last, in the direction of the pass.
  const int rest = steps % kStepsInATurn;
  const Value most = scanner.Loop(backward ? rest : 0, steps / kStepsInATurn);
  if (rest == 0) return most;
  const Value last = scanner.WriteOut(backward ? 0 : steps - rest, rest);
  return backward ? g.Concat({last, most}, time_axis)
                  : g.Concat({most, last}, time_axis);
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
