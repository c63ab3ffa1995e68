#include "cli/decoders/plane.h"

#include <algorithm>
#include <utility>

namespace glinfer::cli {
namespace {

constexpr int kLeastSide = 8;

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

bool LooksLikeImage(const Evidence& evidence, int output) {
  const Plane plane = *Plane::Of(evidence.outputs[output], evidence.scene);
  const Scene& scene = evidence.scene;
  const auto [least, most] = std::minmax(plane.height, plane.width);
  if (least < kLeastSide) return false;
  if (scene.width == 0) {
    return evidence.outputs[output].shape.size() == 4 && most / least < 4;
  }
  const float stretch =
      1.f * plane.width / plane.height * scene.height / scene.width;
  return stretch > 0.5f && stretch < 2;
}

Match IfImage(const Evidence& evidence, int output, int channels, Match match) {
  const std::optional<Plane> plane =
      Plane::Of(evidence.outputs[output], evidence.scene);
  if (!plane || plane->channels != channels) return Match::kNo;
  return LooksLikeImage(evidence, output) ? match : Match::kIfAsked;
}

Photo Render(const Plane& plane, const Cells& cells,
             const Normalization& range) {
  Photo image(cells.right - cells.left, cells.bottom - cells.top);
  for (int c = 0; c < 3; ++c) {
    const int channel = c % plane.channels;
    const float black = range.ToPixel(0, channel);
    const float step = range.std[channel % range.std.size()];
    for (int y = 0; y < image.height; ++y) {
      for (int x = 0; x < image.width; ++x) {
        const float value = plane.at(cells.left + x, cells.top + y, channel);
        image.at(x, y)[c] = Clamp(black + step * value + 0.5f, 0, 255);
      }
    }
  }
  return image;
}

}  // namespace glinfer::cli
