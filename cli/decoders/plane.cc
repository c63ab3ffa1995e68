#include "cli/decoders/plane.h"

#include <algorithm>
#include <utility>

namespace glinfer::cli {
namespace {

// The cells, of `count` from `begin` to `end`, whose centres are in [0, size].
std::pair<int, int> Overlap(float begin, float end, int count, int size) {
  const float step = (end - begin) / count;
  const int first = Round(Clamp(-begin / step, 0, count - 1));
  return {first, Round(Clamp((size - begin) / step, first + 1, count))};
}

}  // namespace

std::optional<Plane> Plane::Of(const Output& output, const Scene& scene) {
  if (!HasShape(output, {1, -1, -1}) && !HasShape(output, {1, -1, -1, -1})) {
    return std::nullopt;
  }
  const Shape& s = output.shape;
  const float* data = output.values.data();
  return s.size() == 3          ? Plane{data, s[1], s[2], 1, true}
         : scene.channels_first ? Plane{data, s[2], s[3], s[1], true}
                                : Plane{data, s[1], s[2], s[3], false};
}

Cells Plane::Visible(const Scene& scene) const {
  if (scene.photo == nullptr) return {0, 0, width, height};
  const Box& area = scene.area;
  const auto [left, right] =
      Overlap(area.left, area.right, width, scene.photo->width);
  const auto [top, bottom] =
      Overlap(area.top, area.bottom, height, scene.photo->height);
  return {left, top, right, bottom};
}

}  // namespace glinfer::cli
