// Arithmetic and activations. Operands broadcast.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "ops/context.h"
#include "ops/families.h"
#include "ops/int16_curves.h"
#include "ops/quantization.h"

namespace glinfer::ops {
namespace {

using F = Function;

// Writes formula(inputs). An int64 result is checked against wrapping around.
template <typename Formula>
absl::Status Arithmetic(OpContext& op, Formula formula) {
  std::vector<Value> in;
  in.reserve(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) in.push_back(op.In(i));
  const Value y = formula(in);
  if (op.output().type == TensorType::kInt64) {
    for (Value& x : in) x = op.g.Cast(x, DType::kFloat32);
    op.CheckNoWrap(y, formula(in));
  }
  return op.Out(op.Activate(y));
}

// One scalar function of the inputs, then the fused activation if there is one.
template <F kFunction>
absl::Status Map(OpContext& op) {
  return Arithmetic(op, [](const std::vector<Value>& in) {
    return Apply(kFunction, {in.begin(), in.end()});
  });
}

template <F kFunction>
absl::Status Add(OpContext& op) {
  const Value steps =
      StepsOfAddition(op.g, op.output(), op.input(0), op.Stored(0), op.input(1),
                      op.Stored(1), kFunction == F::kAdd ? 1 : -1);
  return steps ? op.OutSteps(steps) : Map<kFunction>(op);
}

absl::Status Mul(OpContext& op) {
  if (!IsQuantized(op.output())) return Map<F::kMul>(op);
  const Factor a = op.FactorOf(0);
  const Factor b = op.FactorOf(1);
  return op.OutSum(a.values * b.values, a.scale * b.scale, /*bias=*/2);
}

// A function whose result always fits where its operands do.
template <F kFunction>
absl::Status Pair(OpContext& op) {
  return op.Out(Apply(kFunction, {op.In(0), op.In(1)}));
}

// The value of input i, if that is one constant float.
std::optional<double> ConstantFloat(OpContext& op, int i) {
  const Value x = op.In(i);
  if (!IsFloat(op.Stored(i).type()) || Elements(x.shape()) != 1 ||
      !op.g.IsStatic(x)) {
    return std::nullopt;
  }
  return op.Number(i);
}

template <F kFunction>
absl::Status Divide(OpContext& op) {
  const Value divisor = op.In(1);
  if (!IsFloat(op.Stored(1).type()) || kFunction == F::kFloorDiv) {
    op.g.Check(Equal(divisor, 0), "division by zero");
  }
  return kFunction == F::kFloorMod ? Pair<kFunction>(op) : Map<kFunction>(op);
}

// People round quotients, so that of two floats is exact where it can be.
absl::Status Div(OpContext& op) {
  if (!IsFloat(op.Stored(0).type())) return Divide<F::kDiv>(op);
  int exponent = 0;
  const double fraction =
      std::frexp(ConstantFloat(op, 1).value_or(0), &exponent);
  if (fraction != 0.5 || std::abs(exponent) > 100)
    return Map<F::kRoundedDiv>(op);
  return op.Out(op.Activate(op.In(0) * (1 / op.In(1))));
}

absl::Status Pow(OpContext& op) {
  const Value x = op.In(0);
  if (x.type() == DType::kInt32) {
    op.g.Check(Less(op.In(1), 0), "an integer is raised to a negative power");
  }
  const double power = ConstantFloat(op, 1).value_or(0);
  if (power < 1 || power != std::floor(power) || op.Dims(0) == op.Dims(1))
    return Map<F::kPow>(op);
  // The CPU takes such a power by multiplying, with a kernel that saturates.
  const Value y = Apply(F::kPow, {x, op.In(1)});
  const Value product = power == 2 ? x * x : power == 3 ? x * x * x : y;
  return op.Out(op.Saturate(op.g.Reshape(product, y.shape())));
}

absl::Status AddN(OpContext& op) {
  return Arithmetic(op, [&](const std::vector<Value>& in) {
    Value sum = in[0];
    for (size_t i = 1; i < in.size(); ++i) sum = sum + in[i];
    return op.Saturate(sum);
  });
}

// SQUARE of one input, or SQUARED_DIFFERENCE of two.
absl::Status Square(OpContext& op) {
  return Arithmetic(op, [](const std::vector<Value>& in) {
    const Value x = in.size() == 1 ? in[0] : in[0] - in[1];
    return x * x;
  });
}

absl::Status RightShift(OpContext& op) {
  const int most = std::min(TypeBits(op.input(0).type), 32) - 1;
  return op.Out(Apply(F::kShiftRight, {op.In(0), Clamp(op.In(1), 0, most)}));
}

template <Activation kActivation>
absl::Status Relu(OpContext& op) {
  return op.Out(op.Activate(op.In(0), static_cast<int>(kActivation)));
}

absl::Status Relu0To1(OpContext& op) {
  return op.Out(op.Limit(op.In(0), 0, 1));
}

// LEAKY_RELU, whose slope is an option, or PRELU, whose slopes are an input.
absl::Status SlopedRelu(OpContext& op) {
  const Value x = op.In(0);
  const Value sloped = op.Has(1) ? x * op.In(1) : x * op.options.Float("alpha");
  return op.Out(Select(Less(x, 0), sloped, x));
}

absl::Status Elu(OpContext& op) {
  const Value x = op.In(0);
  return op.Out(Select(Less(x, 0), Apply(F::kExp, {x}) - 1, x));
}

absl::Status HardSwish(OpContext& op) {
  const Value x = op.In(0);
  return op.Out(x * Clamp(x * (1.0 / 6) + 0.5, 0, 1));
}

absl::Status Gelu(OpContext& op) {
  return OutCurve(op, [&](Value x) {
    if (!op.options.Bool("approximate")) {
      return x * (Apply(F::kErf, {x * M_SQRT1_2}) * 0.5 + 0.5);
    }
    // (1 + tanh(u)) / 2 is logistic(2u), for u = sqrt(2 / pi) (x + 0.044715
    // x^3).
    const double k = 2 * std::sqrt(M_2_PI);
    return x * Apply(F::kLogistic, {x * (x * x * (0.044715 * k) + k)});
  });
}

template <F kFunction>
absl::Status Curve(OpContext& op) {
  // An integer has no NaN, so what is undefined saturates as at zero.
  const bool clamps = kFunction != F::kExp && IsQuantized(op.output());
  return OutCurve(
      op, [&](Value x) { return Apply(kFunction, {clamps ? Max(x, 0) : x}); });
}

template <F kFunction>
absl::Status Sigmoid(OpContext& op) {
  return op.Out(MapsInt16ToInt16(op) ? Int16Sigmoid(op, kFunction)
                                     : Apply(kFunction, {op.In(0)}));
}

OpDef Unary(int code, const char* name, int version, Lowering lower,
            TypeSet types = kReals) {
  return OpDef(code, name, version, lower).Types(types);
}

OpDef Binary(int code, const char* name, int version, Lowering lower,
             TypeSet types = kNumbers) {
  return OpDef(code, name, version, lower).Inputs(2).Types(types);
}

}  // namespace

std::vector<OpDef> ElementwiseOps() {
  constexpr Field kActivation = ActivationField(0);
  constexpr Field kPowerOfTwo = {"pot_scale_int16", Field::kUnused, 1};
  constexpr TypeSet kPlain = kFloats | kIntegers;
  return {
      Binary(0, "ADD", 6, Add<F::kAdd>).With(11, {kActivation, kPowerOfTwo}),
      Binary(41, "SUB", 5, Add<F::kSub>).With(28, {kActivation, kPowerOfTwo}),
      Binary(18, "MUL", 8, Mul).With(21, {kActivation}),
      Binary(42, "DIV", 2, Div).With(29, {kActivation}),
      Binary(90, "FLOOR_DIV", 3, Divide<F::kFloorDiv>, kPlain),
      Binary(95, "FLOOR_MOD", 2, Divide<F::kFloorMod>, kPlain),
      Binary(78, "POW", 1, Pow, kPlain),
      Binary(99, "SQUARED_DIFFERENCE", 2, Square),
      Binary(156, "ATAN2", 1, Pair<F::kAtan2>, kFloats),
      Binary(160, "BITWISE_XOR", 1, Pair<F::kBitXor>, kIntegers),
      Binary(161, "RIGHT_SHIFT", 1, RightShift, kIntegers),
      Binary(163, "STABLEHLO_ADD", 1, Map<F::kAdd>, kPlain),
      Binary(165, "STABLEHLO_MULTIPLY", 1, Map<F::kMul>, kPlain),
      OpDef(106, "ADD_N", 1, AddN).Inputs(1, OpDef::kAny).Types(kPlain),

      Unary(101, "ABS", 5, Map<F::kAbs>, kNumbers),
      Unary(59, "NEG", 1, Map<F::kNeg>, kNumbers),
      Unary(158, "SIGN", 2, Map<F::kSign>, kPlain),
      Unary(92, "SQUARE", 1, Square, kNumbers),
      Unary(8, "FLOOR", 1, Map<F::kFloor>),
      Unary(104, "CEIL", 1, Map<F::kCeil>),
      Unary(116, "ROUND", 1, Map<F::kRoundEven>),
      Unary(75, "SQRT", 2, Map<F::kSqrt>),
      Unary(76, "RSQRT", 3, Curve<F::kRsqrt>),
      Unary(47, "EXP", 2, Curve<F::kExp>),
      Unary(73, "LOG", 2, Curve<F::kLog>),
      Unary(66, "SIN", 2, Map<F::kSin>),
      Unary(108, "COS", 2, Map<F::kCos>),

      Unary(19, "RELU", 3, Relu<Activation::kRelu>, kNumbers),
      Unary(20, "RELU_N1_TO_1", 1, Relu<Activation::kReluN1To1>),
      Unary(21, "RELU6", 3, Relu<Activation::kRelu6>),
      Unary(152, "RELU_0_TO_1", 1, Relu0To1),
      Unary(98, "LEAKY_RELU", 2, SlopedRelu)
          .With(75, {{"alpha", Field::kFloat, 0}}),
      Binary(54, "PRELU", 1, SlopedRelu, kReals),
      Unary(111, "ELU", 1, Elu),
      Unary(117, "HARD_SWISH", 1, HardSwish),
      Unary(150, "GELU", 3, Gelu).With(116, {{"approximate", Field::kBool, 0}}),
      Unary(14, "LOGISTIC", 3, Sigmoid<F::kLogistic>),
      Unary(28, "TANH", 3, Sigmoid<F::kTanh>),
  };
}

}  // namespace glinfer::ops
