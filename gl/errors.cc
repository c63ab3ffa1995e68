#include "gl/errors.h"

#include <limits>

#include "gl/api.h"
#include "gl/binders.h"

namespace glinfer::gl {
namespace {

// The eight error codes are consecutive.
constexpr uint32_t Flag(GLenum error) {
  return 1u << ((error - GL_INVALID_ENUM) % 8);
}

uint32_t TakeFlags() {
  uint32_t flags = 0;
  for (GLenum error = glGetError(); error != GL_NO_ERROR;
       error = glGetError()) {
    if (flags & Flag(error)) break;  // A lost context may repeat for ever.
    flags |= Flag(error);
  }
  return flags;
}

void RaiseOutOfMemory() {
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  {
    const BufferBinder binder(GL_COPY_WRITE_BUFFER, buffer);
    glBufferData(GL_COPY_WRITE_BUFFER, std::numeric_limits<GLsizeiptr>::max(),
                 nullptr, GL_STATIC_DRAW);
  }
  glDeleteBuffers(1, &buffer);
}

void RaiseIncompleteFramebuffer() {
  const ScratchFramebuffer empty;
  GLubyte pixel[4];
  glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
}

}  // namespace

absl::Status TakeError() {
  const uint32_t flags = TakeFlags();
  if (flags == 0) return absl::OkStatus();
  if (flags & Flag(GL_CONTEXT_LOST)) return ContextLostError();
  if (flags & Flag(GL_OUT_OF_MEMORY)) {
    return absl::ResourceExhaustedError("the GPU is out of memory");
  }
  if (flags & Flag(GL_INVALID_VALUE)) {
    return absl::InternalError("the driver reports GL_INVALID_VALUE");
  }
  if (flags & Flag(GL_INVALID_ENUM)) {
    return absl::InternalError("the driver reports GL_INVALID_ENUM");
  }
  return absl::InternalError("the driver reports an invalid operation");
}

absl::Status ContextLostError() {
  return absl::UnavailableError(
      "the GL context was lost, as after a GPU reset; create a new device");
}

SavedErrors::SavedErrors() : flags_(TakeFlags()) {}

SavedErrors::~SavedErrors() {
  if (flags_ & Flag(GL_INVALID_ENUM)) glEnable(GL_NONE);
  if (flags_ & Flag(GL_INVALID_VALUE)) glLineWidth(-1);
  if (flags_ & Flag(GL_INVALID_OPERATION)) glBindSampler(0, ~0u);
  if (flags_ & Flag(GL_OUT_OF_MEMORY)) RaiseOutOfMemory();
  if (flags_ & Flag(GL_INVALID_FRAMEBUFFER_OPERATION)) {
    RaiseIncompleteFramebuffer();
  }
}

bool SavedErrors::context_lost() const {
  return flags_ & Flag(GL_CONTEXT_LOST);
}

}  // namespace glinfer::gl
