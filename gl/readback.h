// Reading a texture, which OpenGL ES allows only through a framebuffer.

#ifndef GLINFER_GL_READBACK_H_
#define GLINFER_GL_READBACK_H_

#include <cstdint>

#include "absl/status/status.h"
#include "gl/texture_format.h"

namespace glinfer::gl {

// Fills `data` with spec.bytes(). Call inside Context::Run.
absl::Status ReadTexture(uint32_t id, const TextureSpec& spec, uint8_t* data);

}  // namespace glinfer::gl

#endif  // GLINFER_GL_READBACK_H_
