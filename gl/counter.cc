#include "gl/counter.h"

#include <cstring>

#include "common/status_macros.h"

namespace glinfer::gl {

absl::StatusOr<GlCounter> GlCounter::Create(Context& context) {
  const uint32_t zero = 0;
  ASSIGN_OR_RETURN(GlBuffer buffer,
                   GlBuffer::Create(context, sizeof zero, &zero));
  return GlCounter(std::move(buffer));
}

absl::StatusOr<GlCounter> GlCounter::CreateMapped(Context& context) {
  ASSIGN_OR_RETURN(GlCounter zero, Create(context));
  if (!context.capabilities().persistent_mapping) return zero;
  ASSIGN_OR_RETURN(
      GlBuffer mapped,
      GlBuffer::CreateMapped(context, sizeof(uint32_t), HostAccess::kRead));
  RETURN_IF_ERROR(zero.buffer_.CopyTo(mapped, mapped.bytes()));
  RETURN_IF_ERROR(context.Finish());
  return GlCounter(std::move(mapped));
}

absl::StatusOr<uint32_t> GlCounter::Read() const {
  uint32_t count = 0;
  if (buffer_.mapping() != nullptr) {
    std::memcpy(&count, buffer_.mapping(), sizeof count);
  } else {
    RETURN_IF_ERROR(buffer_.Read(&count, sizeof count));
  }
  return count;
}

}  // namespace glinfer::gl
