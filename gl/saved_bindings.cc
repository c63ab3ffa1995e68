#include "gl/saved_bindings.h"

namespace glinfer::gl {
namespace {

// The first three arguments name the queries for one kind of indexed binding.
BufferRange BoundRange(GLenum binding, GLenum start, GLenum size,
                       GLuint index) {
  GLint id = 0;
  GLint64 offset = 0;
  GLint64 bytes = 0;
  glGetIntegeri_v(binding, index, &id);
  glGetInteger64i_v(start, index, &offset);
  glGetInteger64i_v(size, index, &bytes);
  return {static_cast<uint32_t>(id), offset, bytes};
}

void Restore(GLenum target, GLuint index, const BufferRange& range) {
  if (range.id == 0 || range.bytes <= 0) {
    glBindBufferBase(target, index, range.id);
  } else {
    glBindBufferRange(target, index, range.id, range.offset, range.bytes);
  }
}

}  // namespace

SavedBindings::SavedBindings(const DeviceInfo& info,
                             absl::Span<const Dispatch> dispatches) {
  for (const Dispatch& dispatch : dispatches) {
    while (buffers_.size() < dispatch.buffers.size()) {
      if (info.fetches_blocks)
        SaveTexture(info.max_samplers + buffers_.size(), GL_TEXTURE_BUFFER);
      buffers_.push_back(BoundRange(
          GL_SHADER_STORAGE_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_START,
          GL_SHADER_STORAGE_BUFFER_SIZE, buffers_.size()));
    }
    if (dispatch.counter != 0 && !counters_) {
      counters_.emplace(GL_ATOMIC_COUNTER_BUFFER, 0);
      counter_ = BoundRange(GL_ATOMIC_COUNTER_BUFFER_BINDING,
                            GL_ATOMIC_COUNTER_BUFFER_START,
                            GL_ATOMIC_COUNTER_BUFFER_SIZE, 0);
    }
    while (images_.size() < dispatch.images.size()) SaveImage(images_.size());
    for (GLuint unit = 0; unit < dispatch.samplers.size(); ++unit) {
      SaveTexture(unit, TargetOf(dispatch.samplers[unit].kind));
    }
  }
}

void SavedBindings::SaveImage(GLuint unit) {
  Image& image = images_.emplace_back();
  glGetIntegeri_v(GL_IMAGE_BINDING_NAME, unit, &image.id);
  glGetIntegeri_v(GL_IMAGE_BINDING_LEVEL, unit, &image.level);
  glGetIntegeri_v(GL_IMAGE_BINDING_LAYERED, unit, &image.layered);
  glGetIntegeri_v(GL_IMAGE_BINDING_LAYER, unit, &image.layer);
  glGetIntegeri_v(GL_IMAGE_BINDING_ACCESS, unit, &image.access);
  glGetIntegeri_v(GL_IMAGE_BINDING_FORMAT, unit, &image.format);
  // Some drivers start an empty unit with desktop GL's format, which ES lacks.
  if (image.format == GL_R8) image.format = GL_R32UI;
}

void SavedBindings::SaveTexture(GLuint unit, GLenum target) {
  for (const Texture& saved : textures_) {
    if (saved.unit == unit && saved.target == target) return;
  }
  glActiveTexture(GL_TEXTURE0 + unit);
  textures_.push_back({unit, target, TextureBinder::Bound(target),
                       static_cast<GLuint>(GetInteger(GL_SAMPLER_BINDING))});
}

SavedBindings::~SavedBindings() {
  for (GLuint i = 0; i < buffers_.size(); ++i) {
    Restore(GL_SHADER_STORAGE_BUFFER, i, buffers_[i]);
  }
  if (counters_) Restore(GL_ATOMIC_COUNTER_BUFFER, 0, counter_);
  for (GLuint i = 0; i < images_.size(); ++i) {
    const Image& image = images_[i];
    glBindImageTexture(i, image.id, image.level, image.layered, image.layer,
                       image.access, image.format);
  }
  for (const Texture& texture : textures_) {
    glActiveTexture(GL_TEXTURE0 + texture.unit);
    glBindTexture(texture.target, texture.id);
    glBindSampler(texture.unit, texture.sampler);
  }
  glActiveTexture(active_texture_);
  // A program that the caller had deleted lived only while it was in use.
  glUseProgram(glIsProgram(program_) ? program_ : 0);
}

}  // namespace glinfer::gl
