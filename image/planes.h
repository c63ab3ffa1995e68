// The planes of each pixel format.

#ifndef GLINFER_IMAGE_PLANES_H_
#define GLINFER_IMAGE_PLANES_H_

#include <array>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "image/frame.h"
#include "image/placement.h"

namespace glinfer {

struct PlaneShape {
  int width;
  int height;
  int channels;

  int64_t row_bytes() const { return int64_t{width} * channels; }
};

absl::InlinedVector<PlaneShape, 3> PlanesOf(PixelFormat format, Extent size);

// The planes of a host frame, with every pointer and stride filled in.
absl::StatusOr<std::array<Plane, 3>> LocatePlanes(const Frame& frame,
                                                  PixelFormat format,
                                                  Extent size);

}  // namespace glinfer

#endif  // GLINFER_IMAGE_PLANES_H_
