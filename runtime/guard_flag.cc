#include "runtime/guard_flag.h"

#include <cstring>

#include "common/status_macros.h"

namespace glinfer {

absl::StatusOr<GuardFlag> GuardFlag::CreateOnGpu(gl::Context& context) {
  const uint32_t zero = 0;
  ASSIGN_OR_RETURN(gl::GlBuffer counter,
                   gl::GlBuffer::Create(context, sizeof zero, &zero));
  return GuardFlag(std::move(counter));
}

absl::StatusOr<GuardFlag> GuardFlag::Create(gl::Context& context) {
  ASSIGN_OR_RETURN(GuardFlag zero, CreateOnGpu(context));
  if (!context.capabilities().persistent_mapping) return zero;
  ASSIGN_OR_RETURN(gl::GlBuffer mapped,
                   gl::GlBuffer::CreateMapped(context, sizeof(uint32_t),
                                              gl::HostAccess::kRead));
  RETURN_IF_ERROR(zero.counter_.CopyTo(mapped, mapped.bytes()));
  RETURN_IF_ERROR(context.Finish());
  return GuardFlag(std::move(mapped));
}

absl::StatusOr<bool> GuardFlag::IsRaised() const {
  uint32_t count = 0;
  if (counter_.mapping() != nullptr) {
    std::memcpy(&count, counter_.mapping(), sizeof count);
  } else {
    RETURN_IF_ERROR(counter_.Read(&count, sizeof count));
  }
  return count != 0;
}

absl::Status GuardFlag::Lower() const {
  const uint32_t zero = 0;
  return counter_.Write(&zero, sizeof zero);
}

}  // namespace glinfer
