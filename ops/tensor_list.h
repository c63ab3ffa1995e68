// The converter writes "put an item into a list" as a CONCATENATION of a SLICE
// up to the item, the item, and a SLICE of the rest. In a loop, the shapes of
// those slices change with each turn, but together the three are one update.

#ifndef GLINFER_OPS_TENSOR_LIST_H_
#define GLINFER_OPS_TENSOR_LIST_H_

#include <vector>

#include "absl/status/statusor.h"
#include "ops/scope.h"

namespace glinfer::ops {

// Indices of nodes. Only the concatenation reads the results of the slices.
struct ListWrite {
  int head;
  int tail;
  int concatenation;
};

// The nodes that may be such a write, in the order of their concatenations.
std::vector<ListWrite> FindListWrites(const Subgraph& subgraph);

// Lowers all three as an update and returns true, if the place of the item is
// not known beforehand and the slices meet it. Otherwise it lowers nothing.
absl::StatusOr<bool> LowerListWrite(Scope& scope, const ListWrite& write);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_TENSOR_LIST_H_
