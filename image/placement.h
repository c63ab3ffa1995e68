// Where in a frame each pixel of the model's input comes from.

#ifndef GLINFER_IMAGE_PLACEMENT_H_
#define GLINFER_IMAGE_PLACEMENT_H_

#include <array>

#include "absl/status/statusor.h"
#include "image/frame.h"

namespace glinfer {

struct Extent {
  int width = 0;
  int height = 0;
};

// What a shader knows of one axis of the frame. Pixels are at whole numbers.
struct AxisPlacement {
  // Model pixel (x, y) is at per_x * x + per_y * y + origin.
  float per_x, per_y, origin;
  // A frame pixel at distance d from there weighs 1 - d / radius.
  float radius, inverse_radius;
  float last;  // The frame's last pixel.
  // Along this axis of the model, the pixels that are not bars.
  float content_begin, content_end;
};

struct Placement {
  std::array<AxisPlacement, 2> axes;  // x, then y.
  FrameMatrix matrix;
};

// How many frame pixels a model pixel blends along each axis. That is fixed
// when compiling, at what the whole of the largest frame needs.
Extent FilterTaps(const ImageInput& input, Extent model);

// The size of `frame`, if `input` allows it.
absl::StatusOr<Extent> SizeOf(const Frame& frame, const ImageInput& input);

absl::StatusOr<Placement> Place(const Frame& frame, const ImageInput& input,
                                Extent model);

}  // namespace glinfer

#endif  // GLINFER_IMAGE_PLACEMENT_H_
