// Moving tensors between host memory and the buffers that kernels use.
//
// A run is, inside one Context::Run: Upload, the dispatches, Download. None of
// them allocates.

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
  // The host writes an input's channel, and reads an output's.
  explicit Channel(gl::HostAccess access) : access_(access) {}

  // Call it before all else. Another size loses the contents, and reuses the
  // host memory if that is large enough.
  absl::Status Resize(Device& device, int64_t bytes);

  // For kernels. Its size is rounded up to whole vec4s.
  gl::BufferRange range() const;

  // Using this in place of the caller's own memory saves a copy. An input's is
  // slow to read, and must not change while a run that has not been waited for
  // is under way. An output's is read-only, and holds until the next run.
  uint8_t* memory();

  // In both, a null pointer stands for memory().
  struct Input {
    Channel* channel;
    const void* from;
  };
  struct Output {
    Channel* channel;
    void* to;
  };

  // Gives later dispatches the data. Waits first for any unfinished run, which
  // may still be reading the channels.
  static absl::Status Upload(Device& device, absl::Span<const Input> inputs);
  // Waits for all queued work, even with no outputs, and fetches its results.
  static absl::Status Download(Device& device,
                               absl::Span<const Output> outputs);

 private:
  struct Chunks;

  absl::Status Send(Device& device, const uint8_t* from);
  absl::Status StartFetching(gl::Context& context, uint8_t* to, Chunks& chunks);

  gl::HostAccess access_;
  int64_t bytes_ = -1;
  std::shared_ptr<const gl::GlBuffer> buffer_;  // Unless kernels use `mapped_`.
  std::optional<gl::GlBuffer> mapped_;
  std::vector<uint8_t> unmapped_;  // Lent where there is no `mapped_`.
};

// `bytes`, rounded up to at least one vec4.
int64_t WholeVectors(int64_t bytes);

// Fills `target` with data that crosses only once, such as weights. It goes
// from the end to the start, and reads from an offset only after
// `await(offset)`, so that other threads can still be writing the rest.
absl::Status UploadOnce(Device& device, const char* data,
                        const gl::GlBuffer& target,
                        absl::FunctionRef<void(int64_t)> await);

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_TRANSFER_H_
