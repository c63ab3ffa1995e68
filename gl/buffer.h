// Storage buffers.

#ifndef GLINFER_GL_BUFFER_H_
#define GLINFER_GL_BUFFER_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "gl/ids.h"

namespace glinfer::gl {

// What a shader's storage block sees. `offset` is a multiple of
// DeviceInfo::buffer_alignment.
struct BufferRange {
  uint32_t id = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
};

enum class HostAccess { kWrite, kRead };

class GlBuffer {
 public:
  // With null `data`, the contents are undefined.
  static absl::StatusOr<GlBuffer> Create(Context& context, int64_t bytes,
                                         const void* data = nullptr);

  // A buffer that stays mapped, coherently, while shaders use it. Needs
  // Capabilities::persistent_mapping.
  static absl::StatusOr<GlBuffer> CreateMapped(Context& context, int64_t bytes,
                                               HostAccess access);

  // The caller's buffer, which is never deleted here. Fails unless it exists
  // and holds `min_bytes`.
  static absl::StatusOr<GlBuffer> Borrow(Context& context, uint32_t id,
                                         int64_t min_bytes = 0);

  uint32_t id() const { return static_cast<uint32_t>(id_.name()); }
  int64_t bytes() const { return bytes_; }
  BufferRange range() const { return {id(), 0, bytes_}; }
  uint8_t* mapping() const { return mapping_; }  // Null unless CreateMapped.

  // Both take their turn after the work queued so far. Not for mapped buffers.
  absl::Status Write(const void* data, int64_t bytes, int64_t offset = 0) const;
  absl::Status Read(void* data, int64_t bytes, int64_t offset = 0) const;

  // Queues a copy of one stretch to `target`, by default at the same offset.
  absl::Status CopyTo(
      const GlBuffer& target, int64_t bytes, int64_t offset = 0,
      std::optional<int64_t> target_offset = std::nullopt) const;

 private:
  GlBuffer(BufferId id, int64_t bytes) : id_(std::move(id)), bytes_(bytes) {}

  absl::Status CheckRange(int64_t bytes, int64_t offset) const;

  BufferId id_;
  int64_t bytes_;
  uint8_t* mapping_ = nullptr;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_BUFFER_H_
