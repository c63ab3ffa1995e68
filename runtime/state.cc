#include "runtime/state.h"

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "runtime/transfer.h"

namespace glinfer {

absl::Status State::Allocate(Buffer& buffer) {
  if (buffer != nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(buffer, device_.pool().AcquireBuffer(WholeVectors(bytes_)));
  return absl::OkStatus();
}

absl::Status State::WriteInitial() {
  std::string bytes(bytes_, '\0');
  for (size_t i = 0; !initial_.empty() && i < bytes.size(); ++i) {
    bytes[i] = initial_[i % initial_.size()];
  }
  return Write(bytes.data());
}

absl::StatusOr<gl::BufferRange> State::Current() {
  if (contents_ == Contents::kSpoilt) {
    return absl::FailedPreconditionError(
        absl::StrCat("a failed run may have half changed the state ", name_,
                     "; write it or reset it"));
  }
  if (contents_ == Contents::kInitial) RETURN_IF_ERROR(WriteInitial());
  return current_->range();
}

absl::StatusOr<gl::BufferRange> State::Next() {
  RETURN_IF_ERROR(Allocate(next_));
  return next_->range();
}

void State::Advance() {
  std::swap(current_, next_);
  contents_ = Contents::kInBuffer;
}

absl::Status State::Save() {
  RETURN_IF_ERROR(Allocate(next_));
  return current_->CopyTo(*next_, WholeVectors(bytes_));
}

absl::Status State::Restore() {
  return next_->CopyTo(*current_, WholeVectors(bytes_));
}

absl::Status State::Read(void* to) {
  return device_.context().Run([&] {
    RETURN_IF_ERROR(Current().status());
    return bytes_ > 0 ? current_->Read(to, bytes_) : absl::OkStatus();
  });
}

absl::Status State::Write(const void* from) {
  return device_.context().Run([&] {
    RETURN_IF_ERROR(Allocate(current_));
    if (bytes_ > 0) RETURN_IF_ERROR(current_->Write(from, bytes_));
    contents_ = Contents::kInBuffer;
    return absl::OkStatus();
  });
}

void State::Reset() {
  const auto reset = [&] {
    contents_ = Contents::kInitial;
    return absl::OkStatus();
  };
  // A context that cannot be used any more fails the next run as well.
  device_.context().Run(reset).IgnoreError();
}

}  // namespace glinfer
