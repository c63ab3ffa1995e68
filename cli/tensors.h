// Tensors in host memory, as the bytes that a model takes and gives.

#ifndef GLINFER_CLI_TENSORS_H_
#define GLINFER_CLI_TENSORS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/formats/npy.h"
#include "runtime/model.h"

namespace glinfer::cli {

// One for each input or output. An input that is fed in another way is empty.
using Buffers = std::vector<std::string>;

// Without its axes of size 1.
Shape Squeezed(Shape shape);

// Such as "float32[1, 8]".
std::string Describe(const TensorInfo& tensor);

// Quantizes real values if the tensor is, and cuts them to what it can hold.
std::string FromRealValues(absl::Span<const float> values,
                           const TensorInfo& tensor);

// Converts the values, and fails if one would be changed beyond rounding.
absl::StatusOr<std::string> ToBytes(const Array& array,
                                    const TensorInfo& tensor);

// Dequantized. A complex number gives its two parts.
std::vector<float> RealValues(const std::string& bytes,
                              const TensorInfo& tensor);

// Seeded values that are valid for any model: fractions from 0 to 1, any
// quantized number, and indices of 0 or 1.
Buffers RandomInputs(const Model& model);

Buffers AllocateOutputs(absl::Span<const TensorInfo> outputs);

// Empty buffers give null.
std::vector<const void*> Pointers(const Buffers& buffers);
std::vector<void*> MutablePointers(Buffers& buffers);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_TENSORS_H_
