// The formats and shapes of textures.

#ifndef GLINFER_GL_TEXTURE_FORMAT_H_
#define GLINFER_GL_TEXTURE_FORMAT_H_

#include <cstdint>
#include <optional>
#include <string>

namespace glinfer::gl {

enum class TextureFormat {
  kRgba32F,
  kRgba16F,
  kRgba8,  // Normalised: shaders see 0 to 1.
  kRgba8I,
  kRgba8UI,
  kRgba16I,
  kRgba16UI,
  kRgba32I,
  kRgba32UI,

  // The only images that one shader may both read and write.
  kR32F,
  kR32I,
  kR32UI,

  // Normalised planes of a frame, which can be sampled but are never images.
  kR8,
  kRg8,
  kRgb8,
};

struct FormatTraits {
  const char* name;  // Also the layout qualifier of an image.
  uint32_t internal_format;
  uint32_t pixel_format;
  uint32_t pixel_type;
  int channels;
  int channel_bytes;
  bool integer;
};

const FormatTraits& TraitsOf(TextureFormat format);
std::optional<TextureFormat> FormatFromGl(uint32_t internal_format);

enum class TextureKind {
  k2D,  // With a height of 1, this stands for 1D, which OpenGL ES lacks.
  k2DArray,
  k3D,
  kExternal,  // A camera's or decoder's image, sampled as normalised RGBA.
};

uint32_t TargetOf(TextureKind kind);

struct TextureSpec {
  TextureFormat format = TextureFormat::kRgba32F;
  int width = 1;
  int height = 1;
  int depth = 1;  // Or layers.
  TextureKind kind = TextureKind::k2D;

  int64_t bytes() const;         // In host memory, with no gaps.
  std::string ToString() const;  // "640x480 rgba8 2D texture"
};

bool operator==(const TextureSpec& a, const TextureSpec& b);

}  // namespace glinfer::gl

#endif  // GLINFER_GL_TEXTURE_FORMAT_H_
