// Chooses which values are the roots of stages. All others are computed where
// they are used, in registers.

#ifndef GLINFER_COMPILER_PASSES_FUSE_H_
#define GLINFER_COMPILER_PASSES_FUSE_H_

#include <vector>

#include "common/device_info.h"
#include "common/graph.h"

namespace glinfer::compiler {

struct Fusion {
  std::vector<bool> is_root;
  // Large constants that several stages read, which are then stored once.
  std::vector<bool> is_shared;
  std::vector<std::vector<NodeId>> users;  // Once for each use.
};

// `graph` is simplified. Between a root and the roots below it lies at most one
// long Reduce, each element of which is needed once. Every Sort is a root.
Fusion Fuse(const Graph& graph, const DeviceInfo& device);

// Whether a node is a Reduce that needs a loop.
bool IsLongReduce(const Graph& graph, const Node& node);

// Whether four neighbours along the last axis of `shape`, from a multiple of
// four, are four such neighbours in `position` too.
bool KeepsTexels(const Index& position, const Shape& shape);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_FUSE_H_
