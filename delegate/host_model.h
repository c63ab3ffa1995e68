// The subgraphs that an interpreter's nodes call.
//
// An interpreter shows the nodes of any subgraph, but not which tensors are its
// inputs and outputs. The model's file has all of it, and each constant tensor
// leads to that file.

#ifndef GLINFER_DELEGATE_HOST_MODEL_H_
#define GLINFER_DELEGATE_HOST_MODEL_H_

#include <vector>

#include "absl/types/span.h"
#include "delegate/host_graph.h"
#include "delegate/tflite_abi.h"
#include "ops/subgraph.h"

namespace glinfer {

// Refuses the loops, branches and resource variables among `subgraph`'s nodes.
// The interpreter owns the variables, and only it can cancel a loop.
void LeaveControlToHost(ops::Subgraph& subgraph);

// All subgraphs of the file that `subgraph` came from. There are none if it
// calls none, or if its file cannot be found.
std::vector<ops::Subgraph> ReadHostModel(abi::Context& context,
                                         const ops::Subgraph& subgraph);

// The subgraphs that are called, at any depth, by the nodes of `host` that have
// the interpreter's numbers `node_ids`.
std::vector<const abi::Context*> CalledContexts(abi::Context& context,
                                                const HostGraph& host,
                                                absl::Span<const int> node_ids);

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_HOST_MODEL_H_
