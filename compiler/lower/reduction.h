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
  // A softmax keeps these for each row of scores that the block uses. Its sums
  // are weighted by exp(score - most), and still have to be divided by `total`.
  struct Row {
    Register most;
    Register total;
  };

  // Declares an accumulator for each of `places`, at which the texels of some
  // block take the Reduce.
  Reduction(const Lowering& lowering, const Step& step, bool are_vectors,
            const std::vector<Coords>& places);

  const std::vector<Register>& sums() const { return sums_; }
  const std::vector<Row>& rows() const { return rows_; }
  size_t row_of(size_t sum) const { return row_of_[sum]; }

  // Folds in the terms of `chunk` that fall to `share`. Sum i is the Reduce at
  // `places[i]`.
  void Accumulate(const std::vector<Coords>& places, const Coords& share,
                  const Index& chunk);
  // Multiplies the sums of each row by its factor.
  void Scale(const std::vector<Register>& factors);
  // exp(a - b).
  Register Weight(Register a, Register b) const;

 private:
  // One turn takes `unroll` terms along each reduced axis, from `first`.
  struct Turn {
    Coords first;
    Shape unroll;

    // Where term `number` of the result at `place` is.
    Coords At(Coords place, int64_t number) const;
  };

  std::vector<Register> Declare(bool are_vectors) const;
  void DeclareRows();
  bool HidesTripCount(size_t axis) const;
  void Nest(Turn turn);
  void InHalves(absl::FunctionRef<void()> body);
  void AddTerms(const Turn& turn);
  void AddWeightedTerms(const Turn& turn);

  const Lowering& lowering_;
  IrBuilder& builder_;
  const LoopNest& nest_;
  const Stage& stage_;
  const Node& reduce_;
  std::vector<Register> sums_;
  std::vector<Row> rows_;
  std::vector<size_t> row_of_;  // For each sum.

  // The arguments of Accumulate.
  std::vector<Coords> places_;
  Coords share_;
  Index chunk_;
};

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_LOWER_REDUCTION_H_
