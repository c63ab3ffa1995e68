// Outputs that say which pixels belong to what, and are drawn over the photo.

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "cli/decoders/kinds.h"
#include "cli/decoders/plane.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

// ---- A class for each pixel.

Match MatchRegions(const Evidence& evidence, int output) {
  const std::optional<Plane> plane =
      Plane::Of(evidence.outputs[output], evidence.scene);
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
  const Plane plane = *Plane::Of(evidence.outputs[output], evidence.scene);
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

// ---- One channel of probabilities or logits.

bool AreProbabilities(const std::vector<float>& values) {
  return absl::c_none_of(values,
                         [](float x) { return x < -0.01f || x > 1.01f; });
}

// Most of a mask is clearly in or out. Logits go well below zero.
Match MatchMask(const Evidence& evidence, int output) {
  if (absl::StrContains(evidence.model.metadata.output(output).name, "mask"))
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
  Plane plane = *Plane::Of(evidence.outputs[output], evidence.scene);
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

}  // namespace

std::vector<Kind> MaskKinds() {
  return {
      {"regions", "scores [1, h, w, classes] or indices [1, h, w]",
       MatchRegions, ShowRegions},
      {"mask", "[1, h, w, 1]", MatchMask, ShowMask},
  };
}

}  // namespace glinfer::cli
