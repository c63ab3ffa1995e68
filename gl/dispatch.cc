#include "gl/dispatch.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/container/inlined_vector.h"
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

// Binds what one dispatch after another needs, and leaves out each call that
// would change nothing.
class Bindings {
 public:
  explicit Bindings(const Context& context) : context_(context) {}
  ~Bindings() {
    for (const GLuint& view : views_) glDeleteTextures(1, &view);
  }

  void Set(const Dispatch& dispatch) {
    if (std::exchange(program_, dispatch.program) != dispatch.program) {
      glUseProgram(program_);
    }
    if (dispatch.counter != 0 && dispatch.counter != counter_) {
      counter_ = dispatch.counter;
      glBindBufferBase(GL_ATOMIC_COUNTER_BUFFER, 0, counter_);
    }
    for (GLuint i = 0; i < dispatch.buffers.size(); ++i) {
      SetBuffer(i, dispatch.buffers[i]);
    }
    for (GLuint i = 0; i < dispatch.images.size(); ++i) {
      SetImage(i, dispatch.images[i]);
    }
    for (GLuint i = 0; i < dispatch.samplers.size(); ++i) {
      SetSampler(i, dispatch.samplers[i]);
    }
  }

 private:
  // What has been bound to each unit, from unit 0 up.
  template <typename... Fields>
  using Units = absl::InlinedVector<std::tuple<Fields...>, 16>;

  // Records what `unit` is to hold, and returns whether that is a change.
  template <typename... Fields>
  static bool Changes(Units<Fields...>& units, GLuint unit, Fields... fields) {
    const std::tuple<Fields...> wanted(fields...);
    if (unit < units.size())
      return std::exchange(units[unit], wanted) != wanted;
    units.push_back(wanted);
    return true;
  }

  void SetBuffer(GLuint unit, const BufferRange& range) {
    if (!Changes(buffers_, unit, range.id, range.offset, range.bytes)) return;
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, unit, range.id, range.offset,
                      range.bytes);
    if (!context_.info().fetches_blocks) return;
    if (unit == views_.size()) glGenTextures(1, &views_.emplace_back());
    glActiveTexture(GL_TEXTURE0 + context_.info().max_samplers + unit);
    glBindTexture(GL_TEXTURE_BUFFER, views_[unit]);
    glTexBufferRange(GL_TEXTURE_BUFFER, GL_RGBA32UI, range.id, range.offset,
                     range.bytes);
  }

  void SetImage(GLuint unit, const ImageBinding& image) {
    constexpr GLenum kAccess[] = {GL_READ_ONLY, GL_WRITE_ONLY, GL_READ_WRITE};
    if (!Changes(images_, unit, image.id, image.format, image.access)) return;
    glBindImageTexture(unit, image.id, 0, /*layered=*/GL_TRUE, 0,
                       kAccess[static_cast<int>(image.access)],
                       TraitsOf(image.format).internal_format);
  }

  void SetSampler(GLuint unit, const SamplerBinding& texture) {
    if (Changes(textures_, unit, texture.id, texture.kind)) {
      glActiveTexture(GL_TEXTURE0 + unit);
      glBindTexture(TargetOf(texture.kind), texture.id);
    }
    const uint32_t sampler =
        texture.sampler != 0 ? texture.sampler : context_.nearest_sampler();
    if (Changes(samplers_, unit, sampler)) glBindSampler(unit, sampler);
  }

  const Context& context_;
  uint32_t program_ = 0;
  uint32_t counter_ = 0;
  Units<uint32_t, int64_t, int64_t> buffers_;
  Units<uint32_t, TextureFormat, Access> images_;
  Units<uint32_t, TextureKind> textures_;
  Units<uint32_t> samplers_;
  absl::InlinedVector<GLuint, 16> views_;  // The buffers, as textures.
};

// Queues the dispatch, whose program and bindings are set.
void Launch(const Dispatch& dispatch) {
  const auto [columns, rows, layers] = dispatch.groups;
  const int64_t groups = int64_t{columns} * rows;
  if (dispatch.slices == 1 || groups == 1) {
    glDispatchCompute(columns, rows, layers);
    return;
  }
  const auto step = static_cast<int>(
      std::clamp<int64_t>(groups / dispatch.slices, 1, columns));
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; column += step) {
      glUniform2ui(0, column, row);
      glDispatchCompute(std::min(step, columns - column), 1, 1);
      glFlush();
    }
  }
  glUniform2ui(0, 0, 0);  // Other dispatches may share the program.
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
  return Replay(context, dispatches);
}

absl::Status Replay(Context& context, absl::Span<const Dispatch> dispatches) {
  return context.Run([&] {
    std::optional<SavedBindings> callers;
    if (context.borrowed()) {
      callers.emplace(context.info(), dispatches);
      glMemoryBarrier(GL_ALL_BARRIER_BITS);  // After the caller's shaders.
    }
    const GLbitfield bits = BarrierBits(context.capabilities(), dispatches);
    // An idle GPU starts at the first flush, and each flush costs the host as
    // much as a few dispatches. So flush early, and then ever more rarely.
    const size_t interval = context.info().flush_interval;
    size_t next_flush = interval != 0 ? interval : 4;
    Bindings bindings(context);
    for (size_t i = 0; i < dispatches.size(); ++i) {
      const Dispatch& dispatch = dispatches[i];
      if (i > 0 && dispatch.barrier) glMemoryBarrier(bits);
      if (i == next_flush) {
        glFlush();
        next_flush = interval != 0 ? i + interval : 4 * i;
      }
      bindings.Set(dispatch);
      Launch(dispatch);
    }
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    context.MarkBusy();
    return absl::OkStatus();
  });
}

}  // namespace glinfer::gl
