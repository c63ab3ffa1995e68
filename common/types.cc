#include "common/types.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/base/casts.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace glinfer {
namespace {

struct TypeInfo {
  const char* name;
  int bits;
  double lowest;
  double highest;
};

const TypeInfo& Info(DType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr TypeInfo kTypes[] = {
      {"float32", 32, -kInfinity, kInfinity},
      {"float16", 16, -kInfinity, kInfinity},
      {"int32", 32, INT32_MIN, INT32_MAX},
      {"int16", 16, INT16_MIN, INT16_MAX},
      {"int8", 8, INT8_MIN, INT8_MAX},
      {"uint8", 8, 0, UINT8_MAX},
      {"int4", 4, -8, 7},
      {"bool", 8, 0, 1},
  };
  return kTypes[static_cast<int>(type)];
}

template <typename T>
T Load(const void* data, int64_t i) {
  T value;
  std::memcpy(&value, static_cast<const char*>(data) + i * sizeof(T),
              sizeof(T));
  return value;
}

template <typename T>
void Store(T value, int64_t i, void* data) {
  std::memcpy(static_cast<char*>(data) + i * sizeof(T), &value, sizeof(T));
}

}  // namespace

const char* Name(DType type) { return Info(type).name; }
int HostBytes(DType type) { return CeilDiv(Info(type).bits, 8); }
int64_t HostBytes(DType type, int64_t elements) {
  return CeilDiv<int64_t>(elements * Info(type).bits, 8);
}
int DeviceBits(DType type) { return Info(type).bits; }
bool IsFloat(DType type) { return std::isinf(Info(type).highest); }
double Lowest(DType type) { return Info(type).lowest; }
double Highest(DType type) { return Info(type).highest; }

double Convert(double value, DType type) {
  if (type == DType::kFloat32) return static_cast<float>(value);
  if (type == DType::kFloat16) {
    return HalfToFloat(FloatToHalf(static_cast<float>(value)));
  }
  if (type == DType::kBool) return value != 0 ? 1 : 0;
  if (!std::isfinite(value)) return 0;
  const double period = Highest(type) - Lowest(type) + 1;
  const double whole = std::trunc(value);
  return whole - period * std::floor((whole - Lowest(type)) / period);
}

double LoadElement(const void* data, DType type, int64_t i) {
  switch (type) {
    case DType::kFloat32:
      return Load<float>(data, i);
    case DType::kFloat16:
      return HalfToFloat(Load<uint16_t>(data, i));
    case DType::kInt32:
      return Load<int32_t>(data, i);
    case DType::kInt16:
      return Load<int16_t>(data, i);
    case DType::kInt8:
      return Load<int8_t>(data, i);
    case DType::kInt4:
      return ((Load<uint8_t>(data, i / 2) >> (i % 2 * 4) & 15) ^ 8) - 8;
    case DType::kUint8:
      return Load<uint8_t>(data, i);
    case DType::kBool:
      return Load<uint8_t>(data, i) != 0 ? 1 : 0;
  }
  return 0;
}

void StoreElement(double value, DType type, int64_t i, void* data) {
  if (type == DType::kFloat32) return Store(static_cast<float>(value), i, data);
  if (type == DType::kFloat16) {
    return Store(FloatToHalf(static_cast<float>(value)), i, data);
  }
  const auto whole = static_cast<int32_t>(Convert(value, type));
  if (type == DType::kInt32) return Store(whole, i, data);
  if (type == DType::kInt16) return Store(static_cast<int16_t>(whole), i, data);
  if (type != DType::kInt4) return Store(static_cast<uint8_t>(whole), i, data);
  const int shift = static_cast<int>(i % 2 * 4);
  const int other = Load<uint8_t>(data, i / 2) & (0xf0 >> shift);
  Store(static_cast<uint8_t>(other | (whole & 15) << shift), i / 2, data);
}

uint16_t FloatToHalf(float value) {
  const auto bits = absl::bit_cast<uint32_t>(value);
  const uint32_t sign = (bits >> 16) & 0x8000;
  const uint32_t size = bits & 0x7fffffff;
  uint32_t half = 0;
  if (size > 0x7f800000) {
    half = 0x7e00;
  } else if (size >= 0x38800000) {
    // A normal number: rebias the exponent, and round ties to even.
    half = std::min<uint32_t>(
        (size - 0x38000000 + 0xfff + ((size >> 13) & 1)) >> 13, 0x7c00);
  } else {
    // Floats just above 0.5 are 2^-24 apart, as subnormal halves are.
    half = absl::bit_cast<uint32_t>(std::fabs(value) + 0.5F) - 0x3f000000;
  }
  return static_cast<uint16_t>(sign | half);
}

float HalfToFloat(uint16_t bits) {
  const uint32_t size = bits & 0x7fffU;
  float value = static_cast<float>(size) * 0x1p-24F;
  if (size >= 0x400) {
    const uint32_t bias = size >= 0x7c00 ? 0x70000000 : 0x38000000;
    value = absl::bit_cast<float>((size << 13) + bias);
  }
  return (bits & 0x8000) != 0 ? -value : value;
}

int64_t Elements(const Shape& shape) {
  int64_t count = 1;
  for (const int size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) count = INT64_MAX;
  }
  return count;
}

std::string ToString(const Shape& shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
}

}  // namespace glinfer
