// The flag that a guarded kernel raises when a value is out of the range of a
// fast form, such as halves or Winograd's transforms.

#ifndef GLINFER_RUNTIME_GUARD_FLAG_H_
#define GLINFER_RUNTIME_GUARD_FLAG_H_

#include <utility>

#include "absl/status/statusor.h"
#include "gl/buffer.h"

namespace glinfer {

// An atomic counter that starts at zero.
class GuardFlag {
 public:
  // It is in mapped memory where the driver has that, so that looking at it
  // takes no GL call.
  static absl::StatusOr<GuardFlag> Create(gl::Context& context);
  // It is in GPU memory, where raising it costs too little to spoil a timing.
  static absl::StatusOr<GuardFlag> CreateOnGpu(gl::Context& context);

  uint32_t id() const { return counter_.id(); }

  // Sees all the runs that have finished, and perhaps others.
  absl::StatusOr<bool> IsRaised() const;
  // Only for one from CreateOnGpu.
  absl::Status Lower() const;

 private:
  explicit GuardFlag(gl::GlBuffer counter) : counter_(std::move(counter)) {}

  gl::GlBuffer counter_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_GUARD_FLAG_H_
