// Chooses how each tensor lies in memory, and packs constants to match.

#ifndef GLINFER_COMPILER_PASSES_LAYOUT_H_
#define GLINFER_COMPILER_PASSES_LAYOUT_H_

#include "common/device_info.h"
#include "common/kernel.h"
#include "compiler/passes/stages.h"

namespace glinfer::compiler {

// An input or output: row-major, with no padding.
Tensor LayOutPort(const Graph& graph, NodeId id, Tensor::Role role, int port,
                  const Storage& storage);

// Row-major, with each row in whole texels.
Tensor LayOutActivation(const Graph& graph, NodeId id, DType element,
                        Memory memory, const DeviceInfo& device);

// Transposed so that `read`, in a stage whose root has `rank` axes, fetches
// whole texels, and neighbouring threads fetch neighbouring ones.
Tensor LayOutConstant(const Graph& graph, const Read& read, int rank,
                      DType element);

// Writes `constant` in the layout of `tensor`, to tensor.bytes() at `target`.
void PackConstant(const Tensor& tensor, const Node& constant, char* target);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_LAYOUT_H_
