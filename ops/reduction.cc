// Ops that fold axes, and the normalisations that are built on folds.

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/numeric/bits.h"
#include "ops/context.h"
#include "ops/families.h"
#include "ops/int16_curves.h"

namespace glinfer::ops {
namespace {

using F = Function;

// Folds `x` over the axes that input 1 lists. A scalar has none to fold.
Value Fold(OpContext& op, F fold, Value x) {
  const std::vector<int> axes = op.Ints(1);
  if (x.rank() == 0) return x;
  return op.g.Reduce(fold, x, axes, op.options.Bool("keep_dims"));
}

// Fold, with a check that an int64 sum or product does not wrap around.
Value CheckedFold(OpContext& op, F fold, Value x) {
  const Value y = Fold(op, fold, x);
  // The greatest of no numbers is the least int64, which does not fit either.
  const bool may_not_fit =
      fold == F::kAdd || fold == F::kMul || Elements(x.shape()) == 0;
  if (op.output().type == TensorType::kInt64 && may_not_fit) {
    op.CheckNoWrap(y, Fold(op, fold, op.g.Cast(x, DType::kFloat32)));
  }
  return y;
}

template <F kFold>
absl::Status Reduce(OpContext& op) {
  return op.Out(CheckedFold(op, kFold, op.In(0)));
}

// The CPU's kernels pass over a NaN, unless it is the last of the values.
template <F kFold>
absl::Status Extreme(OpContext& op) {
  const Value x = op.In(0);
  if (!IsFloat(op.Stored(0).type()) || x.rank() == 0 ||
      Elements(x.shape()) == 0)
    return Reduce<kFold>(op);
  const Value y = Fold(op, kFold, NanAs(x, Identity(kFold, x.type())));
  Value last = x;
  for (const int axis : op.Ints(1))
    last = op.g.Slice(last, axis, last.dim(axis) - 1, 1);
  last = op.g.Reshape(last, y.shape());
  return op.Out(Select(IsNan(last), last, y));
}

// The mean of `count` int32s, rounded toward zero. Their sum may pass 32 bits,
// so it is taken and divided a digit at a time, the highest first.
Value IntegerMean(OpContext& op, Value x, int count) {
  const int width = 30 - static_cast<int>(absl::bit_width(count - 1U));
  if (width < 1) return op.g.Fail(Refusal("it averages too many integers"));
  const double base = std::ldexp(1, width);
  Value mean = op.g.Scalar(DType::kInt32, 0);
  Value rest = mean;
  for (int shift = 31 / width * width; shift >= 0; shift -= width) {
    Value digit = Apply(F::kShiftRight, {x, 1.0 * shift});
    if (shift + width < 32) digit = Apply(F::kBitAnd, {digit, base - 1});
    const Value part = rest * base + Fold(op, F::kAdd, digit);
    const Value quotient = Apply(F::kFloorDiv, {part, 1.0 * count});
    mean = mean * base + quotient;
    rest = part - quotient * count;
  }
  return Select(And(Less(mean, 0), Less(0, rest)), mean + 1, mean);
}

absl::Status Mean(OpContext& op) {
  const Value x = op.In(0);
  const Value sum = Fold(op, F::kAdd, x);
  const int count = op.Size(Elements(x.shape()) /
                            std::max<int64_t>(Elements(sum.shape()), 1));
  if (count == 0) {
    const DType type = op.Stored(0).type();
    return op.OutStored(op.g.Fill(type, sum.shape(), IsFloat(type) ? NAN : 0));
  }
  if (x.type() == DType::kInt32) return op.Out(IntegerMean(op, x, count));
  return op.Out(sum * (1.0 / count));
}

// The first index at which x is at its greatest (kMax) or least (kMin). A NaN
// loses to every number.
template <F kFold>
absl::Status ArgExtreme(OpContext& op) {
  Builder& g = op.g;
  const bool is_float = IsFloat(op.Stored(0).type());
  const Value x = is_float ? op.In(0) : op.Stored(0);
  const int axis = g.Axis(op.Int(1), x.rank());
  const Value numbers = is_float ? NanAs(x, Identity(kFold, x.type())) : x;
  const Value best = g.Reduce(kFold, numbers, {axis}, /*keep_dims=*/true);
  const Value lost = kFold == F::kMax ? Less(x, best) : Less(best, x);
  RETURN_IF_ERROR(g.status());
  const int size = x.dim(axis);
  Value index = Select(lost, size, g.Iota(x.shape(), Axes(x.shape())[axis]));
  if (is_float) index = Select(IsNan(x), size, index);
  const Value first = g.Reduce(F::kMin, index, {axis});
  return op.Out(Select(Less(first, size), first, 0));
}

Value FoldChannels(OpContext& op, F fold, Value x) {
  return op.g.Reduce(fold, x, {-1}, /*keep_dims=*/true);
}

absl::Status Softmax(OpContext& op) {
  const float beta = op.options.Float("beta");
  if (MapsInt16ToInt16(op)) return op.Out(Int16Softmax(op, beta));
  const Value x = op.In(0);
  const Value shifted = x - FoldChannels(op, F::kMax, x);
  const Value e = Apply(F::kExp, {shifted * beta});
  return op.Out(e / FoldChannels(op, F::kAdd, e));
}

absl::Status LogSoftmax(OpContext& op) {
  const Value x = op.In(0);
  const Value shifted = x - FoldChannels(op, F::kMax, x);
  const Value sum = FoldChannels(op, F::kAdd, Apply(F::kExp, {shifted}));
  return op.Out(shifted - Apply(F::kLog, {sum}));
}

absl::Status L2Normalization(OpContext& op) {
  constexpr double kLeastNorm = 1e-6;
  const Value x = op.In(0);
  const Value norm = Apply(F::kSqrt, {FoldChannels(op, F::kAdd, x * x)});
  return op.Out(op.Activate(x / op.Limit(norm, kLeastNorm, INFINITY)));
}

// x / (bias + alpha * (the sum of squares over nearby channels))^beta.
absl::Status LocalResponseNormalization(OpContext& op) {
  const Value x = op.In(0);
  const auto [n, h, w, c] = x.dims<4>();
  const int radius = std::min({op.options.Int("radius"), c, 1 << 29});
  REQUIRE(radius >= 0, "its radius is negative");
  const Shape all = {n, h, w, c, 2 * radius + 1};
  const Coords i = Axes(all);
  const Value near =
      op.g.View(x, all, {i[0], i[1], i[2], i[3] + i[4] - radius}, 0);
  const Value sum = op.g.ReduceLast(F::kAdd, near * near, 1);
  const Value base = sum * op.options.Float("alpha") + op.options.Float("bias");
  return op.Out(x * Apply(F::kPow, {base, -op.options.Float("beta")}));
}

OpDef Reducer(int code, const char* name, int version, Lowering lower,
              TypeSet types = kNumbers) {
  return OpDef(code, name, version, lower)
      .Inputs(2)
      .Types(types)
      .With(27, {{"keep_dims", Field::kBool, 0}})
      .Limits("static axes");
}

}  // namespace

std::vector<OpDef> ReductionOps() {
  constexpr Field kOutputType = {"output_type", Field::kUnused, 0};
  return {
      Reducer(40, "MEAN", 3, Mean),
      Reducer(74, "SUM", 3, Reduce<F::kAdd>),
      Reducer(81, "REDUCE_PROD", 2, Reduce<F::kMul>),
      Reducer(82, "REDUCE_MAX", 3, Extreme<F::kMax>),
      Reducer(89, "REDUCE_MIN", 3, Extreme<F::kMin>),
      Reducer(91, "REDUCE_ANY", 1, Reduce<F::kMax>, kBools),
      Reducer(140, "REDUCE_ALL", 1, Reduce<F::kMin>, kBools),
      OpDef(56, "ARG_MAX", 3, ArgExtreme<F::kMax>)
          .Inputs(2)
          .With(40, {kOutputType})
          .Limits("static axis"),
      OpDef(79, "ARG_MIN", 3, ArgExtreme<F::kMin>)
          .Inputs(2)
          .With(57, {kOutputType})
          .Limits("static axis"),
      OpDef(25, "SOFTMAX", 4, Softmax)
          .Types(kReals)
          .With(9, {{"beta", Field::kFloat, 0}}),
      OpDef(50, "LOG_SOFTMAX", 2, LogSoftmax).Types(kReals),
      OpDef(11, "L2_NORMALIZATION", 2, L2Normalization)
          .Types(kReals)
          .With(12, {ActivationField(0)}),
      OpDef(13, "LOCAL_RESPONSE_NORMALIZATION", 1, LocalResponseNormalization)
          .Types(kFloats)
          .With(13, {{"radius", Field::kInt, 0},
                     {"bias", Field::kFloat, 1},
                     {"alpha", Field::kFloat, 2},
                     {"beta", Field::kFloat, 3}}),
  };
}

}  // namespace glinfer::ops
