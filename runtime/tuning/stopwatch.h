// Times dispatches on a GPU whose clock does not stand still.

#ifndef GLINFER_RUNTIME_TUNING_STOPWATCH_H_
#define GLINFER_RUNTIME_TUNING_STOPWATCH_H_

#include <cmath>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gl/dispatch.h"
#include "runtime/command_list.h"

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

  // Keeps the GPU busy with `dispatches` until the canary stops gaining.
  absl::Status WarmUp(absl::Span<const gl::Dispatch> dispatches);

  // Seconds that `dispatch` adds to a chain of other programs, over at most
  // `runs` runs. An empty dispatch comes between them, as another layer would.
  absl::StatusOr<double> Time(const gl::Dispatch& dispatch, int runs);

  // The same for one kernel of `commands`. Each run takes its weights from the
  // next stretch of a buffer of zeros, so that they are as cold as in a run of
  // the whole model, and no guard is raised.
  absl::StatusOr<double> TimeKernel(const CommandList& commands, size_t kernel,
                                    int runs);

  // Seconds for one dispatch that does nothing, as of the last WarmUp.
  double empty_seconds() const { return empty_seconds_; }

 private:
  explicit Stopwatch(Device& device) : device_(&device) {}

  struct Reading {
    double canary;  // Seconds.
    // Seconds for the dispatch and an empty one, at the fastest clock.
    double pair;
  };

  // Times `runs` runs of `dispatch`, each followed by an empty dispatch.
  absl::StatusOr<Reading> Alternate(const gl::Dispatch& dispatch, int runs);
  absl::Status ReserveWeights(int64_t bytes);
  void MoveWeightsOn(gl::Dispatch& dispatch);

  Device* device_;
  std::vector<SharedProgram> programs_;
  std::shared_ptr<const gl::GlBuffer> buffer_;
  std::vector<gl::Dispatch> probes_;  // Two empty ones, and the canary.
  std::optional<gl::GlBuffer> weights_;
  int64_t next_weights_ = 0;
  double fastest_canary_ = INFINITY;
  double empty_seconds_ = 0;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_TUNING_STOPWATCH_H_
