// Plans in the disk cache, so that neither the search nor the tuner runs twice.

#ifndef GLINFER_RUNTIME_STORED_PLAN_H_
#define GLINFER_RUNTIME_STORED_PLAN_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "common/compile_options.h"
#include "common/graph.h"
#include "compiler/schedule/search.h"

namespace glinfer {

struct StoredPlan {
  Memory activations = Memory::kBuffer;
  double tuned_seconds = 0;
  compiler::Plan plan;
};

// Equal for graphs that differ only in the values of their weights, in builds
// whose compilers have the same sources.
std::string PlanKey(const Graph& graph, const CompileOptions& options);

std::string Serialize(const StoredPlan& stored);
// Checks only the form. compiler::MakeKernels checks the schedules.
std::optional<StoredPlan> ParseStoredPlan(absl::string_view text);

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_STORED_PLAN_H_
