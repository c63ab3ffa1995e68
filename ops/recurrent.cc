// Plain recurrent layers, and SVDF.

#include <vector>

#include "ops/context.h"
#include "ops/quantization.h"
#include "ops/sequence.h"

namespace glinfer::ops {
namespace {

// h = activation(W x + A auxiliary + R h + bias), where W, R, the bias and the
// state h are the four inputs from `first` on.
Value Rnn(OpContext& op, const Pass& pass, int first, int auxiliary_weights) {
  Builder& g = op.g;
  const int units = op.Stored(first).dim(0);
  Value projected =
      Stack(op, {first}).Times(pass.x) + g.Reshape(op.In(first + 2), {units});
  if (pass.auxiliary) {
    projected =
        projected + Stack(op, {auxiliary_weights}).Times(pass.auxiliary);
  }
  const Stack recurrent(op, {first + 1});
  Value h = State(op, first + 3, pass.batch(), units);
  const Value y = pass.Scan(projected, {&h}, [&](Value z) {
    z = g.Reshape(z + recurrent.Times(h), h.shape());
    h = RecurrentActivation(op, z);
  });
  KeepState(op, first + 3, h);
  return y;
}

absl::Status ForwardRnn(OpContext& op) {
  return op.Out(
      Forward(op, [&](const Pass& pass) { return Rnn(op, pass, 1, -1); }));
}

absl::Status BidirectionalRnn(OpContext& op) {
  return OutBothWays(op, 9, op.Has(10), [&](const Pass& pass) {
    return pass.backward ? Rnn(op, pass, 5, 11) : Rnn(op, pass, 1, 10);
  });
}

// Each filter remembers its last few responses to the input, and weighs them
// over time. A unit sums `rank` filters.
absl::Status Svdf(OpContext& op) {
  Builder& g = op.g;
  const Value x = op.In(0);
  const Value over_time = Weights(op, 2);
  const int batch = x.dims<2>()[0];
  const auto [filters, memory] = over_time.dims<2>();
  const int rank = op.options.Int("rank");
  REQUIRE(rank > 0 && filters % rank == 0 && memory > 0, "a rank of ", rank,
          " does not fit weights ", ToString(over_time.shape()));
  const int units = filters / rank;
  const bool integer = IsQuantized(op.input(0));
  REQUIRE(!integer || (IsQuantized(op.input(2)) && IsQuantized(op.input(4))),
          "its weights and its state must be quantized like its input");

  Value response = g.Reshape(Stack(op, {1}).Times(x), {batch, filters, 1});
  const Value step = integer ? Scales(g, op.input(4), {}) : Value();
  if (integer) response = RoundTo16Bits(response, step);
  const Value old =
      g.Reshape(State(op, 4, batch, op.Size(int64_t{filters} * memory)),
                {batch, filters, memory});
  const Value state = g.Concat({g.Slice(old, 2, 1, memory - 1), response}, 2);
  RETURN_IF_ERROR(op.SetVariable(4, state));

  Value y = g.Contract(g.Reshape(state, {batch, units, rank, memory}),
                       g.Reshape(over_time, {units, rank, memory}), 2);
  if (op.Has(3)) {
    const Value bias =
        g.Reshape(g.Cast(op.Stored(3), DType::kFloat32), {units});
    y = y + (integer ? bias * (step * Scales(g, op.input(2), {})) : bias);
  }
  // The integer kernel leaves the activation to the output's range.
  return op.Out(integer ? y : RecurrentActivation(op, y));
}

}  // namespace

std::vector<OpDef> RecurrentOps() {
  const Field time_major = {"time_major", Field::kBool, 0};
  return {
      OpDef(24, "RNN", 3, ForwardRnn)
          .Inputs(5)
          .Types(kFloats)
          .With(7, {ActivationField(0), AsymmetricField(1)}),
      OpDef(27, "SVDF", 4, Svdf)
          .Inputs(3, 5)
          .Types(kReals)
          .With(6, {{"rank", Field::kInt, 0},
                    ActivationField(1),
                    AsymmetricField(2)}),
      OpDef(35, "UNIDIRECTIONAL_SEQUENCE_RNN", 3, ForwardRnn)
          .Inputs(5)
          .Types(kFloats)
          .With(31, {time_major, ActivationField(1), AsymmetricField(2)}),
      OpDef(46, "BIDIRECTIONAL_SEQUENCE_RNN", 3, BidirectionalRnn)
          .Inputs(9, 12)
          .Outputs(1, 2)
          .Types(kFloats)
          .With(70, {time_major,
                     ActivationField(1),
                     {"merge_outputs", Field::kBool, 2},
                     AsymmetricField(3)}),
  };
}

}  // namespace glinfer::ops
