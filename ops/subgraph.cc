#include "ops/subgraph.h"

#include <iterator>

namespace glinfer::ops {
namespace {

struct TypeInfo {
  const char* name;
  int bits;
  int host_type;
};

// In the order of TensorType.
constexpr TypeInfo kTypes[] = {
    {"float32", 32, 1},   {"float16", 16, 10}, {"int32", 32, 2},
    {"uint8", 8, 3},      {"int64", 64, 4},    {"string", 0, 5},
    {"bool", 8, 6},       {"int16", 16, 7},    {"complex64", 64, 8},
    {"int8", 8, 9},       {"float64", 64, 11}, {"complex128", 128, 12},
    {"uint64", 64, 13},   {"resource", 0, 14}, {"variant", 0, 15},
    {"uint32", 32, 16},   {"uint16", 16, 17},  {"int4", 4, 18},
    {"bfloat16", 16, 19}, {"int2", 2, 20},     {"uint4", 4, 21},
    {"unknown", 0, 0},
};
static_assert(std::size(kTypes) == static_cast<int>(TensorType::kUnknown) + 1);

}  // namespace

TensorType TypeFromHost(int host_type) {
  for (size_t i = 0; i < std::size(kTypes); ++i) {
    if (kTypes[i].host_type == host_type) return static_cast<TensorType>(i);
  }
  return TensorType::kUnknown;
}

absl::string_view TypeName(TensorType type) {
  return kTypes[static_cast<int>(type)].name;
}

int TypeBits(TensorType type) { return kTypes[static_cast<int>(type)].bits; }

}  // namespace glinfer::ops
