// Points in the GPU's queue that the host or another context can wait for.

#ifndef GLINFER_GL_FENCE_H_
#define GLINFER_GL_FENCE_H_

#include <utility>

#include "absl/status/statusor.h"
#include "gl/ids.h"

namespace glinfer::gl {

class GlFence {
 public:
  // Signals once the work queued so far is done, and sends that work off.
  static absl::StatusOr<GlFence> Insert(Context& context);

  absl::Status Wait() const;
  absl::StatusOr<bool> Signaled() const;

  // The GLsync, for glWaitSync in a context that shares objects.
  void* sync() const { return reinterpret_cast<void*>(id_.name()); }

 private:
  explicit GlFence(ObjectId id) : id_(std::move(id)) {}

  absl::StatusOr<bool> WaitUpTo(uint64_t nanoseconds) const;

  ObjectId id_;
};

// Each makes later work wait for the caller's fence, while the host goes on.
absl::Status QueueWaitForGlSync(Context& context, void* sync);
absl::Status QueueWaitForEglSync(Context& context, void* sync);

}  // namespace glinfer::gl

#endif  // GLINFER_GL_FENCE_H_
