#include "image/placement.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace glinfer {
namespace {

// Frame pixels for each model pixel, along the region's two axes.
std::array<double, 2> Steps(double width, double height, Fit fit,
                            Extent model) {
  const double x = width / model.width;
  const double y = height / model.height;
  if (fit == Fit::kStretch) return {x, y};
  const double both = fit == Fit::kLetterbox ? std::max(x, y) : std::min(x, y);
  return {both, both};
}

absl::Status Check(const Region& r) {
  constexpr float kFar = 1e7;  // False for a NaN too.
  if (std::abs(r.center_x) < kFar && std::abs(r.center_y) < kFar &&
      r.width > 0 && r.width < kFar && r.height > 0 && r.height < kFar &&
      std::isfinite(r.rotation)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "wanted a finite region with a positive size, but was given ", r.width,
      "x", r.height, " at (", r.center_x, ", ", r.center_y, ") turned by ",
      r.rotation));
}

}  // namespace

Extent FilterTaps(const ImageInput& input, Extent model) {
  if (!input.antialias) return {2, 2};
  const auto [x, y] = Steps(input.width, input.height, input.fit, model);
  return {static_cast<int>(std::ceil(2 * std::max(x, 1.0))),
          static_cast<int>(std::ceil(2 * std::max(y, 1.0)))};
}

absl::StatusOr<Extent> SizeOf(const Frame& frame, const ImageInput& input) {
  const Extent size = {frame.width != 0 ? frame.width : input.width,
                       frame.height != 0 ? frame.height : input.height};
  const bool varies = input.source == FrameSource::kHost;
  const Extent least =
      varies ? Extent{1, 1} : Extent{input.width, input.height};
  if (size.width >= least.width && size.width <= input.width &&
      size.height >= least.height && size.height <= input.height) {
    return size;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "wanted a frame of ", varies ? "at most " : "", input.width, "x",
      input.height, ", but was given ", size.width, "x", size.height));
}

absl::StatusOr<Placement> Place(const Frame& frame, const ImageInput& input,
                                Extent model) {
  ASSIGN_OR_RETURN(const Extent size, SizeOf(frame, input));
  const float width = size.width;
  const float height = size.height;
  const Region region =
      frame.region.value_or(Region{width / 2, height / 2, width, height});
  RETURN_IF_ERROR(Check(region));

  const auto steps = Steps(region.width, region.height, input.fit, model);
  const double along_x = frame.mirror ? -steps[0] : steps[0];
  const double along_y = frame.flip ? -steps[1] : steps[1];
  const double cos = std::cos(region.rotation);
  const double sin = std::sin(region.rotation);
  const Extent taps = FilterTaps(input, model);
  const struct {
    double per_x, per_y, center, content;
    int size, model_size, taps;
  } axes[] = {
      {cos * along_x, -sin * along_y, region.center_x, region.width / steps[0],
       size.width, model.width, taps.width},
      {sin * along_x, cos * along_y, region.center_y, region.height / steps[1],
       size.height, model.height, taps.height}};

  Placement placement;
  for (int i = 0; i < 2; ++i) {
    const auto& axis = axes[i];
    const double per_u = axis.per_x * model.width;
    const double per_v = axis.per_y * model.height;
    const double corner = axis.center - (per_u + per_v) / 2;
    placement.matrix.m[3 * i] = per_u;
    placement.matrix.m[3 * i + 1] = per_v;
    placement.matrix.m[3 * i + 2] = corner;

    AxisPlacement& out = placement.axes[i];
    out.per_x = axis.per_x;
    out.per_y = axis.per_y;
    out.origin = corner + (axis.per_x + axis.per_y - 1) / 2;
    out.radius =
        std::clamp(std::hypot(axis.per_x, axis.per_y), 1.0, axis.taps / 2.0);
    out.inverse_radius = 1 / out.radius;
    out.last = axis.size - 1;
    out.content_begin = (axis.model_size - axis.content - 1) / 2;
    out.content_end = (axis.model_size + axis.content - 1) / 2;
  }
  return placement;
}

}  // namespace glinfer
