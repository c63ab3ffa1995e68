#include "gl/binders.h"

#include <utility>

#include "gl/api.h"

namespace glinfer::gl {
namespace {

GLenum BindingOf(GLenum target) {
  switch (target) {
    case GL_ATOMIC_COUNTER_BUFFER:
      return GL_ATOMIC_COUNTER_BUFFER_BINDING;
    case GL_PIXEL_PACK_BUFFER:
      return GL_PIXEL_PACK_BUFFER_BINDING;
    case GL_PIXEL_UNPACK_BUFFER:
      return GL_PIXEL_UNPACK_BUFFER_BINDING;
    case GL_SHADER_STORAGE_BUFFER:
      return GL_SHADER_STORAGE_BUFFER_BINDING;
    case GL_TEXTURE_2D:
      return GL_TEXTURE_BINDING_2D;
    case GL_TEXTURE_2D_ARRAY:
      return GL_TEXTURE_BINDING_2D_ARRAY;
    case GL_TEXTURE_3D:
      return GL_TEXTURE_BINDING_3D;
    case GL_TEXTURE_BUFFER:
      return GL_TEXTURE_BINDING_BUFFER;
    case GL_TEXTURE_EXTERNAL_OES:
      return GL_TEXTURE_BINDING_EXTERNAL_OES;
    default:
      return target;  // The copy targets name their own bindings.
  }
}

constexpr std::array<std::pair<GLenum, GLint>, 10> kTightPixels = {{
    {GL_PACK_ALIGNMENT, 1},
    {GL_PACK_ROW_LENGTH, 0},
    {GL_PACK_SKIP_PIXELS, 0},
    {GL_PACK_SKIP_ROWS, 0},
    {GL_UNPACK_ALIGNMENT, 1},
    {GL_UNPACK_IMAGE_HEIGHT, 0},
    {GL_UNPACK_ROW_LENGTH, 0},
    {GL_UNPACK_SKIP_IMAGES, 0},
    {GL_UNPACK_SKIP_PIXELS, 0},
    {GL_UNPACK_SKIP_ROWS, 0},
}};

}  // namespace

BufferBinder::BufferBinder(uint32_t target, uint32_t buffer)
    : target_(target), previous_(GetInteger(BindingOf(target))) {
  glBindBuffer(target, buffer);
}

BufferBinder::~BufferBinder() { glBindBuffer(target_, previous_); }

TextureBinder::TextureBinder(uint32_t target, uint32_t texture)
    : target_(target), previous_(Bound(target)) {
  glBindTexture(target, texture);
}

TextureBinder::~TextureBinder() { glBindTexture(target_, previous_); }

uint32_t TextureBinder::Bound(uint32_t target) {
  return GetInteger(BindingOf(target));
}

ScratchFramebuffer::ScratchFramebuffer()
    : previous_(GetInteger(GL_READ_FRAMEBUFFER_BINDING)) {
  glGenFramebuffers(1, &framebuffer_);
  glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer_);
}

ScratchFramebuffer::~ScratchFramebuffer() {
  glBindFramebuffer(GL_READ_FRAMEBUFFER, previous_);
  glDeleteFramebuffers(1, &framebuffer_);
}

TightPixels::TightPixels()
    : pack_(GL_PIXEL_PACK_BUFFER, 0), unpack_(GL_PIXEL_UNPACK_BUFFER, 0) {
  for (size_t i = 0; i < kTightPixels.size(); ++i) {
    previous_[i] = GetInteger(kTightPixels[i].first);
    glPixelStorei(kTightPixels[i].first, kTightPixels[i].second);
  }
}

TightPixels::~TightPixels() {
  for (size_t i = 0; i < kTightPixels.size(); ++i) {
    glPixelStorei(kTightPixels[i].first, previous_[i]);
  }
}

}  // namespace glinfer::gl
