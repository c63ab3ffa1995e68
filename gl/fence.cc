#include "gl/fence.h"

#include "common/status_macros.h"
#include "gl/api.h"

namespace glinfer::gl {

absl::StatusOr<GlFence> GlFence::Insert(Context& context) {
  return context.Make<GlFence>([&] {
    const GLsync sync = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
    return GlFence(ObjectId(
        context, reinterpret_cast<uintptr_t>(sync),
        [](uintptr_t name) { glDeleteSync(reinterpret_cast<GLsync>(name)); }));
  });
}

absl::StatusOr<bool> GlFence::WaitUpTo(uint64_t nanoseconds) const {
  return id_.context().Make<bool>([&]() -> absl::StatusOr<bool> {
    const GLenum result =
        glClientWaitSync(static_cast<GLsync>(sync()), 0, nanoseconds);
    if (result == GL_WAIT_FAILED) {
      return absl::InternalError("waiting for the GPU failed");
    }
    if (result != GL_TIMEOUT_EXPIRED) return true;
    RETURN_IF_ERROR(id_.context().CheckForReset());
    return false;
  });
}

absl::Status GlFence::Wait() const {
  // In steps, so that a lost context is noticed.
  for (bool signaled = false; !signaled;) {
    ASSIGN_OR_RETURN(signaled, WaitUpTo(1'000'000'000));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> GlFence::Signaled() const { return WaitUpTo(0); }

absl::Status QueueWaitForGlSync(Context& context, void* sync) {
  return context.Run([&] {
    if (!glIsSync(static_cast<GLsync>(sync))) {
      return absl::InvalidArgumentError(
          "wanted a GLsync of this context, but was given one that is deleted "
          "or not shared with it");
    }
    glWaitSync(static_cast<GLsync>(sync), 0, GL_TIMEOUT_IGNORED);
    return absl::OkStatus();
  });
}

absl::Status QueueWaitForEglSync(Context& context, void* sync) {
  return context.Run([&] {
    if (eglWaitSyncKHR != nullptr &&
        eglWaitSyncKHR(eglGetCurrentDisplay(), sync, 0)) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        "wanted an EGLSync of this context's display, but was given one that "
        "the driver cannot wait for");
  });
}

}  // namespace glinfer::gl
