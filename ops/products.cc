#include "ops/products.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace glinfer::ops {
namespace {

// How far the values of a tensor of bytes may lie on each side of zero.
struct Reach {
  int64_t below = 0;
  int64_t above = 0;

  int64_t most() const { return std::max(below, above); }
};

int LowestByte(const Tensor& tensor) {
  return tensor.type == TensorType::kUint8 ? 0 : -128;
}

Reach ReachOf(const Tensor& tensor) {
  std::vector<int32_t> zeros = tensor.quantization.zero_points;
  if (zeros.empty()) zeros = {0};
  Reach reach;
  for (const int64_t zero : zeros) {
    reach.below = std::max(reach.below, zero - LowestByte(tensor));
    reach.above = std::max(reach.above, LowestByte(tensor) + 255 - zero);
  }
  return reach;
}

// Whether no part of any sum can outgrow a float32, whatever values within `x`
// the rows of the constant `weights` meet.
bool RowsStayExact(const Tensor& weights, const Reach& x) {
  const int64_t length = Elements(weights.dims) / weights.dims[0];
  const std::vector<int32_t>& zeros = weights.quantization.zero_points;
  const int lowest = LowestByte(weights);
  for (int64_t row = 0; row < weights.dims[0]; ++row) {
    const int64_t zero = zeros.empty() ? 0 : zeros[row % zeros.size()];
    int64_t total = 0;
    int64_t sizes = 0;
    for (const uint8_t byte : weights.data->subspan(row * length, length)) {
      const int64_t weight = ((byte - lowest) & 255) + lowest - zero;
      total += weight;
      sizes += std::abs(weight);
    }
    const double positive = static_cast<double>(sizes + total) / 2;
    const double negative = static_cast<double>(sizes - total) / 2;
    const auto above = static_cast<double>(x.above);
    const auto below = static_cast<double>(x.below);
    if (std::max(positive * above + negative * below,
                 positive * below + negative * above) > kLargestExactFloat) {
      return false;
    }
  }
  return true;
}

bool NeedsIntegers(const Factor& x, const Factor& weights, int64_t terms) {
  if (x.bytes == nullptr || weights.bytes == nullptr) return false;
  const Tensor& tensor = *weights.bytes;
  const Reach reach = ReachOf(*x.bytes);
  const bool is_packed = TypeBits(tensor.type) < 8;
  const int64_t largest =
      is_packed ? 1 << TypeBits(tensor.type) : ReachOf(tensor).most();
  if (static_cast<double>(terms) * static_cast<double>(reach.most()) *
          static_cast<double>(largest) <=
      kLargestExactFloat) {
    return false;
  }
  const bool is_readable = tensor.data && !tensor.sparsity && !is_packed;
  return !(is_readable && weights.sums_rows && RowsStayExact(tensor, reach));
}

}  // namespace

Value SumProducts(const Factor& x, Value a, const Factor& weights, Value b,
                  int count) {
  if (!a || !b) return {};
  Builder& g = a.builder();
  const Shape shape = b.shape();
  const int64_t terms = Elements({shape.end() - count, shape.end()});
  if (Elements(shape) > 0 && NeedsIntegers(x, weights, terms)) {
    a = g.Cast(a, DType::kInt32);
    b = g.Cast(b, DType::kInt32);
  }
  return g.Contract(a, b, count);
}

}  // namespace glinfer::ops
