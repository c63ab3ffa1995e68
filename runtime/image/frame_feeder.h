// Gives frames to the inputs that BuildImageInput adds to a graph.

#ifndef GLINFER_RUNTIME_IMAGE_FRAME_FEEDER_H_
#define GLINFER_RUNTIME_IMAGE_FRAME_FEEDER_H_

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gl/texture.h"
#include "image/frame.h"
#include "image/placement.h"
#include "runtime/end.h"

namespace glinfer {

// Owns the ends of one image input: one for each plane, and one that says where
// the frame lies in the model's input.
class FrameFeeder {
 public:
  FrameFeeder(Device& device, const std::string& name);

  // Appends the ends that `input` needs, in the graph's order.
  void AppendEnds(const ImageInput& input, std::vector<End*>& ends);
  // Appends the planes that a run must send from host memory.
  void AppendUploads(std::vector<Channel::Input>& uploads);

  // Host memory is copied at once. Textures are read by each run until the next
  // call. After a failure there is no frame.
  absl::StatusOr<FrameMatrix> Feed(const Frame& frame, const ImageInput& input,
                                   const Shape& model_shape);
  bool has_frame() const { return has_frame_; }
  void ForgetFrame();

 private:
  absl::Status CopyPlanes(const Frame& frame, const ImageInput& input);
  absl::Status BindPlanes(const Frame& frame, const ImageInput& input);
  absl::Status BindPlane(size_t plane, uint32_t texture);
  absl::Status SendPlacement(const Placement& placement);

  Device& device_;
  std::vector<End> planes_;
  size_t plane_count_ = 0;  // Those of `planes_` that are in use.
  End placement_;
  bool has_frame_ = false;
  std::optional<std::array<AxisPlacement, 2>> sent_;
  std::optional<gl::GlTexture> egl_image_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_IMAGE_FRAME_FEEDER_H_
