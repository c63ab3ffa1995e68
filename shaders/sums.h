// One thread's part of a reduction: the sums that it holds in registers, and
// the loops over their terms.

#ifndef GLINFER_SHADERS_SUMS_H_
#define GLINFER_SHADERS_SUMS_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shaders/step.h"

namespace glinfer::shaders {

class Sums : StepSite {
 public:
  // `in_item_loop` tells that the thread takes several blocks, one after
  // another.
  Sums(const StepSite& site, Code& code, Values& values, bool are_vectors,
       bool in_item_loop);

  // The sum for texel `i` of the step's block.
  const Expr& operator[](size_t i) const { return sums_[i]; }

  void Declare();
  // Folds in the terms that fall to `share`. Sum i is the Reduce at
  // `places[i]`.
  void Accumulate(const std::vector<Coords>& places, const Coords& share);
  Expr Combine(const Expr& a, const Expr& b);

 private:
  std::string Cleared(const Expr& sum) const;
  bool HidesTripCount(size_t axis) const;
  void Loop(const Coords& share, Coords first, Shape unroll,
            absl::FunctionRef<void(const Coords&, const Shape&)> body);
  void Turn(const std::vector<Coords>& places, const Coords& first,
            const Shape& unroll, bool in_half);
  void AddTerm(const std::vector<Coords>& places, const Coords& first, Coords k,
               const std::vector<Expr>& sums);
  Expr Term(const Coords& at);

  Code& code_;
  Values& values_;
  const Stage& stage_;
  const Node& reduce_;
  const bool in_item_loop_;
  std::vector<Expr> sums_;
};

}  // namespace glinfer::shaders

#endif  // GLINFER_SHADERS_SUMS_H_
