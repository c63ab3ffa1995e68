#include "ops/subgraph.h"

#include <iterator>
#include <set>
#include <utility>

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

std::vector<int> DropIgnoredInputs(Subgraph& subgraph) {
  constexpr int kReshape = 22;
  std::vector<bool> written(subgraph.tensors.size());
  std::set<int> dropped;
  for (Node& node : subgraph.nodes) {
    if (node.code == kReshape && node.inputs.size() == 2) {
      int& shape = node.inputs[1];
      if (shape >= 0 && !written[shape] &&
          subgraph.tensors[shape].dims.size() != 1) {
        dropped.insert(std::exchange(shape, -1));
      }
    }
    for (const int i : node.outputs) {
      if (i >= 0) written[i] = true;
    }
  }
  for (const Node& node : subgraph.nodes) {
    for (const int i : node.inputs) dropped.erase(i);
  }
  return {dropped.begin(), dropped.end()};
}

}  // namespace glinfer::ops
