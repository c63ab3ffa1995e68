// Outputs that are pictures of their own.

#include <array>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/decoders/kinds.h"
#include "cli/decoders/plane.h"

namespace glinfer::cli {
namespace {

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

// ---- One channel of a quantity such as depth.

Match MatchDepth(const Evidence& evidence, int output) {
  return IfImage(
      evidence, output, 1,
      absl::StrContains(evidence.model.metadata.output(output).name, "depth")
          ? Match::kByMetadata
          : Match::kByValues);
}

absl::Status ShowDepth(const Evidence& evidence, int output,
                       Findings& findings) {
  if (!evidence.options.draws) return absl::OkStatus();
  const Plane plane = *Plane::Of(evidence.outputs[output], evidence.scene);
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
  const auto fits = [&](const Normalization& range) {
    constexpr float kOvershoot = 48;
    float brightest = 0;
    for (int c = 0; c < plane.channels; ++c) {
      for (const float value : spans[c]) {
        const float pixel = range.ToPixel(value, c);
        if (!(pixel > -kOvershoot && pixel < 255 + kOvershoot)) return false;
        brightest = std::max(brightest, pixel);
      }
    }
    // Fractions also fit from 0 to 255, where they are all black.
    return brightest >= 2 || std::abs(range.std[0]) > 2;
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
  const Plane plane = *Plane::Of(evidence.outputs[output], evidence.scene);
  std::optional<Normalization> range = evidence.options.image_range;
  if (!range) {
    range = ImageRange(evidence, output, plane);
    findings.notes.push_back(absl::StrCat(
        "drawing ", evidence.outputs[output].name, " with --out-range=",
        absl::StrFormat("%.4g,%.4g", range->black(), range->white())));
    const std::optional<Normalization>& given = evidence.scene.normalization;
    if (given && std::abs(given->ToPixel(range->black(), 0)) +
                         std::abs(given->ToPixel(range->white(), 0) - 255) >
                     1) {
      findings.notes.emplace_back(
          "that is not the input's range; if the picture looks wrong, the "
          "model may take "
          "another, such as --range=0,255, whatever its metadata says");
    }
  }
  findings.pictures.emplace(
      output, Render(plane, plane.Visible(evidence.scene), *range));
  return absl::OkStatus();
}

}  // namespace

std::vector<Kind> ImageKinds() {
  return {
      {"depth", "[1, h, w, 1]", MatchDepth, ShowDepth},
      {"image", "[1, h, w, 3] or [1, h, w, 1]", MatchImage, ShowImage},
  };
}

}  // namespace glinfer::cli
