// Decides which nodes of an interpreter's subgraph run on the GPU.

#ifndef GLINFER_DELEGATE_CLAIM_H_
#define GLINFER_DELEGATE_CLAIM_H_

#include <map>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "delegate/host_graph.h"
#include "delegate/log.h"
#include "delegate/tensor_buffers.h"
#include "delegate/tflite_abi.h"
#include "runtime/executor.h"
#include "runtime/options.h"

namespace glinfer {

struct Claim {
  HostGraph host;          // The executors point into it.
  std::vector<int> nodes;  // As the interpreter numbers them.
  // By the partition's first node, likewise.
  std::map<int, std::unique_ptr<Executor>> executors;
  std::vector<RefusedNode> refusals;
  // The subgraphs that the executors have taken in, and that need no claim.
  std::vector<const abi::Context*> callees;
  absl::flat_hash_set<int> bound;  // The tensors that are in GL objects.
  std::shared_ptr<TensorBuffers> buffers;  // Null unless the host has them.
};

// Takes each partition that compiles and is worth its transfers. Those that are
// meant to be resized first are only checked against the device's limits.
// `mixed` says that the CPU runs nodes of some other subgraph, so that this one
// may be a branch or a loop's body, which has to repay its transfers too.
absl::StatusOr<std::unique_ptr<Claim>> MakeClaim(
    abi::Context& context, HostGraph host,
    const std::shared_ptr<Device>& device, const Options& options, bool mixed);

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_CLAIM_H_
