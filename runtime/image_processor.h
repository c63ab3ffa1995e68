// Converts between buffers and image tensors, and resizes image tensors.

#ifndef GLINFER_RUNTIME_IMAGE_PROCESSOR_H_
#define GLINFER_RUNTIME_IMAGE_PROCESSOR_H_

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "common/resize_options.h"
#include "common/types.h"
#include "gl/fence.h"
#include "runtime/device.h"
#include "runtime/image_tensor.h"

namespace glinfer {

class Executor;

// A batch of images in a storage buffer, with no gaps. Its size in bytes must
// be rounded up to a multiple of four elements.
struct BufferTensor {
  uint32_t id = 0;
  BufferLayout layout = BufferLayout::kNhwc;
  DType type = DType::kFloat32;  // Or kFloat16 or kUint8.
  int64_t offset = 0;
};

// Values keep their meaning where types differ, and are rounded and saturated
// to bytes. A float meets a normalised texel as 0 to 1, and a byte as it is.
//
// Each call waits for its result or, given `fence`, sets that and returns at
// once. The programs of recent calls are kept. Thread-safe.
class ImageProcessor {
 public:
  explicit ImageProcessor(std::shared_ptr<Device> device);
  ~ImageProcessor();

  // The buffer has the shape of the image.
  absl::Status Convert(const BufferTensor& from, const ImageTensor& to,
                       std::optional<gl::GlFence>* fence = nullptr);
  absl::Status Convert(const ImageTensor& from, const BufferTensor& to,
                       std::optional<gl::GlFence>* fence = nullptr);

  // The two have the same batch and channels, and different textures.
  absl::Status Resize(const ImageTensor& from, const ImageTensor& to,
                      const ResizeOptions& options = {},
                      std::optional<gl::GlFence>* fence = nullptr);

 private:
  struct Side;
  using Key = std::vector<double>;

  absl::Status Run(const Side& from, const Side& to,
                   const ResizeOptions* resize,
                   std::optional<gl::GlFence>* fence);
  absl::StatusOr<Executor*> Find(const Side& from, const Side& to,
                                 const ResizeOptions* resize);

  const std::shared_ptr<Device> device_;
  // The most recently used first; under the context's lock.
  std::list<std::pair<Key, std::unique_ptr<Executor>>> recent_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_IMAGE_PROCESSOR_H_
