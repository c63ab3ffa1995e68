// The ways to resize an image.

#ifndef GLINFER_COMMON_RESIZE_OPTIONS_H_
#define GLINFER_COMMON_RESIZE_OPTIONS_H_

#include <array>

namespace glinfer {

enum class ResizeFilter {
  kNearestFloor,
  kNearestRound,  // Ties go up.
  kBilinear,
  kBicubic,  // Keys's kernel with a = -0.75, or -0.5 when antialiased.
};

// Where output pixel i lies in the input, whose pixels are at whole numbers.
enum class ResizeCoordinates {
  kAsymmetric,    // i * in / out
  kHalfPixel,     // (i + 0.5) * in / out - 0.5
  kAlignCorners,  // i * (in - 1) / (out - 1)
  kExplicit,      // i * scale + offset
};

struct ResizeOptions {
  ResizeFilter filter = ResizeFilter::kBilinear;
  ResizeCoordinates coordinates = ResizeCoordinates::kHalfPixel;

  // Widens a bilinear or bicubic filter to cover every pixel of a downscale,
  // and leaves out the part of it that is past the edges, as Pillow does.
  bool antialias = false;

  // For kExplicit: along y, then along x.
  std::array<double, 2> scale = {1, 1};
  std::array<double, 2> offset = {0, 0};
};

}  // namespace glinfer

#endif  // GLINFER_COMMON_RESIZE_OPTIONS_H_
