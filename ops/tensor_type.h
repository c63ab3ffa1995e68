// The types of a TFLite tensor's elements.

#ifndef GLINFER_OPS_TENSOR_TYPE_H_
#define GLINFER_OPS_TENSOR_TYPE_H_

#include <cstdint>

#include "absl/strings/string_view.h"

namespace glinfer::ops {

// Numbered as in the file format.
enum class TensorType : uint8_t {
  kFloat32,
  kFloat16,
  kInt32,
  kUint8,
  kInt64,
  kString,
  kBool,
  kInt16,
  kComplex64,
  kInt8,
  kFloat64,
  kComplex128,
  kUint64,
  kResource,
  kVariant,
  kUint32,
  kUint16,
  kInt4,
  kBfloat16,
  kInt2,
  kUint4,
  kUnknown,
};

// Translates the number of a TfLiteType, which the C API orders differently.
TensorType TypeFromHost(int host_type);

// "float32", "int8", ...
absl::string_view TypeName(TensorType type);

// The bits of one element; 0 for types that have no fixed size.
int TypeBits(TensorType type);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_TENSOR_TYPE_H_
