#include "gl/texture_format.h"

#include <iterator>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "gl/api.h"

namespace glinfer::gl {
namespace {

// Both tables are in the order of their enums.
constexpr FormatTraits kFormats[] = {
    {"rgba32f", GL_RGBA32F, GL_RGBA, GL_FLOAT, 4, 4, false},
    {"rgba16f", GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT, 4, 2, false},
    {"rgba8", GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, 4, 1, false},
    {"rgba8i", GL_RGBA8I, GL_RGBA_INTEGER, GL_BYTE, 4, 1, true},
    {"rgba8ui", GL_RGBA8UI, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, 4, 1, true},
    {"rgba16i", GL_RGBA16I, GL_RGBA_INTEGER, GL_SHORT, 4, 2, true},
    {"rgba16ui", GL_RGBA16UI, GL_RGBA_INTEGER, GL_UNSIGNED_SHORT, 4, 2, true},
    {"rgba32i", GL_RGBA32I, GL_RGBA_INTEGER, GL_INT, 4, 4, true},
    {"rgba32ui", GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT, 4, 4, true},
    {"r32f", GL_R32F, GL_RED, GL_FLOAT, 1, 4, false},
    {"r32i", GL_R32I, GL_RED_INTEGER, GL_INT, 1, 4, true},
    {"r32ui", GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, 1, 4, true},
    {"r8", GL_R8, GL_RED, GL_UNSIGNED_BYTE, 1, 1, false},
    {"rg8", GL_RG8, GL_RG, GL_UNSIGNED_BYTE, 2, 1, false},
    {"rgb8", GL_RGB8, GL_RGB, GL_UNSIGNED_BYTE, 3, 1, false},
};

constexpr struct {
  const char* name;
  GLenum target;
} kKinds[] = {{"2D", GL_TEXTURE_2D},
              {"2D array", GL_TEXTURE_2D_ARRAY},
              {"3D", GL_TEXTURE_3D},
              {"external", GL_TEXTURE_EXTERNAL_OES}};

}  // namespace

const FormatTraits& TraitsOf(TextureFormat format) {
  return kFormats[static_cast<int>(format)];
}

std::optional<TextureFormat> FormatFromGl(uint32_t internal_format) {
  // Textures made in the manner of OpenGL ES 2 have unsized formats.
  if (internal_format == GL_RGBA) return TextureFormat::kRgba8;
  if (internal_format == GL_RGB) return TextureFormat::kRgb8;
  if (internal_format == GL_LUMINANCE) return TextureFormat::kR8;
  for (size_t i = 0; i < std::size(kFormats); ++i) {
    if (kFormats[i].internal_format == internal_format) {
      return static_cast<TextureFormat>(i);
    }
  }
  return std::nullopt;
}

uint32_t TargetOf(TextureKind kind) {
  return kKinds[static_cast<int>(kind)].target;
}

int64_t TextureSpec::bytes() const {
  const FormatTraits& traits = TraitsOf(format);
  return int64_t{width} * height * depth * traits.channels *
         traits.channel_bytes;
}

std::string TextureSpec::ToString() const {
  return absl::StrCat(width, "x", height,
                      depth != 1 ? absl::StrCat("x", depth) : "", " ",
                      TraitsOf(format).name, " ",
                      kKinds[static_cast<int>(kind)].name, " texture");
}

bool operator==(const TextureSpec& a, const TextureSpec& b) {
  return std::tie(a.format, a.width, a.height, a.depth, a.kind) ==
         std::tie(b.format, b.width, b.height, b.depth, b.kind);
}

}  // namespace glinfer::gl
