#include "ops/int16_curves.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/quantization.h"

namespace glinfer::ops {
namespace {

constexpr DType kFloat = DType::kFloat32;
constexpr DType kInt = DType::kInt32;
constexpr int kSegments = 512;
constexpr int kSegmentBits = 7;  // A segment is 65536 / 512 inputs wide.

Value Round(Value x) { return Apply(Function::kRoundAway, {x}); }

// The knots of `formula` over [low, high], in steps of `scale`. Each is moved
// by half of the error that its segment would have in the middle.
Value Knots(Builder& g, Formula formula, float low, float high, float scale) {
  const Shape halves = {2 * kSegments + 1};
  const Value index = g.Cast(g.Iota(halves, Axes(halves)[0]), kFloat);
  const Value x = index * ((high - low) / (2 * kSegments)) + low;
  const double gain = 65536 / (65535 * scale);
  std::vector<double> y =
      g.StaticValue(formula(x) * gain).value_or(std::vector<double>(halves[0]));
  const auto saturated = [](double v) {
    return std::isnan(v) ? 0 : std::clamp(v, -32768.0, 32767.0);
  };
  for (double& v : y) v = std::isfinite(v) ? v : saturated(v);
  std::vector<double> knots;
  for (size_t i = 0; i + 2 < y.size(); i += 2) {
    const double middle = std::round((std::round(y[i]) + y[i + 2]) / 2);
    const double error = middle - std::round(y[i + 1]);
    knots.push_back(saturated(std::round(y[i]) - std::round(error / 2)));
  }
  knots.push_back(saturated(std::round(y.back())));
  return g.Constant(kInt, {kSegments + 1}, knots);
}

// The line through `knots` at the int32 `q`, which is saturated to 16 bits.
Value Interpolate(Builder& g, Value knots, Value q) {
  const Shape shape = q.shape();
  const Value place = Clamp(q, -32768, 32767) + 32768;
  const Value segment = Apply(Function::kShiftRight, {place, kSegmentBits});
  const Value within = Apply(Function::kBitAnd, {place, 127});
  const auto knot = [&](int next) {
    return g.Gather(knots, shape, {segment},
                    {Builder::Lookup(shape, 0) + next});
  };
  return knot(0) + Apply(Function::kShiftRight,
                         {(knot(1) - knot(0)) * within + 64, kSegmentBits});
}

float ScaleOf(const Tensor& tensor) { return tensor.quantization.scales[0]; }

}  // namespace

bool MapsInt16ToInt16(const OpContext& op) {
  const auto symmetric_int16 = [](const Tensor& tensor) {
    return tensor.type == TensorType::kInt16 && IsQuantized(tensor) &&
           tensor.quantization.scales.size() == 1 && ZeroPoint(tensor) == 0;
  };
  return symmetric_int16(op.input(0)) && symmetric_int16(op.output());
}

absl::Status OutCurve(OpContext& op, Formula formula) {
  if (!MapsInt16ToInt16(op)) return op.Out(formula(op.In(0)));
  const float scale = ScaleOf(op.input(0));
  const Value knots =
      Knots(op.g, formula, -32768 * scale, 32767 * scale, ScaleOf(op.output()));
  return op.OutStored(
      op.g.Cast(Interpolate(op.g, knots, op.Indices(0)), DType::kInt16));
}

// The input is rounded to steps of 1 / (3 * 4096), by a factor of 15 bits, and
// the curve is a line through knots that are moved like those above.
Value Int16Sigmoid(OpContext& op, Function tanh_or_logistic) {
  constexpr double kSteps = 3 * 4096;
  int exponent = 0;
  const double mantissa = std::frexp(ScaleOf(op.input(0)) * kSteps, &exponent);
  const int shift = std::clamp(15 - exponent, 0, 30);
  const Value product = op.Indices(0) * std::floor(mantissa * 0x1p15);
  const Value steps =
      Apply(Function::kShiftRight,
            {product + std::floor(std::ldexp(0.5, shift)), 1.0 * shift});
  const double width = tanh_or_logistic == Function::kTanh ? 256 : 512;
  const Value place = op.g.Cast(steps, kFloat) * (1 / width);
  const Value segment = Apply(Function::kFloor, {place});
  const auto at = [&](double along) {
    return Apply(tanh_or_logistic, {(segment + along) * (width / kSteps)});
  };
  const Value sag = at(0.5) - (at(0) + at(1)) * 0.5;
  return at(0) + (at(1) - at(0)) * (place - segment) + sag * 0.5;
}

// One table holds exp over [-10, 0]. Another holds the reciprocal over [1, 2],
// for the sum's mantissa. Both count in steps of 2^-15.
Value Int16Softmax(OpContext& op, float beta) {
  constexpr float kStep = 2.0F / 65535;
  Builder& g = op.g;
  const Value exps = Knots(
      g, [](Value x) { return Apply(Function::kExp, {x}); }, -10, 0, kStep);
  const Value reciprocals = Knots(
      g, [](Value x) { return 1 / x; }, 1, 2, kStep);

  const Value x = g.Cast(op.Stored(0), kFloat);
  const Value shifted = x - g.Reduce(Function::kMax, x, {-1}, true);
  const Value steps = shifted * (ScaleOf(op.input(0)) * beta * 6553.5);
  const Value e = Interpolate(
      g, exps, g.Cast(Round(Clamp(steps, -65535, 0)), kInt) + 32767);
  const Value sum = g.Reduce(Function::kAdd, g.Cast(e, kFloat), {-1}, true);
  const Value power = g.Bitcast(
      Apply(Function::kBitAnd, {g.Bitcast(sum, kInt), 0x7f800000}), kFloat);
  const Value reciprocal = Interpolate(
      g, reciprocals, g.Cast(Round((sum / power - 1.5) * 65536), kInt));
  return g.Cast(e, kFloat) * g.Cast(reciprocal, kFloat) / power * 0x1p-15;
}

}  // namespace glinfer::ops
