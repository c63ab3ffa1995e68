// Improves a plan by timing kernels on the user's own device.

#ifndef GLINFER_RUNTIME_TUNER_H_
#define GLINFER_RUNTIME_TUNER_H_

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "compiler/schedule/search.h"
#include "runtime/executable.h"
#include "runtime/pipeline.h"

namespace glinfer {

// A program and a legal plan for it.
struct Planned {
  std::shared_ptr<const LoadedProgram> program;
  compiler::Plan plan;
};

absl::StatusOr<Pipeline> MakePipeline(Device& device, const Planned& planned,
                                      Device::Disk disk);

// Searches for `seconds`, and replaces `planned` by what it finds if that is
// faster and gives the same outputs. `rival`, if it is set, makes the planned
// with the other kind of storage. The search has ports of its own, and takes
// from `callers` only external textures.
absl::StatusOr<TuneResult> TunePlan(
    Device& device, Ports& callers, double seconds,
    const std::function<absl::StatusOr<Planned>()>& rival,
    const std::function<void(double)>& progress, Planned& planned);

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_TUNER_H_
