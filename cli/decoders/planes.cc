// Outputs with a value for each pixel: regions, masks, depth and images.

#include <array>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/decoders/kinds.h"
#include "cli/decoders/plane.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

constexpr int kLeastSide = 8;

std::optional<Plane> PlaneOf(const Evidence& evidence, int output) {
  return Plane::Of(evidence.outputs[output], evidence.scene);
}

// A list of anchors or tokens also has two axes, but far from an image's.
bool LooksLikeImage(const Evidence& evidence, int output) {
  const Plane plane = *PlaneOf(evidence, output);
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

// Gives `match` for an image of `channels`, and less for any other output.
Match IfImage(const Evidence& evidence, int output, int channels, Match match) {
  const std::optional<Plane> plane = PlaneOf(evidence, output);
  if (!plane || plane->channels != channels) return Match::kNo;
  return LooksLikeImage(evidence, output) ? match : Match::kIfAsked;
}

bool IsNamed(const Evidence& evidence, int output, const char* word) {
  return absl::StrContains(evidence.model.metadata.output(output).name, word);
}

// The values that leave out the lowest and the highest 1% of a channel.
std::array<float, 2> Percentiles(const Plane& plane, const Cells& cells,
                                 int channel) {
  std::vector<float> values;
  for (int y = cells.top; y < cells.bottom; ++y) {
    for (int x = cells.left; x < cells.right; ++x) {
      const float value = plane.at(x, y, channel);
      if (std::isfinite(value)) values.push_back(value);
    }
  }
  if (values.empty()) return {0, 0};
  const auto low = values.begin() + values.size() / 100;
  const auto high = values.end() - 1 - values.size() / 100;
  std::nth_element(values.begin(), high, values.end());
  std::nth_element(values.begin(), low, high);
  return {*low, *high};
}

float ToPixel(float value, const Normalization& range, int channel) {
  return value * range.std[channel % range.std.size()] +
         range.mean[channel % range.mean.size()];
}

Photo Render(const Plane& plane, const Cells& cells,
             const Normalization& range) {
  Photo image(cells.right - cells.left, cells.bottom - cells.top);
  for (int c = 0; c < 3; ++c) {
    const int channel = c % plane.channels;
    const float black = ToPixel(0, range, channel);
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

// ---- A class for each pixel.

Match MatchRegions(const Evidence& evidence, int output) {
  const std::optional<Plane> plane = PlaneOf(evidence, output);
  if (!plane) return Match::kNo;
  if (!LooksLikeImage(evidence, output)) return Match::kIfAsked;
  if (plane->channels == 1) {
    return evidence.outputs[output].is_index ? Match::kByShape
                                             : Match::kIfAsked;
  }
  if (evidence.LabelsFit(output, plane->channels)) return Match::kByLabels;
  return evidence.outputs.size() == 1 && plane->channels != 3 ? Match::kByShape
                                                              : Match::kIfAsked;
}

int64_t ClassAt(const Plane& plane, int x, int y) {
  if (plane.channels == 1) return Round(plane.at(x, y, 0));
  int best = 0;
  for (int c = 1; c < plane.channels; ++c) {
    if (plane.at(x, y, c) > plane.at(x, y, best)) best = c;
  }
  return best;
}

// Class 0 is the background, and keeps the photo's colours.
absl::Status ShowRegions(const Evidence& evidence, int output,
                         Findings& findings) {
  const Plane plane = *PlaneOf(evidence, output);
  ASSIGN_OR_RETURN(const Labels labels,
                   findings.UseLabels(evidence, output,
                                      plane.channels > 1 ? plane.channels : 0));
  const Cells cells = plane.Visible(evidence.scene);
  Overlay overlay(plane.width, plane.height);
  struct Region {
    int64_t area = 0;
    Rgb colour;
  };
  std::map<int64_t, Region> regions;
  for (int y = 0; y < plane.height; ++y) {
    for (int x = 0; x < plane.width; ++x) {
      // The bars repeat the photo's edge, so that they tint none of it.
      const int u = std::clamp(x, cells.left, cells.right - 1);
      const int v = std::clamp(y, cells.top, cells.bottom - 1);
      const int64_t index = ClassAt(plane, u, v);
      Region& region = regions[index];
      if (region.area == 0) region.colour = ClassColour(index);
      region.area += u == x && v == y;
      overlay.at(x, y) = {region.colour, index == 0 ? 0 : kMaskOpacity};
    }
  }
  Photo* picture = findings.NewPicture(evidence, output);
  if (picture != nullptr) DrawOverlay(overlay, evidence.scene.area, *picture);

  std::vector<std::pair<int64_t, Region>> largest(regions.begin(),
                                                  regions.end());
  absl::c_stable_sort(
      largest, [](auto a, auto b) { return a.second.area > b.second.area; });
  int tags = 0;
  for (const auto& [index, region] : largest) {
    findings.regions.rows.push_back(
        {index, 100.0 * region.area / cells.count(), labels[index]});
    if (picture != nullptr && index != 0 && !labels.empty() &&
        tags < evidence.options.top) {
      DrawTag(labels[index], 0, TagHeight(*picture) * tags++, region.colour,
              *picture);
    }
  }
  return absl::OkStatus();
}

// ---- One channel: a mask, or a quantity such as depth.

bool AreProbabilities(const std::vector<float>& values) {
  return absl::c_none_of(values,
                         [](float x) { return x < -0.01f || x > 1.01f; });
}

// Most of a mask is clearly in or out. Logits go well below zero.
Match MatchMask(const Evidence& evidence, int output) {
  if (IsNamed(evidence, output, "mask"))
    return IfImage(evidence, output, 1, Match::kByMetadata);
  const Match match = IfImage(evidence, output, 1, Match::kByValues);
  if (match != Match::kByValues) return match;
  const std::vector<float>& values = evidence.outputs[output].values;
  const size_t clear =
      absl::c_count_if(values, [](float x) { return x < 0.1f || x > 0.9f; });
  const size_t negative =
      absl::c_count_if(values, [](float x) { return x < -1; });
  const bool is_mask = AreProbabilities(values) ? 2 * clear > values.size()
                                                : 50 * negative > values.size();
  return is_mask ? match : Match::kIfAsked;
}

absl::Status ShowMask(const Evidence& evidence, int output,
                      Findings& findings) {
  if (!evidence.options.draws) return absl::OkStatus();
  Plane plane = *PlaneOf(evidence, output);
  std::vector<float> chances = evidence.outputs[output].values;
  if (!AreProbabilities(chances))
    absl::c_transform(chances, chances.begin(), Sigmoid);
  Photo* picture = findings.NewPicture(evidence, output);
  if (picture == nullptr) {
    plane.data = chances.data();
    findings.pictures.emplace(output,
                              Render(plane, plane.Visible(evidence.scene),
                                     Normalization::FromRange(0, 1)));
    return absl::OkStatus();
  }
  Overlay overlay(plane.width, plane.height);
  const Rgb colour = ClassColour(0);
  for (size_t i = 0; i < chances.size(); ++i) {
    overlay.tints[i] = {colour, kMaskOpacity * Clamp(chances[i], 0, 1)};
  }
  DrawOverlay(overlay, evidence.scene.area, *picture);
  return absl::OkStatus();
}

Match MatchDepth(const Evidence& evidence, int output) {
  return IfImage(evidence, output, 1,
                 IsNamed(evidence, output, "depth") ? Match::kByMetadata
                                                    : Match::kByValues);
}

absl::Status ShowDepth(const Evidence& evidence, int output,
                       Findings& findings) {
  if (!evidence.options.draws) return absl::OkStatus();
  const Plane plane = *PlaneOf(evidence, output);
  const Cells cells = plane.Visible(evidence.scene);
  const auto [low, high] = Percentiles(plane, cells, 0);
  findings.pictures.emplace(
      output,
      Render(plane, cells,
             evidence.options.image_range.value_or(
                 Normalization::FromRange(low, high > low ? high : low + 1))));
  return absl::OkStatus();
}

// ---- Images.

Match MatchImage(const Evidence& evidence, int output) {
  return std::max(IfImage(evidence, output, 3, Match::kByShape),
                  IfImage(evidence, output, 1, Match::kIfAsked));
}

// The values alone cannot tell a bright image from -1 to 1 from one from 0 to
// 1. So this takes the first range that they fit, of those that the model
// suggests and then of the usual three.
Normalization ImageRange(const Evidence& evidence, int output,
                         const Plane& plane) {
  std::vector<std::array<float, 2>> spans;
  for (int c = 0; c < plane.channels; ++c) {
    spans.push_back(Percentiles(plane, plane.Visible(evidence.scene), c));
  }
  const bool is_small =
      absl::c_all_of(spans, [](auto span) { return span[1] < 2; });
  const auto fits = [&](const Normalization& range) {
    constexpr float kOvershoot = 48;
    for (int c = 0; c < plane.channels; ++c) {
      for (const float value : spans[c]) {
        const float pixel = ToPixel(value, range, c);
        if (!(pixel > -kOvershoot && pixel < 255 + kOvershoot)) return false;
      }
    }
    return !is_small || std::abs(range.std[0]) > 2;  // Or it would be black.
  };
  const auto last_op = evidence.model.ranges.find(output);
  for (const std::optional<Normalization>& range :
       {evidence.model.metadata.output(output).normalization,
        last_op != evidence.model.ranges.end() ? std::optional(last_op->second)
                                               : std::nullopt,
        evidence.scene.normalization,
        std::optional(Normalization::FromRange(0, 1)),
        std::optional(Normalization::FromRange(-1, 1))}) {
    if (range && fits(*range)) return *range;
  }
  const bool is_tiny =
      absl::c_all_of(spans, [](auto span) { return span[1] < 4; });
  return is_tiny ? Normalization::FromRange(-1, 1)
                 : Normalization::FromRange(0, 255);
}

absl::Status ShowImage(const Evidence& evidence, int output,
                       Findings& findings) {
  if (!evidence.options.draws) return absl::OkStatus();
  const Plane plane = *PlaneOf(evidence, output);
  std::optional<Normalization> range = evidence.options.image_range;
  if (!range) {
    range = ImageRange(evidence, output, plane);
    findings.notes.push_back(
        absl::StrCat("drawing ", evidence.outputs[output].name,
                     " with --out-range=", (0 - range->mean[0]) / range->std[0],
                     ",", (255 - range->mean[0]) / range->std[0]));
  }
  findings.pictures.emplace(
      output, Render(plane, plane.Visible(evidence.scene), *range));
  return absl::OkStatus();
}

}  // namespace

std::vector<Kind> PlaneKinds() {
  return {
      {"regions", "scores [1, h, w, classes] or indices [1, h, w]",
       MatchRegions, ShowRegions},
      {"mask", "[1, h, w, 1]", MatchMask, ShowMask},
      {"depth", "[1, h, w, 1]", MatchDepth, ShowDepth},
      {"image", "[1, h, w, 3] or [1, h, w, 1]", MatchImage, ShowImage},
  };
}

}  // namespace glinfer::cli
