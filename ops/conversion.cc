// Ops that change how numbers are stored.

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/context.h"
#include "ops/families.h"
#include "ops/quantization.h"
#include "ops/tensor_values.h"

namespace glinfer::ops {
namespace {

// QUANTIZE and DEQUANTIZE, where even an int32 has a scale.
absl::Status Requantize(OpContext& op) {
  const Value x = op.Stored(0);
  if (IsFloat(x.type()) && IsQuantized(op.output())) {
    // Ties go to the even step, as in XNNPACK. A NaN gives the lowest value.
    ASSIGN_OR_RETURN(const DType type, ValueType(op.output(), {}));
    const Value real = NanAs(op.In(0), -INFINITY);
    return op.OutStored(
        Quantize(op.g, op.output(), type, real, Function::kRoundEven));
  }
  return op.Out(x.type() == DType::kInt32 ? Dequantize(op.g, op.input(0), x)
                                          : op.In(0));
}

// Loading a sparse constant has already expanded it.
absl::Status Densify(OpContext& op) { return op.OutStored(op.Stored(0)); }

// Floats truncate and saturate, integers wrap, and scales are ignored. A NaN
// becomes the highest integer, as on the CPU.
absl::Status Cast(OpContext& op) {
  Builder& g = op.g;
  ASSIGN_OR_RETURN(const DType type, ValueType(op.output(), {}));
  Value x = op.Stored(0);
  const bool from_complex = op.input(0).type == TensorType::kComplex64;
  if (op.output().type == TensorType::kComplex64) {
    if (from_complex) return op.OutStored(x);
    Shape pairs = x.shape();
    pairs.push_back(1);
    const Value real = g.Reshape(g.Cast(x, type), pairs);
    return op.OutStored(g.Concat({real, g.Fill(type, pairs, 0)}, -1));
  }
  if (from_complex) x = g.Reshape(g.Slice(x, -1, 0, 1), op.Dims(0));
  if (!IsFloat(x.type()) || IsFloat(type)) return op.OutStored(g.Cast(x, type));
  x = g.Cast(x, DType::kFloat32);
  if (type == DType::kBool) return op.OutStored(Or(g.Cast(x, type), IsNan(x)));
  const Value below_top = And(Less(x, Highest(type) + 1), Not(IsNan(x)));
  if (op.output().type == TensorType::kInt64) {
    g.Check(Not(And(below_top, LessEqual(Lowest(type), x))), kPast32Bits);
  }
  const Value inside = Select(below_top, Max(x, Lowest(type)), 0);
  return op.OutStored(Select(below_top, g.Cast(inside, type), Highest(type)));
}

// A wider element is a last axis of narrower ones, the lowest bits first.
absl::Status Bitcast(OpContext& op) {
  Builder& g = op.g;
  ASSIGN_OR_RETURN(const DType type, ValueType(op.output(), {}));
  const int from = TypeBits(op.input(0).type);
  const int to = TypeBits(op.output().type);
  const Value x = op.Stored(0);
  REQUIRE(std::min(from, to) >= 8 && std::max(from, to) <= 32 &&
              x.type() != DType::kFloat16 && type != DType::kFloat16 &&
              type != DType::kBool,
          "it takes only float32 and integers of 8 to 32 bits");
  Value bits = from == 32 ? g.Bitcast(x, DType::kInt32) : op.Indices(0);
  const int count = std::max(from, to) / std::min(from, to);
  const Value shifts = g.Iota({count}, Axes({count})[0] * std::min(from, to));
  if (from > to) {
    Shape column = x.shape();
    column.push_back(1);
    bits = Apply(Function::kShiftRight, {g.Reshape(bits, column), shifts});
  } else if (from < to) {
    REQUIRE(x.dim(-1) == count, "the last axis must have the size ", count);
    bits = Apply(Function::kBitAnd, {bits, std::ldexp(1, from) - 1});
    bits = g.ReduceLast(Function::kAdd,
                        Apply(Function::kShiftLeft, {bits, shifts}), 1);
  }
  return op.OutStored(to == 32 ? g.Bitcast(bits, type) : g.Cast(bits, type));
}

// Rounds to a grid over [min, max] that is moved so that it includes zero.
absl::Status FakeQuant(OpContext& op) {
  const float min = op.options.Float("min");
  const float max = op.options.Float("max");
  const int bits = op.options.Int("num_bits");
  REQUIRE(min < max && bits >= 1 && bits <= 16,
          "its range or width is invalid");
  const float first = op.options.Bool("narrow_range") ? 1 : 0;
  const auto last = static_cast<float>((1 << bits) - 1);
  const float step = (max - min) / (last - first);
  const float zero = std::round(std::clamp(first - min / step, first, last));
  const float low = (first - zero) * step;
  const Value above =
      Clamp(NanAs(op.In(0), low), low, (last - zero) * step) - low;
  return op.Out(Apply(Function::kRoundAway, {above * (1 / step)}) * step + low);
}

}  // namespace

std::vector<OpDef> ConversionOps() {
  return {
      OpDef(114, "QUANTIZE", 6, Requantize).Types(kNumbers),
      OpDef(6, "DEQUANTIZE", 10, Requantize).Types(kReals).DecodesWeights(),
      OpDef(124, "DENSIFY", 1, Densify).Types(kNumbers).DecodesWeights(),
      OpDef(53, "CAST", 10, Cast)
          .Types(kAllTypes | kComplexes)
          .With(37, {{"in_data_type", Field::kUnused, 0},
                     {"out_data_type", Field::kUnused, 1}}),
      OpDef(159, "BITCAST", 1, Bitcast)
          .Types(kNumbers | kRawBits)
          .Limits("only float32 and integers of 8 to 32 bits"),
      OpDef(80, "FAKE_QUANT", 2, FakeQuant)
          .Types(kFloats)
          .With(58, {{"min", Field::kFloat, 0},
                     {"max", Field::kFloat, 1},
                     {"num_bits", Field::kInt, 2},
                     {"narrow_range", Field::kBool, 3}}),
  };
}

}  // namespace glinfer::ops
