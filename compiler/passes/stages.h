// The first half of compiling: from a graph to stages and tensors.

#ifndef GLINFER_COMPILER_PASSES_STAGES_H_
#define GLINFER_COMPILER_PASSES_STAGES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "common/compile_options.h"
#include "common/device_info.h"
#include "common/plan.h"
#include "compiler/passes/reads.h"

namespace glinfer::compiler {

// A program, with what scheduling needs to know about it.
struct StagedGraph : Program {
  DeviceInfo device;
  Memory activations = Memory::kBuffer;
  std::vector<StageReads> reads;  // For each stage.
  // For each tensor: the stages that write it, and the last that reads it.
  std::vector<std::vector<int>> writers;
  std::vector<int> last_reader;
};

// The first tensors are the inputs, the outputs and the checks, in order. Fails
// where one is past the device's limits.
absl::StatusOr<StagedGraph> MakeStages(const Graph& graph,
                                       const DeviceInfo& device,
                                       const CompileOptions& options);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_STAGES_H_
