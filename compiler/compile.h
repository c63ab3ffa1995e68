// The compile driver. It needs no GPU, and its result depends only on its
// arguments.

#ifndef GLINFER_COMPILER_COMPILE_H_
#define GLINFER_COMPILER_COMPILE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "common/compile_options.h"
#include "common/device_info.h"
#include "common/graph.h"
#include "compiler/module.h"
#include "compiler/passes/stages.h"

namespace glinfer::compiler {

// Follows `stored` if that is a legal plan for the graph, and otherwise asks
// the cost model for one. The module's weights borrow the graph's data.
absl::StatusOr<Module> Compile(const Graph& graph, const DeviceInfo& device,
                               const CompileOptions& options,
                               const Plan& stored = {});

// Whether Compile would accept `graph`, at a small part of its cost.
absl::Status CheckCompilable(const Graph& graph, const DeviceInfo& device,
                             const CompileOptions& options);

// The last part of Compile, for a tuner that tries many plans on one staged
// graph. `plan` starts at stage `first`, and may stop before the last.
absl::StatusOr<Module> CompilePlan(const StagedGraph& staged, const Plan& plan,
                                   int first = 0);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_COMPILE_H_
