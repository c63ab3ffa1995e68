// On 16-bit tensors the CPU kernels interpolate in coarse tables, which puts
// them up to thousands of steps from the true function. Models are validated
// against those kernels, so we draw the same curves.

#ifndef GLINFER_OPS_INT16_CURVES_H_
#define GLINFER_OPS_INT16_CURVES_H_

#include "absl/functional/function_ref.h"
#include "ops/context.h"

namespace glinfer::ops {

using Formula = absl::FunctionRef<Value(Value)>;

// Whether the first input and output of `op` are both quantized int16.
bool MapsInt16ToInt16(const OpContext& op);

// Writes formula(input), as a line through 513 knots for int16.
absl::Status OutCurve(OpContext& op, Formula formula);

// These give the real result for the int16 input of `op`.
Value Int16Sigmoid(OpContext& op, Function tanh_or_logistic);
Value Int16Softmax(OpContext& op, float beta);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_INT16_CURVES_H_
