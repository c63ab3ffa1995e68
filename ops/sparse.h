// Expands sparse constants.

#ifndef GLINFER_OPS_SPARSE_H_
#define GLINFER_OPS_SPARSE_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "ops/subgraph.h"

namespace glinfer::ops {

// The row-major bytes of the tensor whose stored `values` have `element_size`
// bytes each. Every entry of `sparsity` is checked; `dims` must be positive.
absl::StatusOr<std::vector<uint8_t>> Densify(const Sparsity& sparsity,
                                             const std::vector<int>& dims,
                                             Bytes values, int element_size);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_SPARSE_H_
