// Moving tensors between host memory and the buffers that kernels use.
//
// A run is, inside one Context::Run: Upload, gl::Submit, Download. None of them
// allocates.

#ifndef GLINFER_RUNTIME_TRANSFER_H_
#define GLINFER_RUNTIME_TRANSFER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gl/buffer.h"
#include "runtime/device.h"

namespace glinfer {

// A buffer for kernels, and host memory that the caller may borrow. They are
// the same memory where the driver allows it and it is fastest.
class Channel {
 public:
  // For kernels. Its size is rounded up to whole vec4s.
  gl::BufferRange range() const {
    return (buffer_ != nullptr ? *buffer_ : *mapped_).range();
  }

  int64_t bytes() const { return bytes_; }

  // Using this in place of the caller's own memory saves a copy. An input's is
  // slow to read, and must not change while a run that has not been waited for
  // is under way. An output's is read-only, and holds until the next run.
  uint8_t* memory();

 protected:
  explicit Channel(int64_t bytes) : bytes_(bytes) {}

  int64_t bytes_;
  std::shared_ptr<const gl::GlBuffer> buffer_;  // Unless kernels use `mapped_`.
  std::optional<gl::GlBuffer> mapped_;
  std::vector<uint8_t> unmapped_;  // Lent where there is no `mapped_`.
};

class InputChannel : public Channel {
 public:
  static absl::StatusOr<InputChannel> Create(Device& device, int64_t bytes);

  struct Transfer {
    InputChannel* channel;
    const void* from;  // bytes() long. It may be memory().
  };

  // Gives later dispatches the data. Waits first for any unfinished run, which
  // may still be reading the channels.
  static absl::Status Upload(Device& device,
                             absl::Span<const Transfer> transfers);

 private:
  using Channel::Channel;
};

class OutputChannel : public Channel {
 public:
  static absl::StatusOr<OutputChannel> Create(Device& device, int64_t bytes);

  struct Transfer {
    OutputChannel* channel;
    void* to;  // bytes() long. It may be memory().
  };

  // Waits for all queued work, even with no transfers, and fetches its results.
  static absl::Status Download(Device& device,
                               absl::Span<const Transfer> transfers);

 private:
  using Channel::Channel;
};

// Fills the start of `target` with data that crosses only once, such as
// weights.
absl::Status UploadOnce(Device& device, absl::Span<const char> data,
                        const gl::GlBuffer& target);

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_TRANSFER_H_
