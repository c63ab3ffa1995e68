// What the ops that go step by step have in common.
//
// Steps are written out in the graph, and a long sequence is a loop over a run
// of them. They read their number from memory, so all share the programs of
// one.

#ifndef GLINFER_OPS_SEQUENCE_H_
#define GLINFER_OPS_SEQUENCE_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "ops/context.h"

namespace glinfer::ops {

// The most steps that one node writes out.
inline constexpr int kMaxSteps = 2048;

// Once a graph is this large, no more steps are written into it.
inline constexpr int kMaxUnrolledNodes = 1 << 20;

// How the CPU rounds activations for integer weights. We do not round them.
constexpr Field AsymmetricField(int slot) {
  return {"asymmetric_quantize_inputs", Field::kUnused, slot};
}

// Fails the builder, and returns false, past those limits.
bool CheckSteps(Builder& g, int steps);

// Concatenates the results of steps. A Concat would write each part in place,
// with its position in the text of a program of its own. This merges halves,
// so that equal halves share programs.
Value JoinSteps(Builder& g, absl::Span<const Value> parts, int axis);

// The node's activation, which here may be of any kind.
Value RecurrentActivation(OpContext& op, Value x);

// Rounds to a multiple of `step` that fits 16 bits, as integer kernels do.
Value RoundTo16Bits(Value x, Operand step);

// Input i as real numbers. As weights, integers have no zero point.
Value Weights(OpContext& op, int i);

// Several matrices [units, depth] of one type, for a single contraction.
class Stack {
 public:
  Stack(OpContext& op, const std::vector<int>& inputs);

  // From x[..., depth] to [..., matrices, units]. A matrix that is given as a
  // vector is diagonal.
  Value Times(Value x) const;

 private:
  Builder& g_;
  Value values_;
  Value scales_;  // [matrices, units]
};

// Variable input i, as [batch, size].
Value State(OpContext& op, int i, int batch, int size);

// Gives it its value for the next run. An error fails the builder.
void KeepState(OpContext& op, int i, Value state);

// One pass over a sequence.
struct Pass {
  Value x;          // [time, batch, depth], or with the batch first.
  Value auxiliary;  // Another such input, or empty.
  int time_axis = 0;
  bool backward = false;

  int batch() const { return x.dim(1 - time_axis); }

  // Calls `step` on each time's slice [batch, ...] of `projected`, which starts
  // with the two axes of x. It updates all of `state`, of which the first is
  // its result [batch, size]. The results are joined along the same two axes.
  Value Scan(Value projected, const std::vector<Value*>& state,
             absl::FunctionRef<void(Value)> step) const;
};
using Layer = absl::FunctionRef<Value(const Pass&)>;

// Runs `layer` on input 0. A matrix there is a single step.
Value Forward(OpContext& op, Layer layer);

// Runs `layer` both ways and sets the outputs. Input `auxiliary`, if present,
// is either weighed in both passes, or else what the backward pass reads.
absl::Status OutBothWays(OpContext& op, int auxiliary, bool weighed,
                         Layer layer);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_SEQUENCE_H_
