// Element types, shapes and the integer helpers that go with them.

#ifndef GLINFER_COMMON_TYPES_H_
#define GLINFER_COMMON_TYPES_H_

#include <cstdint>
#include <string>
#include <vector>

namespace glinfer {

enum class DType : uint8_t {
  kFloat32,
  kFloat16,
  kInt32,
  kInt16,
  kInt8,
  kUint8,
  kInt4,  // Constants only. Two share a byte, the first in its low bits.
  kBool,  // A byte each, 0 or 1.
};

// "float32", "int8" and so on.
const char* Name(DType type);
int HostBytes(DType type);
// Of an array, in which int4 is packed.
int64_t HostBytes(DType type, int64_t elements);
int DeviceBits(DType type);
bool IsFloat(DType type);

// The least and the greatest value of a type; infinite for floats.
double Lowest(DType type);
double Highest(DType type);

// The value of `type` that `value` becomes: rounded for floats, truncated and
// wrapped for integers, and tested against zero for bool.
double Convert(double value, DType type);

// Element `i` of a host array, which need not be aligned. A double holds every
// value of every type exactly.
double LoadElement(const void* data, DType type, int64_t i);
void StoreElement(double value, DType type, int64_t i, void* data);

// IEEE binary16, rounded to the nearest.
uint16_t FloatToHalf(float value);
float HalfToFloat(uint16_t bits);

// Sizes, outermost first. A scalar has none.
using Shape = std::vector<int>;

// Saturates at the greatest int64_t.
int64_t Elements(const Shape& shape);
// The size of the innermost axis; 1 for a scalar.
inline int Channels(const Shape& shape) {
  return shape.empty() ? 1 : shape.back();
}
// "[1, 224, 224, 3]".
std::string ToString(const Shape& shape);

// `b` is positive in all three.
template <typename T>
constexpr T FloorDiv(T a, T b) {
  return a / b - (a % b < 0 ? 1 : 0);
}
template <typename T>
constexpr T CeilDiv(T a, T b) {
  return a / b + (a % b > 0 ? 1 : 0);
}
template <typename T>
constexpr T RoundUp(T a, T b) {
  return CeilDiv(a, b) * b;
}

}  // namespace glinfer

#endif  // GLINFER_COMMON_TYPES_H_
