#include "gl/buffer.h"

#include <cstring>
#include <limits>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "gl/api.h"
#include "gl/binders.h"

namespace glinfer::gl {
namespace {

constexpr GLenum kTarget = GL_COPY_WRITE_BUFFER;

// Runs `allocate` with `id` bound.
absl::Status Allocate(const BufferId& id, int64_t bytes,
                      absl::FunctionRef<void()> allocate) {
  if (bytes < 0 || bytes > std::numeric_limits<GLsizeiptr>::max()) {
    return absl::InvalidArgumentError(
        absl::StrCat("a buffer cannot have ", bytes, " bytes"));
  }
  const absl::Status status = id.context().Run([&] {
    const BufferBinder binder(kTarget, id.name());
    allocate();
    return absl::OkStatus();
  });
  if (status.ok()) return status;
  return {status.code(), absl::StrCat("cannot allocate a buffer of ", bytes,
                                      " bytes: ", status.message())};
}

absl::Status MapError() {
  return absl::ResourceExhaustedError("cannot map a buffer into host memory");
}

}  // namespace

absl::StatusOr<GlBuffer> GlBuffer::Create(Context& context, int64_t bytes,
                                          const void* data) {
  return context.Make<GlBuffer>([&]() -> absl::StatusOr<GlBuffer> {
    GlBuffer buffer(BufferId(context), bytes);
    RETURN_IF_ERROR(Allocate(buffer.id_, bytes, [&] {
      // The other hints invite drivers to move the buffer to host memory.
      glBufferData(kTarget, bytes, data, GL_STATIC_DRAW);
    }));
    return buffer;
  });
}

absl::StatusOr<GlBuffer> GlBuffer::CreateMapped(Context& context, int64_t bytes,
                                                HostAccess access) {
  if (!context.capabilities().persistent_mapping) {
    return absl::UnimplementedError(
        "a persistent mapping needs GL_EXT_buffer_storage");
  }
  const bool reads = access == HostAccess::kRead;
  const GLbitfield flags = GL_MAP_PERSISTENT_BIT_EXT | GL_MAP_COHERENT_BIT_EXT |
                           (reads ? GL_MAP_READ_BIT : GL_MAP_WRITE_BIT);
  return context.Make<GlBuffer>([&]() -> absl::StatusOr<GlBuffer> {
    GlBuffer buffer(BufferId(context), bytes);
    // Each side reads fastest from its own memory.
    RETURN_IF_ERROR(Allocate(buffer.id_, bytes, [&] {
      glBufferStorageEXT(kTarget, bytes, nullptr,
                         flags | (reads ? GL_CLIENT_STORAGE_BIT_EXT : 0));
    }));
    const BufferBinder binder(kTarget, buffer.id());
    buffer.mapping_ =
        static_cast<uint8_t*>(glMapBufferRange(kTarget, 0, bytes, flags));
    if (buffer.mapping_ == nullptr) return MapError();
    return buffer;
  });
}

absl::StatusOr<GlBuffer> GlBuffer::Borrow(Context& context, uint32_t id,
                                          int64_t min_bytes) {
  return context.Make<GlBuffer>([&]() -> absl::StatusOr<GlBuffer> {
    if (!glIsBuffer(id)) {
      return absl::InvalidArgumentError(
          absl::StrCat("wanted a buffer of at least ", min_bytes,
                       " bytes, but was given id ", id,
                       ", which is deleted or is no buffer of this context"));
    }
    const BufferBinder binder(kTarget, id);
    GLint64 bytes = 0;
    glGetBufferParameteri64v(kTarget, GL_BUFFER_SIZE, &bytes);
    GlBuffer buffer(BufferId(context, id), bytes);
    RETURN_IF_ERROR(buffer.CheckRange(min_bytes, 0));
    return buffer;
  });
}

absl::Status GlBuffer::CheckRange(int64_t bytes, int64_t offset) const {
  if (bytes >= 0 && offset >= 0 && bytes <= bytes_ - offset) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("wanted ", bytes, " bytes",
                   offset != 0 ? absl::StrCat(" at offset ", offset) : "",
                   ", but was given buffer ", id(), " of ", bytes_, " bytes"));
}

absl::Status GlBuffer::Write(const void* data, int64_t bytes,
                             int64_t offset) const {
  RETURN_IF_ERROR(CheckRange(bytes, offset));
  return id_.context().Run([&] {
    const BufferBinder binder(kTarget, id());
    glBufferSubData(kTarget, offset, bytes, data);
    return absl::OkStatus();
  });
}

absl::Status GlBuffer::Read(void* data, int64_t bytes, int64_t offset) const {
  RETURN_IF_ERROR(CheckRange(bytes, offset));
  if (bytes == 0) return absl::OkStatus();
  return id_.context().Run([&] {
    const BufferBinder binder(kTarget, id());
    const void* mapped =
        glMapBufferRange(kTarget, offset, bytes, GL_MAP_READ_BIT);
    if (mapped == nullptr) return MapError();
    std::memcpy(data, mapped, bytes);
    return glUnmapBuffer(kTarget)
               ? absl::OkStatus()
               : absl::DataLossError("the driver lost a buffer's contents");
  });
}

absl::Status GlBuffer::CopyTo(const GlBuffer& target, int64_t bytes,
                              int64_t offset,
                              std::optional<int64_t> target_offset) const {
  const int64_t to_offset = target_offset.value_or(offset);
  RETURN_IF_ERROR(CheckRange(bytes, offset));
  RETURN_IF_ERROR(target.CheckRange(bytes, to_offset));
  return id_.context().Run([&] {
    const BufferBinder from(GL_COPY_READ_BUFFER, id());
    const BufferBinder to(GL_COPY_WRITE_BUFFER, target.id());
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, offset,
                        to_offset, bytes);
    id_.context().MarkBusy();
    return absl::OkStatus();
  });
}

}  // namespace glinfer::gl
