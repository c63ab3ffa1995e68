#include "ops/sparse.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>

#include "absl/strings/str_cat.h"
#include "common/types.h"
#include "ops/limits.h"

namespace glinfer::ops {
namespace {

// What one level of the tree walks in the dense tensor.
struct Axis {
  int size;
  int64_t stride;
};

// The tensor's axes, counted in blocks, and then the axes within a block.
std::optional<std::vector<Axis>> BlockedAxes(const Sparsity& sparsity,
                                             const std::vector<int>& dims) {
  const std::vector<int32_t>& order = sparsity.traversal_order;
  const size_t rank = dims.size();
  if (sparsity.block_map.size() > rank) return std::nullopt;
  std::vector<int32_t> all(rank + sparsity.block_map.size());
  std::iota(all.begin(), all.end(), 0);
  if (sparsity.levels.size() != all.size() ||
      !std::is_permutation(order.begin(), order.end(), all.begin(),
                           all.end())) {
    return std::nullopt;
  }
  std::vector<Axis> axes(rank);
  int64_t stride = 1;
  for (size_t i = rank; i-- > 0; stride *= dims[i]) axes[i] = {dims[i], stride};
  for (const size_t cut : sparsity.block_map) {
    const auto level = std::find(order.begin(), order.end(), axes.size());
    const int block = sparsity.levels[level - order.begin()].size;
    if (cut >= rank || block <= 0 || axes[cut].size % block != 0) {
      return std::nullopt;
    }
    axes.push_back({block, axes[cut].stride});
    axes[cut] = {axes[cut].size / block, axes[cut].stride * block};
  }
  return axes;
}

struct Walk {
  // Copies all below entry `parent` of the level above, which starts at dense
  // position `at`. Returns false on a bad entry.
  bool Copy(size_t depth, size_t parent, int64_t at) {
    if (depth == axes.size()) {
      if (parent >= values.size() / element_size) return false;
      std::memcpy(&dense[at * element_size], &values[parent * element_size],
                  element_size);
      return true;
    }
    const Sparsity::Level& level = sparsity.levels[depth];
    const auto [size, stride] = axes[sparsity.traversal_order[depth]];
    if (level.dense) {
      for (int i = 0; i < size; ++i) {
        if (!Copy(depth + 1, parent * size + i, at + i * stride)) return false;
      }
      return level.size == size;
    }
    if (parent + 1 >= level.segments.size()) return false;
    const size_t first = level.segments[parent];
    const size_t last = level.segments[parent + 1];
    if (first > last || last > level.indices.size() ||
        last - first > static_cast<size_t>(size)) {
      return false;
    }
    for (size_t child = first; child < last; ++child) {
      const int i = level.indices[child];
      if (i < 0 || i >= size || !Copy(depth + 1, child, at + i * stride)) {
        return false;
      }
    }
    return true;
  }

  const Sparsity& sparsity;
  std::vector<Axis> axes;
  Bytes values;
  int element_size;
  std::vector<uint8_t> dense;
};

}  // namespace

absl::StatusOr<std::vector<uint8_t>> Densify(const Sparsity& sparsity,
                                             const std::vector<int>& dims,
                                             Bytes values, int element_size) {
  if (Elements(dims) > kMaxSparseElements) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "a sparse tensor of shape ", ToString(dims), " is past the limit of ",
        kMaxSparseElements, " elements"));
  }
  if (const auto axes = BlockedAxes(sparsity, dims)) {
    Walk walk = {sparsity, *axes, values, element_size,
                 std::vector<uint8_t>(Elements(dims) * element_size)};
    if (walk.Copy(0, 0, 0)) return std::move(walk.dense);
  }
  return absl::InvalidArgumentError(
      "a sparse tensor's indices do not fit its shape or its values");
}

}  // namespace glinfer::ops
