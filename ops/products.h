// Sums of products, for convolutions and matrix products.

#ifndef GLINFER_OPS_PRODUCTS_H_
#define GLINFER_OPS_PRODUCTS_H_

#include <cstdint>

#include "common/builder.h"
#include "ops/subgraph.h"

namespace glinfer::ops {

// A float32 holds every whole number up to this size.
inline constexpr int64_t kLargestExactFloat = int64_t{1} << 24;

// One side of a sum of products. Its real value is values * scale, where the
// scale is a scalar or a vector over the channels, and can follow the sum.
struct Factor {
  Value values;
  Value scale;
  // The tensor, if `values` are its 8-bit integers less their zero points.
  const Tensor* bytes = nullptr;
  // Whether each sum takes its terms from one index of the tensor's first axis.
  bool sums_rows = false;
};

// Sums a * b over the last `count` axes, where `a` is a view of the values of
// `x`, and `b` of those of `weights`. Products of bytes are summed exactly: in
// float32, which is faster, if no sum can outgrow it, and otherwise in int32.
Value SumProducts(const Factor& x, Value a, const Factor& weights, Value b,
                  int count);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_PRODUCTS_H_
