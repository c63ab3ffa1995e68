#include "accelerator/buffer.h"

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "runtime/transfer.h"

namespace glinfer::litert {

absl::StatusOr<void*> Buffer::Lock(bool writes) {
  const std::lock_guard lock(mutex_);
  // Even a writer gets the old contents, since it may write only a part.
  RETURN_IF_ERROR(Fetch());
  if (writes) on_gpu_ = false;
  (writes ? host_wrote_ : host_read_) = true;
  return host_.get();
}

void Buffer::Clear() {
  const std::lock_guard lock(mutex_);
  on_host_ = on_gpu_ = host_wrote_ = false;
}

absl::StatusOr<Buffer::Place> Buffer::PlaceInput(Device* device) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(host_wrote_, false) || device == nullptr) {
    RETURN_IF_ERROR(Fetch());
    return Place{host_.get()};
  }
  RETURN_IF_ERROR(Allocate(*device, gpu_));
  if (!on_gpu_) {
    RETURN_IF_ERROR(Fetch());
    RETURN_IF_ERROR(gpu_->Write(host_.get(), bytes_));
    on_gpu_ = true;
  }
  return Place{nullptr, gpu_->id()};
}

absl::StatusOr<Buffer::Place> Buffer::PlaceOutput(Device* device,
                                                  bool also_input) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(host_read_, false) || device == nullptr) {
    ASSIGN_OR_RETURN(void* const memory, HostMemory());
    return Place{memory};
  }
  std::optional<gl::GlBuffer>& target = also_input ? spare_ : gpu_;
  RETURN_IF_ERROR(Allocate(*device, target));
  return Place{nullptr, target->id()};
}

void Buffer::Commit(const Place& place) {
  const std::lock_guard lock(mutex_);
  on_host_ = place.host != nullptr;
  on_gpu_ = !on_host_;
  if (spare_ && spare_->id() == place.gl_buffer) std::swap(gpu_, spare_);
}

absl::StatusOr<void*> Buffer::HostMemory() {
  if (host_ != nullptr) return host_.get();
  // LiteRT aligns its own buffers so, and its CPU kernels read past their ends.
  constexpr size_t kAlignment = 64;
  void* memory = nullptr;
  if (posix_memalign(&memory, kAlignment, bytes_ + kAlignment) != 0) {
    return absl::ResourceExhaustedError(
        absl::StrCat("no host memory for a buffer of ", bytes_, " bytes"));
  }
  host_.reset(memory);
  return memory;
}

// Brings the host's copy up to date.
absl::Status Buffer::Fetch() {
  if (on_host_) return absl::OkStatus();
  ASSIGN_OR_RETURN(void* const memory, HostMemory());
  if (on_gpu_) {
    RETURN_IF_ERROR(gpu_->Read(memory, bytes_));
  } else {
    std::memset(memory, 0, bytes_);
  }
  on_host_ = true;
  return absl::OkStatus();
}

// Makes `buffer` exist on the device. Data on another goes through the host.
absl::Status Buffer::Allocate(Device& device,
                              std::optional<gl::GlBuffer>& buffer) {
  if (context_ != &device.context()) {
    if (on_gpu_) RETURN_IF_ERROR(Fetch());
    on_gpu_ = false;
    gpu_.reset();
    spare_.reset();
    context_ = &device.context();
  }
  if (buffer) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      buffer, gl::GlBuffer::Create(device.context(), WholeVectors(bytes_)));
  return absl::OkStatus();
}

}  // namespace glinfer::litert
