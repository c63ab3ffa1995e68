// Cuts the weights and activations that are too large for one binding.

#ifndef GLINFER_COMPILER_PASSES_CUT_H_
#define GLINFER_COMPILER_PASSES_CUT_H_

#include <optional>

#include "common/device_info.h"
#include "common/graph.h"

namespace glinfer::compiler {

// An equal graph, in which each stage that writes or reads such a tensor is
// halved until all that it binds fits. A large activation then exists only in
// pieces, and a stage reads just the rows of a large weight that it needs.
// Inputs and outputs stay whole.
//
// `graph` must be simplified, and the result needs that again. There is none if
// nothing is too large.
std::optional<Graph> CutLargeTensors(const Graph& graph,
                                     const DeviceInfo& device);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_CUT_H_
