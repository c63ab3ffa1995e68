// The host evaluator: the plain meaning of a graph, with no GPU. It folds
// constants, and is the reference that shaders are checked against.

#ifndef GLINFER_COMMON_EVALUATE_H_
#define GLINFER_COMMON_EVALUATE_H_

#include <memory>
#include <vector>

#include "common/graph.h"

namespace glinfer {

// The row-major elements of each node in `wanted`. `inputs` holds row-major
// data for graph.inputs, and may be empty if the wanted nodes are static.
std::vector<std::vector<double>> Evaluate(
    const Graph& graph, const std::vector<const void*>& inputs,
    const std::vector<NodeId>& wanted);

// `values` as a host array of `type`.
std::shared_ptr<const void> Encode(DType type,
                                   const std::vector<double>& values);

}  // namespace glinfer

#endif  // GLINFER_COMMON_EVALUATE_H_
