#include "runtime/image/frame_feeder.h"

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "gl/fence.h"
#include "image/frame_graph.h"
#include "image/planes.h"
#include "runtime/device_resources.h"

namespace glinfer {

FrameFeeder::FrameFeeder(Device& device, const std::string& name)
    : device_(device), placement_(device, gl::HostAccess::kWrite, name) {
  for (size_t i = 0; i < Frame().planes.size(); ++i) {
    planes_.emplace_back(device, gl::HostAccess::kWrite,
                         absl::StrCat("plane ", i, " of ", name));
  }
}

void FrameFeeder::AppendEnds(const ImageInput& input, std::vector<End*>& ends) {
  plane_count_ = PlanesOf(input.format, {}).size();
  for (size_t i = 0; i < plane_count_; ++i) ends.push_back(&planes_[i]);
  ends.push_back(&placement_);
}

void FrameFeeder::AppendUploads(std::vector<Channel::Input>& uploads) {
  for (size_t i = 0; i < plane_count_; ++i) {
    if (planes_[i].crossed())
      uploads.push_back({&planes_[i].channel(), nullptr});
  }
}

void FrameFeeder::ForgetFrame() {
  has_frame_ = false;
  for (End& plane : planes_) plane.binding = Binding::Host();
  egl_image_.reset();
}

absl::StatusOr<FrameMatrix> FrameFeeder::Feed(const Frame& frame,
                                              const ImageInput& input,
                                              const Shape& model_shape) {
  has_frame_ = false;
  ASSIGN_OR_RETURN(const Placement placement,
                   Place(frame, input, ModelExtent(model_shape, input.nchw)));
  gl::Context& context = device_.context();
  RETURN_IF_ERROR(context.Run([&] {
    if (frame.gl_sync != nullptr) {
      RETURN_IF_ERROR(gl::QueueWaitForGlSync(context, frame.gl_sync));
    }
    if (frame.egl_sync != nullptr) {
      RETURN_IF_ERROR(gl::QueueWaitForEglSync(context, frame.egl_sync));
    }
    RETURN_IF_ERROR(input.source == FrameSource::kHost
                        ? CopyPlanes(frame, input)
                        : BindPlanes(frame, input));
    return SendPlacement(placement);
  }));
  has_frame_ = true;
  return placement.matrix;
}

// A smaller frame goes in the corner of the planes that were compiled for.
absl::Status FrameFeeder::CopyPlanes(const Frame& frame,
                                     const ImageInput& input) {
  ASSIGN_OR_RETURN(const Extent size, SizeOf(frame, input));
  ASSIGN_OR_RETURN(const auto planes, LocatePlanes(frame, input.format, size));
  if (device_.context().busy()) RETURN_IF_ERROR(device_.context().Finish());
  const auto shapes = PlanesOf(input.format, size);
  const auto compiled = PlanesOf(input.format, {input.width, input.height});
  for (size_t i = 0; i < shapes.size(); ++i) {
    ASSIGN_OR_RETURN(const absl::Span<char> to, planes_[i].Lend());
    const auto* from = static_cast<const char*>(planes[i].data);
    const int64_t pitch = compiled[i].row_bytes();
    const int64_t row = shapes[i].row_bytes();
    if (planes[i].stride == pitch) {
      device_.resources().copier.Copy(to.data(), from,
                                      (shapes[i].height - 1) * pitch + row);
      continue;
    }
    for (int64_t y = 0; y < shapes[i].height; ++y) {
      std::memcpy(to.data() + y * pitch, from + y * planes[i].stride, row);
    }
  }
  return absl::OkStatus();
}

absl::Status FrameFeeder::BindPlanes(const Frame& frame,
                                     const ImageInput& input) {
  gl::Context& context = device_.context();
  if (input.source == FrameSource::kEglImage) {
    ASSIGN_OR_RETURN(gl::GlTexture texture,
                     gl::GlTexture::FromEglImage(context, frame.egl_image,
                                                 input.width, input.height));
    RETURN_IF_ERROR(BindPlane(0, texture.id()));
    egl_image_ = std::move(texture);
    return absl::OkStatus();
  }
  for (size_t i = 0; i < plane_count_; ++i) {
    if (frame.planes[i].texture == 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          "wanted a texture for plane ", i, ", but was given id 0"));
    }
    RETURN_IF_ERROR(BindPlane(i, frame.planes[i].texture));
  }
  return absl::OkStatus();
}

absl::Status FrameFeeder::BindPlane(size_t plane, uint32_t texture) {
  RETURN_IF_ERROR(planes_[plane].Check(Binding::Texture(texture)));
  planes_[plane].binding = Binding::Texture(texture);
  return absl::OkStatus();
}

// An ordinary write takes its turn in the queue, so frames need not wait for
// each other as they would for mapped memory.
absl::Status FrameFeeder::SendPlacement(const Placement& placement) {
  constexpr size_t kBytes = sizeof placement.axes;
  if (sent_ && std::memcmp(&*sent_, &placement.axes, kBytes) == 0) {
    return absl::OkStatus();
  }
  if (placement_.held == nullptr) {
    ASSIGN_OR_RETURN(placement_.held, device_.pool().AcquireBuffer(kBytes));
  }
  RETURN_IF_ERROR(placement_.held->Write(&placement.axes, kBytes));
  sent_ = placement.axes;
  return absl::OkStatus();
}

}  // namespace glinfer
