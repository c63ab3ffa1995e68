// Gives frames to an Executable whose graph has an image input.

#ifndef GLINFER_RUNTIME_FRAME_FEEDER_H_
#define GLINFER_RUNTIME_FRAME_FEEDER_H_

#include <array>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "common/types.h"
#include "gl/buffer.h"
#include "gl/texture.h"
#include "image/frame.h"
#include "image/placement.h"
#include "runtime/device.h"
#include "runtime/executable.h"

namespace glinfer {

class FrameFeeder {
 public:
  // For a graph in which BuildImageInput accepted `input` and `model_shape`.
  FrameFeeder(std::shared_ptr<Device> device, const ImageInput& input,
              const Shape& model_shape);

  // Binds or fills the inputs that BuildImageInput added, of which `first` is
  // the first; give Run null pointers for them. Host memory is copied at once,
  // and textures are read by each run until the next call.
  absl::StatusOr<FrameMatrix> Feed(const Frame& frame, Executable& executable,
                                   int first);

 private:
  absl::Status CopyPlanes(const Frame& frame, Executable& executable,
                          int first);
  absl::Status BindPlanes(const Frame& frame, Executable& executable,
                          int first);
  absl::Status SendPlacement(const Placement& placement);

  std::shared_ptr<Device> device_;
  ImageInput input_;
  Extent model_;
  std::shared_ptr<const gl::GlBuffer> placement_;
  std::optional<std::array<AxisPlacement, 2>> sent_;
  std::optional<gl::GlTexture> egl_image_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_FRAME_FEEDER_H_
