#include "runtime/end.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "runtime/command_list.h"

namespace glinfer {

void End::SetTensor(const Tensor& tensor, int64_t host_bytes) {
  tensor_ = tensor;
  bytes_ = host_bytes;
}

absl::Status End::Named(const absl::Status& status) const {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(name_, ": ", status.message())};
}

absl::Status End::Check(const Binding& wanted) const {
  if (wanted.kind == Binding::kHost) return absl::OkStatus();
  return Named(CheckObject(wanted));
}

absl::Status End::CheckObject(const Binding& wanted) const {
  gl::Context& context = device_->context();
  if (wanted.kind == Binding::kTexture) {
    ASSIGN_OR_RETURN(
        const gl::GlTexture texture,
        gl::GlTexture::Borrow(context, wanted.id, SpecOf(tensor_)));
    if (tensor_.role == Tensor::kInput) return absl::OkStatus();
    return texture.AsImage(gl::Access::kWrite).status();
  }
  const int alignment = device_->info().buffer_alignment;
  const auto offset = static_cast<int64_t>(wanted.offset);
  if (offset < 0 || offset > INT64_MAX / 2 || offset % alignment != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("wanted an offset that is a multiple of ", alignment,
                     ", but was given ", offset));
  }
  return gl::GlBuffer::Borrow(context, wanted.id, offset + tensor_.bytes())
      .status();
}

absl::StatusOr<gl::BufferRange> End::Locate() {
  crossed_ = is_on_host() && bytes_ > 0;
  if (state) {
    const bool is_next = tensor_.role == Tensor::kOutput && !is_in_place;
    return is_next ? state->Next() : state->Current();
  }
  if (held) return held->range();
  if (binding.kind == Binding::kHost) {
    RETURN_IF_ERROR(channel_.Resize(*device_, bytes_));
    return channel_.range();
  }
  // GL would silently make a new object for an id that was deleted since.
  RETURN_IF_ERROR(Check(binding));
  return gl::BufferRange{binding.id, static_cast<int64_t>(binding.offset),
                         tensor_.bytes()};
}

absl::StatusOr<absl::Span<char>> End::Lend() {
  if (tensor_.storage.memory != Memory::kBuffer) {
    return Named(
        absl::InvalidArgumentError("a texture has no host memory to lend"));
  }
  RETURN_IF_ERROR(channel_.Resize(*device_, bytes_));
  return absl::MakeSpan(reinterpret_cast<char*>(channel_.memory()), bytes_);
}

absl::Status End::Hold() {
  const int64_t bytes = WholeVectors(bytes_);
  const std::vector<char> contents(bytes);
  ASSIGN_OR_RETURN(auto buffer, device_->pool().AcquireBuffer(bytes));
  RETURN_IF_ERROR(buffer->Write(contents.data(), bytes));
  held = std::move(buffer);
  return absl::OkStatus();
}

absl::Status End::CheckApartFrom(const End& output) const {
  const Binding& other = output.binding;
  if (binding.kind == Binding::kHost || binding.kind != other.kind ||
      binding.id != other.id) {
    return absl::OkStatus();
  }
  const bool is_buffer = binding.kind == Binding::kBuffer;
  if (is_buffer && (binding.offset >= other.offset + output.tensor_.bytes() ||
                    other.offset >= binding.offset + tensor_.bytes())) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(name_, " and ", output.name_, " overlap in ",
                   is_buffer ? "buffer " : "texture ", binding.id,
                   "; an output needs memory of its own"));
}

}  // namespace glinfer
