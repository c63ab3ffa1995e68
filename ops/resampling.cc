// Ops that read an image between its pixels.

#include <algorithm>
#include <vector>

#include "common/resize.h"
#include "ops/context.h"
#include "ops/families.h"
#include "ops/quantization.h"
#include "ops/window.h"

namespace glinfer::ops {
namespace {

ResizeCoordinates CoordinatesOf(const Options& options) {
  if (options.Bool("align_corners")) return ResizeCoordinates::kAlignCorners;
  return options.Bool("half_pixel_centers") ? ResizeCoordinates::kHalfPixel
                                            : ResizeCoordinates::kAsymmetric;
}

bool SetsBothModes(const Options& options) {
  return options.Bool("align_corners") && options.Bool("half_pixel_centers");
}

// The CPU's kernel for signed integers steps through the input in 1024ths of a
// pixel, and so drifts from the true positions along a row.
ResizeOptions InFixedPoint(const ResizeOptions& exact, Value x,
                           const std::vector<int>& size) {
  ResizeOptions fixed = {exact.filter, ResizeCoordinates::kExplicit};
  const bool centres = exact.coordinates == ResizeCoordinates::kHalfPixel;
  bool drifts = false;
  for (int i = 0; i < 2; ++i) {
    const int less =
        exact.coordinates == ResizeCoordinates::kAlignCorners && size[i] > 1
            ? 1
            : 0;
    const int64_t in = int64_t{1024} * (x.dim(i + 1) - less);
    const int64_t out = std::max(size[i] - less, 1);
    const int64_t step = (in + out / 2) / out;
    const int64_t start = centres ? step / 2 - 512 : 0;
    drifts |= in % out != 0 || (centres && step % 2 != 0);
    fixed.scale[i] = static_cast<double>(step) / 1024;
    fixed.offset[i] = static_cast<double>(start) / 1024;
  }
  return drifts ? fixed : exact;
}

absl::Status ResizeBilinear(OpContext& op) {
  const std::vector<int> size = op.Ints(1);
  REQUIRE(size.size() == 2, "its size must be a height and a width");
  REQUIRE(!SetsBothModes(op.options),
          "it cannot both align corners and use half-pixel centres");
  const Value x = op.g.Cast(op.Stored(0), DType::kFloat32);
  ResizeOptions options = {ResizeFilter::kBilinear, CoordinatesOf(op.options)};
  const TensorType type = op.input(0).type;
  if (type == TensorType::kInt8 || type == TensorType::kInt16) {
    options = InFixedPoint(options, x, size);
  }
  const Value y = Resize(x, size[0], size[1], options);
  if (!IsQuantized(op.input(0))) return op.Out(y);
  // The stored numbers are blended, and their frequent ties go up.
  return op.OutStored(
      op.g.Cast(Apply(Function::kFloor, {y + 0.5}), op.Stored(0).type()));
}

absl::Status ResizeNearest(OpContext& op) {
  const Value x = op.Stored(0);
  const std::vector<int> size = op.Ints(1);
  REQUIRE(size.size() == 2, "its size must be a height and a width");
  ResizeOptions options = {ResizeFilter::kNearestRound,
                           CoordinatesOf(op.options)};
  if (options.coordinates == ResizeCoordinates::kAsymmetric) {
    options.filter = ResizeFilter::kNearestFloor;
  }
  if (SetsBothModes(op.options)) {
    options.coordinates = ResizeCoordinates::kExplicit;
    for (int i = 0; i < 2; ++i) {
      const double in = x.dim(i + 1);
      options.scale[i] = size[i] > 1 ? (in - 1) / (size[i] - 1) : in;
      options.offset[i] = options.scale[i] / 2;
    }
  }
  return op.OutStored(Resize(x, size[0], size[1], options));
}

// Samples image[n, h, w, c] bilinearly at points[n, ..., 2], each an x and then
// a y in pixels. The image is surrounded by zeros.
absl::Status Resampler(OpContext& op) {
  Builder& g = op.g;
  const Value image = op.In(0);
  const Value points = op.In(1);
  REQUIRE(points.rank() >= 2 && points.dim(0) == image.dim(0) &&
              points.dim(-1) == 2,
          "the points ", ToString(points.shape()), " do not fit the image");
  const Value known = NanAs(points, -1);  // NaN is outside.
  return op.Out(SampleBilinear(image, g.Slice(known, -1, 0, 1),
                               g.Slice(known, -1, 1, 1)));
}

}  // namespace

std::vector<OpDef> ResamplingOps() {
  return {
      OpDef(23, "RESIZE_BILINEAR", 4, ResizeBilinear)
          .Inputs(2)
          .Types(kReals)
          .With(15, {{"new_height", Field::kUnused, 0},
                     {"new_width", Field::kUnused, 1},
                     {"align_corners", Field::kBool, 2},
                     {"half_pixel_centers", Field::kBool, 3}})
          .Limits("static size"),
      OpDef(97, "RESIZE_NEAREST_NEIGHBOR", 4, ResizeNearest)
          .Inputs(2)
          .With(74, {{"align_corners", Field::kBool, 0},
                     {"half_pixel_centers", Field::kBool, 1}})
          .Limits("static size"),
      OpDef(kCustomCode, "Resampler", 1, Resampler).Inputs(2).Types(kFloats),
  };
}

}  // namespace glinfer::ops
