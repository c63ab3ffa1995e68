// Rewrites a graph into the form that the rest of the compiler expects.

#ifndef GLINFER_COMPILER_PASSES_SIMPLIFY_H_
#define GLINFER_COMPILER_PASSES_SIMPLIFY_H_

#include "common/compile_options.h"
#include "common/device_info.h"
#include "common/graph.h"

namespace glinfer::compiler {

// In the result:
// - static values are folded, except where that would widen or spread a large
//   constant; equal nodes are merged, and unused ones are gone;
// - a long fold with few results is two folds, so that it can fill the GPU;
// - each concatenation has two operands;
// - the checks follow the outputs, as more outputs;
// - each output, and each operand of a concatenation, is a view of its own.
//   An output whose rows share texels is flat, unless single stores suit it.
Graph Simplify(const Graph& graph, const DeviceInfo& device,
               const CompileOptions& options);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_SIMPLIFY_H_
