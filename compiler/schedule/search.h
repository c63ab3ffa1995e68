// The second half of compiling: which stages share a kernel, and with what
// schedule. Both are chosen by cost, and never by the name of a pattern.

#ifndef GLINFER_COMPILER_SCHEDULE_SEARCH_H_
#define GLINFER_COMPILER_SCHEDULE_SEARCH_H_

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "compiler/schedule/ranking.h"

namespace glinfer::compiler {

// The most stages in one kernel.
constexpr int kLongestSegment = 12;

// A schedule for each kernel, in the order of the stages.
using Plan = std::vector<Schedule>;

// The cheapest way to cut `stages` stages into kernels, as a shortest path.
// `best` gives the candidate for a run of stages, or null. Empty if there is no
// way.
std::vector<const Candidate*> ShortestPath(
    int stages, absl::FunctionRef<const Candidate*(int first, int last)> best,
    absl::FunctionRef<double(const Candidate&)> cost);

// The best guess for each run of stages that is worth a thought:
// table[last][n - 1] is for the n stages up to `last`.
using CandidateTable = std::vector<std::vector<std::optional<Candidate>>>;
CandidateTable GuessSchedules(const StagedGraph& staged);

// Fails, naming the value, if a stage has more slots than the device.
absl::Status CheckSchedulable(const StagedGraph& staged);
absl::StatusOr<Plan> GuessPlan(const StagedGraph& staged);

// The kernel for `schedule` from stage `first`, if the schedule is legal there.
std::optional<Kernel> MakeKernel(const StagedGraph& staged, int first,
                                 const Schedule& schedule);
// Likewise for a whole plan.
std::optional<std::vector<Kernel>> MakeKernels(const StagedGraph& staged,
                                               const Plan& plan);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_SCHEDULE_SEARCH_H_
