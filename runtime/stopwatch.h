// Times dispatches on a GPU whose clock does not stand still.

#ifndef GLINFER_RUNTIME_STOPWATCH_H_
#define GLINFER_RUNTIME_STOPWATCH_H_

#include <cmath>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gl/dispatch.h"
#include "runtime/device.h"

namespace glinfer {

// Seconds on a steady clock.
double Now();

// Seconds for each of `runs` queued runs of `dispatches`, by the host's clock.
absl::StatusOr<double> TimeQueued(Device& device,
                                  absl::Span<const gl::Dispatch> dispatches,
                                  int runs);

// Drivers lower the clock under light load, as while shaders compile. So each
// kernel is timed beside a canary, a long chain of arithmetic in one thread,
// and the result is scaled to the fastest that the canary has been seen to run.
class Stopwatch {
 public:
  static absl::StatusOr<Stopwatch> Create(Device& device);

  // From now on, each run of a kernel takes its weights from the next stretch
  // of this buffer. They are then as cold as they are in a run of the whole
  // model.
  void set_weights(const gl::BufferRange& weights) { weights_ = weights; }

  // Keeps the GPU busy with `dispatches` until the canary stops gaining.
  absl::Status WarmUp(absl::Span<const gl::Dispatch> dispatches);

  // Seconds that `dispatch` adds to a chain of other programs, over at most
  // `runs` runs. An empty dispatch comes between them, as another layer would.
  absl::StatusOr<double> Time(const gl::Dispatch& dispatch, int runs);

  // Seconds for one dispatch that does nothing, as of the last WarmUp.
  double empty_seconds() const { return empty_seconds_; }

 private:
  explicit Stopwatch(Device& device) : device_(&device) {}

  struct Reading {
    double canary;
    double pair;  // Of the dispatch and an empty one, at the fastest clock.
  };
  absl::StatusOr<Reading> Alternate(const gl::Dispatch& dispatch, int runs);

  Device* device_;
  std::vector<Device::Program> programs_;
  std::shared_ptr<const gl::GlBuffer> buffer_;
  std::vector<gl::Dispatch> probes_;  // Two empty ones, and the canary.
  gl::BufferRange weights_;
  int64_t next_weights_ = 0;
  double fastest_canary_ = INFINITY;
  double empty_seconds_ = 0;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_STOPWATCH_H_
