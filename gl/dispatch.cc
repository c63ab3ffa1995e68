#include "gl/dispatch.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "gl/api.h"
#include "gl/saved_bindings.h"

namespace glinfer::gl {
namespace {

absl::Status CheckLimit(int64_t wanted, int64_t most, const char* what) {
  if (wanted <= most) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "wanted ", wanted, " ", what, ", but the device allows ", most));
}

GLbitfield BarrierBits(const Capabilities& capabilities,
                       absl::Span<const Dispatch> dispatches) {
  GLbitfield bits = GL_SHADER_STORAGE_BARRIER_BIT;
  if (capabilities.buffers_need_fetch_barrier) {
    bits |= GL_TEXTURE_FETCH_BARRIER_BIT;
  }
  for (const Dispatch& dispatch : dispatches) {
    if (!dispatch.images.empty()) {
      bits |= GL_SHADER_IMAGE_ACCESS_BARRIER_BIT | GL_TEXTURE_FETCH_BARRIER_BIT;
    }
  }
  return bits;
}

void Bind(const Context& context, const Dispatch& dispatch) {
  constexpr GLenum kAccess[] = {GL_READ_ONLY, GL_WRITE_ONLY, GL_READ_WRITE};
  for (GLuint i = 0; i < dispatch.buffers.size(); ++i) {
    const BufferRange& range = dispatch.buffers[i];
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, i, range.id, range.offset,
                      range.bytes);
  }
  for (GLuint i = 0; i < dispatch.images.size(); ++i) {
    const ImageBinding& image = dispatch.images[i];
    glBindImageTexture(i, image.id, 0, /*layered=*/GL_TRUE, 0,
                       kAccess[static_cast<int>(image.access)],
                       TraitsOf(image.format).internal_format);
  }
  for (GLuint i = 0; i < dispatch.samplers.size(); ++i) {
    const SamplerBinding& texture = dispatch.samplers[i];
    glActiveTexture(GL_TEXTURE0 + i);
    glBindTexture(TargetOf(texture.kind), texture.id);
    glBindSampler(
        i, texture.sampler != 0 ? texture.sampler : context.nearest_sampler());
  }
}

}  // namespace

absl::Status CheckLimits(const DeviceInfo& info, const Dispatch& dispatch) {
  for (const int groups : dispatch.groups) {
    RETURN_IF_ERROR(
        CheckLimit(groups, info.max_groups, "work groups along one axis"));
  }
  for (const BufferRange& range : dispatch.buffers) {
    RETURN_IF_ERROR(CheckLimit(range.bytes, info.max_block_bytes,
                               "bytes in one storage block"));
    if (range.offset % info.buffer_alignment != 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          "wanted a buffer offset that is a multiple of ",
          info.buffer_alignment, ", but was given ", range.offset));
    }
  }
  RETURN_IF_ERROR(CheckLimit(dispatch.buffers.size(), info.max_storage_blocks,
                             "storage blocks in one shader"));
  RETURN_IF_ERROR(CheckLimit(dispatch.images.size(), info.max_images,
                             "images in one shader"));
  RETURN_IF_ERROR(CheckLimit(dispatch.buffers.size() + dispatch.images.size(),
                             info.max_blocks_and_images,
                             "storage blocks and images in one shader"));
  return CheckLimit(dispatch.samplers.size(), info.max_samplers,
                    "samplers in one shader");
}

absl::Status Submit(Context& context, absl::Span<const Dispatch> dispatches) {
  for (const Dispatch& dispatch : dispatches) {
    RETURN_IF_ERROR(CheckLimits(context.info(), dispatch));
  }
  return context.Run([&] {
    std::optional<SavedBindings> callers;
    if (context.borrowed()) {
      callers.emplace(dispatches);
      glMemoryBarrier(GL_ALL_BARRIER_BITS);  // After the caller's shaders.
    }
    const GLbitfield bits = BarrierBits(context.capabilities(), dispatches);
    // An idle GPU starts at the first flush, and each flush costs the host as
    // much as a few dispatches. So flush early, and then ever more rarely.
    const size_t interval = context.info().flush_interval;
    size_t next_flush = interval != 0 ? interval : 4;
    for (size_t i = 0; i < dispatches.size(); ++i) {
      const Dispatch& dispatch = dispatches[i];
      if (i > 0 && dispatch.barrier) glMemoryBarrier(bits);
      if (i == next_flush) {
        glFlush();
        next_flush = interval != 0 ? i + interval : 4 * i;
      }
      if (i == 0 || dispatch.program != dispatches[i - 1].program) {
        glUseProgram(dispatch.program);
      }
      if (dispatch.counter != 0 &&
          (i == 0 || dispatch.counter != dispatches[i - 1].counter)) {
        glBindBufferBase(GL_ATOMIC_COUNTER_BUFFER, 0, dispatch.counter);
      }
      Bind(context, dispatch);
      glDispatchCompute(dispatch.groups[0], dispatch.groups[1],
                        dispatch.groups[2]);
    }
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    context.MarkBusy();
    return absl::OkStatus();
  });
}

}  // namespace glinfer::gl
