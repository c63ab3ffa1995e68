// How a TFLite tensor is held in the graph. Most types have their own DType. An
// int64 is an int32 that is known or checked to fit, and a complex64 is a
// float32 with an extra last axis of two.

#ifndef GLINFER_OPS_TENSOR_VALUES_H_
#define GLINFER_OPS_TENSOR_VALUES_H_

#include "absl/status/statusor.h"
#include "common/builder.h"
#include "ops/subgraph.h"

namespace glinfer::ops {

inline constexpr char kPast32Bits[] = "an int64 value does not fit in 32 bits";

// The type that holds `tensor`. Also checks `dims` against the limits.
absl::StatusOr<DType> ValueType(const Tensor& tensor, const Shape& dims);

// The shape of `tensor`, given the value that holds it.
Shape DimsOf(const Tensor& tensor, Value x);

// The constant, borrowed unless it is sparse, packed or 64 bits wide. A
// quantized int64 is a bias, and becomes a float32 because it need not fit.
Value LoadConstant(Builder& g, const Tensor& tensor, DType type);

// Between the value that holds a tensor and the one with the tensor's bytes.
Value FromBorder(Builder& g, const Tensor& tensor, Value bytes);
Value ToBorder(Builder& g, const Tensor& tensor, Value x);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_TENSOR_VALUES_H_
