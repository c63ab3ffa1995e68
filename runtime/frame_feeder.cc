#include "runtime/frame_feeder.h"

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "gl/fence.h"
#include "image/frame_graph.h"
#include "image/planes.h"
#include "runtime/parallel_copy.h"

namespace glinfer {

FrameFeeder::FrameFeeder(std::shared_ptr<Device> device,
                         const ImageInput& input, const Shape& model_shape)
    : device_(std::move(device)),
      input_(input),
      model_(ModelExtent(model_shape, input.nchw)) {}

absl::StatusOr<FrameMatrix> FrameFeeder::Feed(const Frame& frame,
                                              Executable& executable,
                                              int first) {
  ASSIGN_OR_RETURN(const Placement placement, Place(frame, input_, model_));
  gl::Context& context = device_->context();
  RETURN_IF_ERROR(context.Run([&] {
    if (frame.gl_sync != nullptr) {
      RETURN_IF_ERROR(gl::QueueWaitForGlSync(context, frame.gl_sync));
    }
    if (frame.egl_sync != nullptr) {
      RETURN_IF_ERROR(gl::QueueWaitForEglSync(context, frame.egl_sync));
    }
    RETURN_IF_ERROR(input_.source == FrameSource::kHost
                        ? CopyPlanes(frame, executable, first)
                        : BindPlanes(frame, executable, first));
    RETURN_IF_ERROR(SendPlacement(placement));
    const int planes = PlanesOf(input_.format, {}).size();
    return executable.BindInput(first + planes, placement_->id());
  }));
  return placement.matrix;
}

// A smaller frame goes in the corner of the planes that were compiled for.
absl::Status FrameFeeder::CopyPlanes(const Frame& frame, Executable& executable,
                                     int first) {
  ASSIGN_OR_RETURN(const Extent size, SizeOf(frame, input_));
  ASSIGN_OR_RETURN(const auto planes, LocatePlanes(frame, input_.format, size));
  if (device_->context().busy()) RETURN_IF_ERROR(device_->context().Finish());
  const auto shapes = PlanesOf(input_.format, size);
  const auto compiled = PlanesOf(input_.format, {input_.width, input_.height});
  for (size_t i = 0; i < shapes.size(); ++i) {
    ASSIGN_OR_RETURN(const absl::Span<char> to,
                     executable.LendInput(first + i));
    const auto* from = static_cast<const char*>(planes[i].data);
    const int64_t pitch = compiled[i].row_bytes();
    const int64_t row = shapes[i].row_bytes();
    if (planes[i].stride == pitch) {
      device_->copier().Copy(to.data(), from,
                             (shapes[i].height - 1) * pitch + row);
      continue;
    }
    for (int64_t y = 0; y < shapes[i].height; ++y) {
      std::memcpy(to.data() + y * pitch, from + y * planes[i].stride, row);
    }
  }
  return absl::OkStatus();
}

absl::Status FrameFeeder::BindPlanes(const Frame& frame, Executable& executable,
                                     int first) {
  gl::Context& context = device_->context();
  if (input_.source == FrameSource::kEglImage) {
    ASSIGN_OR_RETURN(gl::GlTexture texture,
                     gl::GlTexture::FromEglImage(context, frame.egl_image,
                                                 input_.width, input_.height));
    RETURN_IF_ERROR(executable.BindInput(first, texture.id()));
    egl_image_ = std::move(texture);
    return absl::OkStatus();
  }
  for (size_t i = 0; i < PlanesOf(input_.format, {}).size(); ++i) {
    if (frame.planes[i].texture == 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          "wanted a texture for plane ", i, ", but was given id 0"));
    }
    RETURN_IF_ERROR(executable.BindInput(first + i, frame.planes[i].texture));
  }
  return absl::OkStatus();
}

// An ordinary write takes its turn in the queue, so frames need not wait for
// each other as they would for mapped memory.
absl::Status FrameFeeder::SendPlacement(const Placement& placement) {
  constexpr size_t kBytes = sizeof placement.axes;
  if (sent_ && std::memcmp(&*sent_, &placement.axes, kBytes) == 0) {
    return absl::OkStatus();
  }
  if (placement_ == nullptr) {
    ASSIGN_OR_RETURN(placement_, device_->pool().AcquireBuffer(kBytes));
  }
  RETURN_IF_ERROR(placement_->Write(&placement.axes, kBytes));
  sent_ = placement.axes;
  return absl::OkStatus();
}

}  // namespace glinfer
