// Lists the sensible ways in which threads can share one step.

#ifndef GLINFER_COMPILER_SCHEDULE_THREADING_H_
#define GLINFER_COMPILER_SCHEDULE_THREADING_H_

#include "absl/functional/function_ref.h"
#include "compiler/cost/step_model.h"

namespace glinfer::compiler {

enum class Breadth : uint8_t {
  kNarrow,  // A few good guesses, enough to compare tiles.
  kWide,
};

// Visits threadings for at most `threads` threads, whose partial sums fit in
// `room` texels. There is always one, unless the step takes chunks and has too
// many results for its threads to hold.
void ForEachThreading(const StepModel& step, const DeviceInfo& device,
                      int threads, int room, Breadth breadth,
                      absl::FunctionRef<void(const Threading&)> visit);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_SCHEDULE_THREADING_H_
