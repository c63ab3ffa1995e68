#include "ops/quantization.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"

namespace glinfer::ops {
namespace {

// The greatest float32 that fits an int32.
constexpr double kHighestInt32 = 2147483520;

// A scalar if `values` are all equal; otherwise they run along `axis`.
Value AlongAxis(Builder& g, const std::vector<double>& values, int axis,
                const Shape& dims) {
  if (values.empty()) {
    return g.Fail(absl::InvalidArgumentError("an integer tensor has no scale"));
  }
  if (absl::c_all_of(values, [&](double v) { return v == values[0]; })) {
    return g.Scalar(DType::kFloat32, values[0]);
  }
  const int rank = static_cast<int>(dims.size());
  if (rank == 1) axis = 0;  // Converters give a bias the axis of its filter.
  if (axis < 0 || axis >= rank ||
      dims[axis] != static_cast<int>(values.size())) {
    return g.Fail(absl::InvalidArgumentError(
        absl::StrCat(values.size(), " scales or zero points do not fit axis ",
                     axis, " of ", ToString(dims))));
  }
  Shape shape(rank - axis, 1);
  shape[0] = dims[axis];
  return g.Constant(DType::kFloat32, shape, values);
}

}  // namespace

bool IsQuantized(const Tensor& tensor) {
  const Quantization& q = tensor.quantization;
  const bool narrow = TypeBits(tensor.type) <= 16 &&
                      tensor.type != TensorType::kFloat16 &&
                      tensor.type != TensorType::kBool;
  return narrow && q.present() && (q.scales.size() != 1 || q.scales[0] != 0);
}

bool SameQuantization(const Tensor& a, const Tensor& b) {
  return a.type == b.type && a.quantization.scales == b.quantization.scales &&
         a.quantization.zero_points == b.quantization.zero_points;
}

int ZeroPoint(const Tensor& tensor) {
  const std::vector<int32_t>& zeros = tensor.quantization.zero_points;
  return IsQuantized(tensor) && !zeros.empty() ? zeros[0] : 0;
}

Value Scales(Builder& g, const Tensor& tensor, const Shape& dims) {
  const Quantization& q = tensor.quantization;
  return AlongAxis(g, {q.scales.begin(), q.scales.end()}, q.axis, dims);
}

Value ZeroPoints(Builder& g, const Tensor& tensor, const Shape& dims) {
  const Quantization& q = tensor.quantization;
  if (q.zero_points.empty()) return g.Scalar(DType::kFloat32, 0);
  return AlongAxis(g, {q.zero_points.begin(), q.zero_points.end()}, q.axis,
                   dims);
}

Value Dequantize(Builder& g, const Tensor& tensor, Value stored) {
  const Shape dims = stored.shape();
  return (g.Cast(stored, DType::kFloat32) - ZeroPoints(g, tensor, dims)) *
         Scales(g, tensor, dims);
}

Value Quantize(Builder& g, const Tensor& tensor, DType type, Value real,
               Function round) {
  std::vector<double> inverses;
  for (const double scale : tensor.quantization.scales) {
    if (!std::isfinite(scale) || scale <= 0) {
      return g.Fail(absl::InvalidArgumentError(
          absl::StrCat("a result cannot have the scale ", scale)));
    }
    inverses.push_back(1 / scale);
  }
  const Shape dims = real.shape();
  const Value steps =
      real * AlongAxis(g, inverses, tensor.quantization.axis, dims);
  const Value stored = Apply(round, {steps}) + ZeroPoints(g, tensor, dims);
  return g.Cast(
      Clamp(stored, Lowest(type), std::min(Highest(type), kHighestInt32)),
      type);
}

Value StepsOfSum(Builder& g, const Tensor& result, Value sum, Value scale) {
  return Apply(Function::kRoundEven,
               {sum * (scale / Scales(g, result, sum.shape()))});
}

Value StepsOfAddition(Builder& g, const Tensor& result, const Tensor& a,
                      Value stored_a, const Tensor& b, Value stored_b,
                      int sign) {
  for (const Tensor* tensor : {&result, &a, &b}) {
    if (!IsQuantized(*tensor) || TypeBits(tensor->type) != 8 ||
        tensor->quantization.scales.size() != 1) {
      return {};
    }
  }
  const float gain_a = a.quantization.scales[0] / result.quantization.scales[0];
  const float gain_b = b.quantization.scales[0] / result.quantization.scales[0];
  const auto usable = [](float gain) {
    return gain >= 0x1p-10 && gain < 0x1p8;
  };
  if (!usable(gain_a) || !usable(gain_b)) return {};
  const int shift = 20 - std::ilogb(std::max(gain_a, gain_b));
  const auto term = [&](const Tensor& tensor, Value stored, double gain) {
    return (g.Cast(stored, DType::kInt32) - ZeroPoint(tensor)) *
           std::nearbyint(std::ldexp(gain, shift));
  };
  const Value sum =
      term(a, stored_a, gain_a) + term(b, stored_b, 1.0 * sign * gain_b);
  return g.Cast(
      Apply(Function::kShiftRight, {sum + std::ldexp(0.5, shift), 1.0 * shift}),
      DType::kFloat32);
}

}  // namespace glinfer::ops
