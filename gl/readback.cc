#include "gl/readback.h"

#include <cstring>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/types.h"
#include "gl/api.h"
#include "gl/binders.h"

namespace glinfer::gl {
namespace {

// The one pixel type that every driver reads this format as, with four
// channels: bytes for normalised formats, and 32 bits for all others.
GLenum ReadableType(const FormatTraits& traits) {
  switch (traits.pixel_type) {
    case GL_HALF_FLOAT:
      return GL_FLOAT;
    case GL_BYTE:
    case GL_SHORT:
      return GL_INT;
    case GL_UNSIGNED_BYTE:
    case GL_UNSIGNED_SHORT:
      return traits.integer ? GL_UNSIGNED_INT : GL_UNSIGNED_BYTE;
    default:
      return traits.pixel_type;
  }
}

// Drops the channels and the high bytes that reading added.
void Narrow(const FormatTraits& traits, const std::vector<uint8_t>& wide,
            int wide_bytes, uint8_t* data) {
  for (size_t texel = 0; texel < wide.size(); texel += 4 * wide_bytes) {
    for (int c = 0; c < traits.channels; ++c, data += traits.channel_bytes) {
      const uint8_t* channel = &wide[texel + c * wide_bytes];
      if (traits.pixel_type == GL_HALF_FLOAT) {
        float value;
        std::memcpy(&value, channel, sizeof value);
        const uint16_t half = FloatToHalf(value);
        std::memcpy(data, &half, sizeof half);
      } else {
        std::memcpy(data, channel, traits.channel_bytes);
      }
    }
  }
}

}  // namespace

absl::Status ReadTexture(uint32_t id, const TextureSpec& spec, uint8_t* data) {
  const FormatTraits& traits = TraitsOf(spec.format);
  const GLenum type = ReadableType(traits);
  const int wide_bytes = type == GL_UNSIGNED_BYTE ? 1 : 4;
  const bool direct = type == traits.pixel_type && traits.channels == 4;
  std::vector<uint8_t> wide(
      direct ? 0 : int64_t{spec.width} * spec.height * 4 * wide_bytes);

  const ScratchFramebuffer framebuffer;
  const TightPixels tight;
  for (int z = 0; z < spec.depth; ++z, data += spec.bytes() / spec.depth) {
    if (spec.kind == TextureKind::k2D) {
      glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0,
                             GL_TEXTURE_2D, id, 0);
    } else {
      glFramebufferTextureLayer(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, id,
                                0, z);
    }
    if (glCheckFramebufferStatus(GL_READ_FRAMEBUFFER) !=
        GL_FRAMEBUFFER_COMPLETE) {
      return absl::FailedPreconditionError(
          absl::StrCat("the driver cannot read back a ", spec.ToString()));
    }
    glReadPixels(0, 0, spec.width, spec.height,
                 traits.integer ? GL_RGBA_INTEGER : GL_RGBA, type,
                 direct ? data : wide.data());
    Narrow(traits, wide, wide_bytes, data);
  }
  return absl::OkStatus();
}

}  // namespace glinfer::gl
