// Plans in the disk cache, so that neither the search nor the tuner runs twice.

#ifndef GLINFER_COMPILER_SCHEDULE_STORED_PLAN_H_
#define GLINFER_COMPILER_SCHEDULE_STORED_PLAN_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "compiler/schedule/search.h"

namespace glinfer::compiler {

struct StoredPlan {
  Memory activations = Memory::kBuffer;
  double tuned_seconds = 0;
  Plan plan;
};

std::string Serialize(const StoredPlan& stored);
// Checks only the form. MakeKernels checks the schedules.
std::optional<StoredPlan> ParseStoredPlan(absl::string_view text);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_SCHEDULE_STORED_PLAN_H_
