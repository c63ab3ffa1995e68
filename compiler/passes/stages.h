// The first half of compiling: from a graph to stages and tensors.

#ifndef GLINFER_COMPILER_PASSES_STAGES_H_
#define GLINFER_COMPILER_PASSES_STAGES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "common/compile_options.h"
#include "common/device_info.h"
#include "common/kernel.h"
#include "compiler/passes/reads.h"

namespace glinfer::compiler {

// A graph that is cut into stages, with a tensor for each value that is stored.
struct StagedGraph {
  Graph graph;
  std::vector<Tensor> tensors;
  std::vector<Stage> stages;  // Each after those that it reads.
  int64_t constant_bytes = 0;
  bool is_guarded = false;  // Whether a kernel may raise the guard.

  DeviceInfo device;
  Memory activations = Memory::kBuffer;
  std::vector<StageReads> reads;  // For each stage.
  // For each tensor: the stages that write any of it, and the last that reads
  // any of it.
  std::vector<std::vector<int>> writers;
  std::vector<int> last_reader;
  // For each tensor, the concatenation that it lies in, or -1. It then has that
  // tensor's memory and size, and its layout leads to its own part of them.
  std::vector<int> container;
};

// The first tensors are the inputs, the outputs and the checks, in order. Fails
// where one is past the device's limits.
absl::StatusOr<StagedGraph> MakeStages(const Graph& graph,
                                       const DeviceInfo& device,
                                       const CompileOptions& options);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_STAGES_H_
