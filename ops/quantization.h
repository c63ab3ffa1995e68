// Between stored integers and the real numbers that they stand for. Quantized
// ops compute in float32, and round once for each tensor that the model has.

#ifndef GLINFER_OPS_QUANTIZATION_H_
#define GLINFER_OPS_QUANTIZATION_H_

#include "common/builder.h"
#include "ops/subgraph.h"

namespace glinfer::ops {

// Whether `tensor` holds integers of up to 16 bits that have a scale.
bool IsQuantized(const Tensor& tensor);

bool SameQuantization(const Tensor& a, const Tensor& b);

// The stored number that stands for zero.
int ZeroPoint(const Tensor& tensor);

// The scales and the zero points as float32, shaped to broadcast to `dims`.
Value Scales(Builder& g, const Tensor& tensor, const Shape& dims);
Value ZeroPoints(Builder& g, const Tensor& tensor, const Shape& dims);

// Neither takes blockwise tensors, whose scales are other tensors.
Value Dequantize(Builder& g, const Tensor& tensor, Value stored);
// Rounds half away from zero, and saturates at the limits of `type`.
Value Quantize(Builder& g, const Tensor& tensor, DType type, Value real,
               Function round = Function::kRoundAway);

// A deep quantized network turns one different rounding into a different result
// everywhere. So the commonest ops round exactly as XNNPACK, the CPU's
// default, does. Both give whole steps of `result` from its zero point, which
// are not yet saturated.

// A sum of products, of which one unit is worth `scale`.
Value StepsOfSum(Builder& g, const Tensor& result, Value sum, Value scale);

// a + sign * b for 8-bit tensors. Empty if their scales are too far apart.
Value StepsOfAddition(Builder& g, const Tensor& result, const Tensor& a,
                      Value stored_a, const Tensor& b, Value stored_b,
                      int sign);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_QUANTIZATION_H_
