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
Value Quantize(Builder& g, const Tensor& tensor, DType type, Value real);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_QUANTIZATION_H_
