// Improves a plan by timing kernels on the user's own device.

#ifndef GLINFER_RUNTIME_TUNING_TUNER_H_
#define GLINFER_RUNTIME_TUNING_TUNER_H_

#include <functional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "common/compile_options.h"
#include "runtime/executable.h"
#include "runtime/loaded_module.h"

namespace glinfer {

struct TuneJob {
  Device& device;
  const Graph& graph;
  const CompileOptions& options;
  SharedModule start;                        // Compiled from the two above.
  absl::Span<const gl::BufferRange> inputs;  // As TestBed::Create takes them.
  double seconds;
  std::function<void(double)> progress;  // May be null.
};

struct Tuned {
  // The job's own, unless another is faster and gives the same outputs.
  SharedModule loaded;
  TuneResult result;
};

absl::StatusOr<Tuned> TuneModule(const TuneJob& job);

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_TUNING_TUNER_H_
