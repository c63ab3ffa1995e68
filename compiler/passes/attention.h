// Finds attention by its structure, and rewrites it to run in one pass.

#ifndef GLINFER_COMPILER_PASSES_ATTENTION_H_
#define GLINFER_COMPILER_PASSES_ATTENTION_H_

#include "common/device_info.h"
#include "common/graph.h"

namespace glinfer::compiler {

// In the result:
// - a softmax and the product that sums over its axis are one Reduce, which
//   keeps a running maximum and so needs only a chunk of the scores at a time;
// - a mask that is added to the scores selects between them and itself, so that
//   a score which it removes need not be computed;
// - keys that many queries read are stored transposed, for whole fetches.
Graph FuseAttention(const Graph& graph, const DeviceInfo& device);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_ATTENTION_H_
