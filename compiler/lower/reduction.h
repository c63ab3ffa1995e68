// One worker's part of a reduction: the accumulators that it holds in
// registers, and the loops over their terms.

#ifndef GLINFER_COMPILER_LOWER_REDUCTION_H_
#define GLINFER_COMPILER_LOWER_REDUCTION_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "compiler/lower/step.h"

namespace glinfer::compiler {

class Reduction {
 public:
  // Declares an accumulator for each texel of the step's block.
  Reduction(const Lowering& lowering, const Step& step, bool are_vectors);

  const std::vector<Register>& sums() const { return sums_; }

  // Folds in the terms that fall to `share`. Sum i is the Reduce at
  // `places[i]`.
  void Accumulate(const std::vector<Coords>& places, const Coords& share);

 private:
  // One turn takes `unroll` terms along each reduced axis, from `first`.
  struct Turn {
    Coords first;
    Shape unroll;
  };

  std::vector<Register> Declare(bool are_vectors) const;
  bool HidesTripCount(size_t axis) const;
  void ForEachTurn(const Coords& share, Turn turn,
                   absl::FunctionRef<void(const Turn&)> body);
  void AddTerms(const std::vector<Coords>& places, const Turn& turn,
                const std::vector<Register>& sums);

  const Lowering& lowering_;
  IrBuilder& builder_;
  const LoopNest& nest_;
  const Stage& stage_;
  const Node& reduce_;
  const std::vector<Register> sums_;
};

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_LOWER_REDUCTION_H_
