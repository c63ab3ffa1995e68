// Comparisons, logic, and the ops that pick by them. Operands broadcast.

#include <vector>

#include "ops/context.h"
#include "ops/families.h"

namespace glinfer::ops {
namespace {

using F = Function;

// `function` of `a` and `b`, which is false where either is NaN.
Value Ordered(OpContext& op, F function, Value a, Value b) {
  const Value holds = Apply(function, {a, b});
  if (!IsFloat(op.Stored(0).type())) return holds;
  return And(holds, Not(Or(IsNan(a), IsNan(b))));
}

// Compares input `kFirst` with the other one.
template <F kFunction, int kFirst = 0>
absl::Status Compare(OpContext& op) {
  return op.Out(Ordered(op, kFunction, op.In(kFirst), op.In(1 - kFirst)));
}

absl::Status NotEqual(OpContext& op) {
  return op.Out(Not(Ordered(op, F::kEqual, op.In(0), op.In(1))));
}

// Where either input is NaN, or both are zeros, the CPU gives input `kept`.
template <F kFunction>
absl::Status OutExtreme(OpContext& op, int kept) {
  if (!IsFloat(op.Stored(0).type()))
    return op.Out(Apply(kFunction, {op.In(0), op.In(1)}));
  const Value a = op.In(kept);
  const Value b = op.In(1 - kept);
  const Value loses = kFunction == F::kMax ? Ordered(op, F::kLess, a, b)
                                           : Ordered(op, F::kLess, b, a);
  return op.Out(Select(loses, b, a));
}

// XNNPACK keeps the NaNs of a tensor that it compares with one number.
template <F kFunction>
absl::Status Extreme(OpContext& op) {
  const bool with_number =
      Elements(op.Dims(1)) == 1 && Elements(op.Dims(0)) > 1;
  return OutExtreme<kFunction>(op, with_number ? 0 : 1);
}

template <F kFunction>
absl::Status StablehloExtreme(OpContext& op) {
  return OutExtreme<kFunction>(op, 0);
}

template <F kFunction>
absl::Status Logical(OpContext& op) {
  return op.Out(Apply(kFunction, {op.In(0), op.In(1)}));
}

absl::Status LogicalNot(OpContext& op) { return op.Out(Not(op.In(0))); }

absl::Status SelectV2(OpContext& op) {
  return op.OutStored(Select(op.In(0), op.Stored(1), op.Stored(2)));
}

// A condition of rank 1 picks along the first axis.
absl::Status SelectV1(OpContext& op) {
  const Value x = op.Stored(1);
  Shape shape = op.Dims(0);
  if (shape.size() == 1 && x.rank() > 1) shape.resize(x.rank(), 1);
  return op.OutStored(Select(op.g.Reshape(op.In(0), shape), x, op.Stored(2)));
}

// The number of boundaries that are at most x. A NaN is past them all.
absl::Status Bucketize(OpContext& op) {
  const absl::Span<const double> list = op.options.List("boundaries");
  const Value boundaries =
      op.g.Constant(DType::kFloat32, {static_cast<int>(list.size())},
                    std::vector<double>(list.begin(), list.end()));
  Shape column = op.Dims(0);
  column.push_back(1);
  const Value x = op.g.Reshape(op.g.Cast(op.In(0), DType::kFloat32), column);
  const Value passed =
      op.g.Cast(Or(LessEqual(boundaries, x), IsNan(x)), DType::kInt32);
  return op.Out(op.g.ReduceLast(F::kAdd, passed, 1));
}

}  // namespace

std::vector<OpDef> ComparisonOps() {
  constexpr TypeSet kPlain = kFloats | kIntegers;
  return {
      OpDef(55, "MAXIMUM", 4, Extreme<F::kMax>).Inputs(2).Types(kNumbers),
      OpDef(57, "MINIMUM", 4, Extreme<F::kMin>).Inputs(2).Types(kNumbers),
      OpDef(166, "STABLEHLO_MAXIMUM", 1, StablehloExtreme<F::kMax>)
          .Inputs(2)
          .Types(kPlain),
      OpDef(181, "STABLEHLO_MINIMUM", 1, StablehloExtreme<F::kMin>)
          .Inputs(2)
          .Types(kPlain),
      OpDef(147, "BUCKETIZE", 1, Bucketize)
          .Types(kPlain)
          .With(115, {{"boundaries", Field::kFloats, 0}}),
      OpDef(71, "EQUAL", 5, Compare<F::kEqual>).Inputs(2).Types(kAllTypes),
      OpDef(72, "NOT_EQUAL", 4, NotEqual).Inputs(2).Types(kAllTypes),
      OpDef(58, "LESS", 3, Compare<F::kLess>).Inputs(2).Types(kNumbers),
      OpDef(63, "LESS_EQUAL", 2, Compare<F::kLessEqual>)
          .Inputs(2)
          .Types(kNumbers),
      OpDef(61, "GREATER", 3, Compare<F::kLess, 1>).Inputs(2).Types(kNumbers),
      OpDef(62, "GREATER_EQUAL", 3, Compare<F::kLessEqual, 1>)
          .Inputs(2)
          .Types(kNumbers),
      OpDef(86, "LOGICAL_AND", 1, Logical<F::kMin>).Inputs(2).Types(kBools),
      OpDef(84, "LOGICAL_OR", 1, Logical<F::kMax>).Inputs(2).Types(kBools),
      OpDef(87, "LOGICAL_NOT", 1, LogicalNot).Types(kBools),
      OpDef(64, "SELECT", 4, SelectV1).Inputs(3).Types(kAllTypes, 1),
      OpDef(123, "SELECT_V2", 2, SelectV2).Inputs(3).Types(kAllTypes, 1),
  };
}

}  // namespace glinfer::ops
