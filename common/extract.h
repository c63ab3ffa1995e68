// Copies a part of a graph into a graph of its own.

#ifndef GLINFER_COMMON_EXTRACT_H_
#define GLINFER_COMMON_EXTRACT_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "common/graph.h"

namespace glinfer {

struct Extracted {
  Graph graph;
  std::vector<NodeId> sources;  // The original node of each of its inputs.
};

// The nodes that `outputs` need, with their updates. The inputs are `inputs`,
// and then each other node on the way that is an input or that `is_source`.
Extracted Extract(const Graph& graph, const std::vector<NodeId>& inputs,
                  const std::vector<NodeId>& outputs,
                  absl::FunctionRef<bool(NodeId)> is_source);
Extracted Extract(const Graph& graph, const std::vector<NodeId>& outputs);

}  // namespace glinfer

#endif  // GLINFER_COMMON_EXTRACT_H_
