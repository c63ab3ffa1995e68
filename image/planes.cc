#include "image/planes.h"

#include "absl/strings/str_cat.h"

namespace glinfer {

absl::InlinedVector<PlaneShape, 3> PlanesOf(PixelFormat format, Extent size) {
  const auto [w, h] = size;
  const int half_w = (w + 1) / 2;
  const int half_h = (h + 1) / 2;
  switch (format) {
    case PixelFormat::kRgb:
      return {{w, h, 3}};
    case PixelFormat::kGrey:
      return {{w, h, 1}};
    case PixelFormat::kYuyv:
      return {{half_w, h, 4}};
    case PixelFormat::kNv12:
    case PixelFormat::kNv21:
      return {{w, h, 1}, {half_w, half_h, 2}};
    case PixelFormat::kI420:
      return {{w, h, 1}, {half_w, half_h, 1}, {half_w, half_h, 1}};
    default:
      return {{w, h, 4}};
  }
}

absl::StatusOr<std::array<Plane, 3>> LocatePlanes(const Frame& frame,
                                                  PixelFormat format,
                                                  Extent size) {
  std::array<Plane, 3> planes = frame.planes;
  if (planes[0].data == nullptr) {
    return absl::InvalidArgumentError(
        "wanted a frame in host memory, but its first plane has no data");
  }
  const auto shapes = PlanesOf(format, size);
  const int luma_stride = planes[0].stride;
  for (size_t i = 0; i < shapes.size(); ++i) {
    Plane& plane = planes[i];
    const bool follows = plane.data == nullptr;
    if (follows) {
      plane.data = static_cast<const char*>(planes[i - 1].data) +
                   int64_t{planes[i - 1].stride} * shapes[i - 1].height;
    }
    if (plane.stride == 0) {
      // Chroma that follows padded luma is padded in proportion.
      plane.stride = follows && luma_stride != 0
                         ? (luma_stride + 1) / 2 * shapes[i].channels
                         : static_cast<int>(shapes[i].row_bytes());
    }
    if (plane.stride < shapes[i].row_bytes()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "wanted a stride of at least ", shapes[i].row_bytes(),
          " bytes for plane ", i, ", but was given ", plane.stride));
    }
  }
  return planes;
}

}  // namespace glinfer
