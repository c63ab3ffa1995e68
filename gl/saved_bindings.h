// The caller's compute state, kept across our dispatches.

#ifndef GLINFER_GL_SAVED_BINDINGS_H_
#define GLINFER_GL_SAVED_BINDINGS_H_

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gl/api.h"
#include "gl/binders.h"
#include "gl/dispatch.h"

namespace glinfer::gl {

// Records all that `dispatches` would rebind, and restores it on destruction.
class SavedBindings : Binder {
 public:
  SavedBindings(const DeviceInfo& info, absl::Span<const Dispatch> dispatches);
  ~SavedBindings();

 private:
  struct Image {
    GLint id, level, layered, layer, access, format;
  };
  struct Texture {
    GLuint unit, target, id, sampler;
  };

  void SaveImage(GLuint unit);
  void SaveTexture(GLuint unit, GLenum target);

  const GLuint program_ = GetInteger(GL_CURRENT_PROGRAM);
  const GLenum active_texture_ = GetInteger(GL_ACTIVE_TEXTURE);
  const BufferBinder storage_{GL_SHADER_STORAGE_BUFFER, 0};
  absl::InlinedVector<BufferRange, 16> buffers_;
  std::optional<BufferBinder> counters_;
  BufferRange counter_;  // Only with `counters_`.
  absl::InlinedVector<Image, 8> images_;
  absl::InlinedVector<Texture, 16> textures_;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_SAVED_BINDINGS_H_
