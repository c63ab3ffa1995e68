// Timing work on the GPU.

#ifndef GLINFER_GL_TIMER_H_
#define GLINFER_GL_TIMER_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "gl/ids.h"

namespace glinfer::gl {

// Measures between marks in the queue. It uses the GPU's clock where there is
// one, and otherwise waits at each mark and reads the host's.
class GlTimer {
 public:
  explicit GlTimer(Context& context) : context_(context.shared_from_this()) {}

  absl::Status Mark();

  // Waits, and returns the seconds from each mark to the next. The timer then
  // starts afresh.
  absl::StatusOr<std::vector<double>> TakeIntervals();

 private:
  std::shared_ptr<Context> context_;
  std::vector<QueryId> queries_;  // Kept for reuse.
  std::vector<uint64_t> nanoseconds_;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_TIMER_H_
