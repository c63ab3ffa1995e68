#include "cli/decoders/detection.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/decoders/plane.h"

namespace glinfer::cli {
namespace {

constexpr size_t kMaxDetections = 300;

// Each chain of points is joined by lines.
using Skeleton = std::vector<std::vector<int>>;

// The number of points tells the convention.
Skeleton SkeletonOf(size_t points) {
  switch (points) {
    case 17:  // A body, as in COCO.
      return {{3, 1, 0, 2, 4},
              {9, 7, 5, 6, 8, 10},
              {15, 13, 11, 12, 14, 16},
              {5, 11},
              {6, 12}};
    case 21:  // A hand: the wrist, and then four joints of each finger.
      return {{0, 1, 2, 3, 4},  {5, 6, 7, 8},     {9, 10, 11, 12},
              {13, 14, 15, 16}, {17, 18, 19, 20}, {0, 5, 9, 13, 17, 0}};
    case 33:  // A body, as in MediaPipe.
      return {{7, 3, 2, 1, 0, 4, 5, 6, 8},
              {9, 10},
              {15, 13, 11, 12, 14, 16},
              {21, 15, 17, 19, 15},
              {22, 16, 18, 20, 16},
              {11, 23},
              {12, 24},
              {27, 25, 23, 24, 26, 28},
              {27, 29, 31, 27},
              {28, 30, 32, 28}};
    default:
      return {};
  }
}

float Area(const Box& box) {
  return std::max(0.f, box.right - box.left) *
         std::max(0.f, box.bottom - box.top);
}

float Overlap(const Box& a, const Box& b) {
  const float both =
      Area({std::max(a.left, b.left), std::max(a.top, b.top),
            std::min(a.right, b.right), std::min(a.bottom, b.bottom)});
  return both > 0 ? both / (Area(a) + Area(b) - both) : 0;
}

void SortByScore(std::vector<Detection>& list) {
  absl::c_stable_sort(list, [](const Detection& a, const Detection& b) {
    return a.score > b.score;
  });
}

// In pixels, and cut to the photo.
Box Place(const Box& box, const Scene& scene) {
  const float width = scene.photo != nullptr ? scene.photo->width : scene.width;
  const float height =
      scene.photo != nullptr ? scene.photo->height : scene.height;
  return {Clamp(scene.X(box.left), 0, width),
          Clamp(scene.Y(box.top), 0, height),
          Clamp(scene.X(box.right), 0, width),
          Clamp(scene.Y(box.bottom), 0, height)};
}

double MaskPercent(const Detections& all, const Detection& one,
                   const Scene& scene) {
  const Plane mask = {one.mask.data(), all.mask_height, all.mask_width, 1,
                      true};
  const Cells cells = mask.Visible(scene);
  int64_t inside = 0;
  for (int y = cells.top; y < cells.bottom; ++y) {
    for (int x = cells.left; x < cells.right; ++x)
      inside += mask.at(x, y, 0) > 0.5f;
  }
  return 100.0 * inside / cells.count();
}

void List(const Detections& all, const Scene& scene, Table& table) {
  const bool has_points = !all.list.empty() && !all.list[0].points.empty();
  if (has_points) table.columns.emplace_back("points");
  if (all.mask_width > 0) table.columns.emplace_back("mask_percent");
  const auto rounded = [](float x, double parts) {
    return std::round(x * parts) / parts;
  };
  for (const Detection& one : all.list) {
    const Box box = Place(one.box, scene);
    const std::vector<int64_t> edges = {Round(box.left), Round(box.top),
                                        Round(box.right), Round(box.bottom)};
    std::vector<Cell> row = {one.index, double{one.score},
                             scene.width > 0 ? Cell(edges) : Cell(),
                             all.labels[one.index]};
    PointList points;
    for (const Point& point : one.points) {
      points.emplace_back(rounded(scene.X(point.x), 10),
                          rounded(scene.Y(point.y), 10),
                          rounded(point.score, 1000));
    }
    if (has_points) row.emplace_back(std::move(points));
    if (all.mask_width > 0) row.emplace_back(MaskPercent(all, one, scene));
    table.rows.push_back(std::move(row));
  }
}

// Masks of one class often touch, so each has a colour of its own.
Rgb ColourOf(const Detections& all, const Detection& one) {
  return ClassColour(all.mask_width > 0 ? &one - all.list.data() : one.index);
}

// Each cell takes the colour of the mask that is surest of it.
void DrawMasks(const Detections& all, const Scene& scene, Photo& picture) {
  Overlay overlay(all.mask_width, all.mask_height);
  for (const Detection& one : all.list) {
    const Rgb colour = ColourOf(all, one);
    for (size_t i = 0; i < one.mask.size(); ++i) {
      // Half sure is the edge, which this sharpens.
      const float opacity = kMaskOpacity * Clamp(3 * one.mask[i] - 1, 0, 1);
      if (opacity > overlay.tints[i].opacity)
        overlay.tints[i] = {colour, opacity};
    }
  }
  DrawOverlay(overlay, scene.area, picture);
}

// Lines are finer where the points are many, or the box is small.
void DrawPoints(const Detection& one, const Scene& scene, Photo& picture) {
  const float room = std::sqrt(Area(Place(one.box, scene)) / one.points.size());
  const float radius = Clamp(room / 14, 1.2f, TagHeight(picture) / 6.f);
  const auto line = [&](const Point& a, const Point& b, float half_width,
                        Rgb colour) {
    if (!(a.score >= kLeastPointScore && b.score >= kLeastPointScore)) return;
    DrawLine({scene.X(a.x), scene.Y(a.y)}, {scene.X(b.x), scene.Y(b.y)},
             half_width, colour, picture);
  };
  for (const std::vector<int>& chain : SkeletonOf(one.points.size())) {
    for (size_t i = 1; i < chain.size(); ++i) {
      line(one.points[chain[i - 1]], one.points[chain[i]], 0.6f * radius,
           ClassColour(one.index + 2));
    }
  }
  for (const Point& point : one.points) {
    line(point, point, 1.5f * radius, {0, 0, 0});
    line(point, point, radius, {255, 255, 255});
  }
}

// The best are drawn last, so that they stay legible.
void Draw(const Detections& all, const Scene& scene, Photo& picture) {
  if (all.mask_width > 0) DrawMasks(all, scene, picture);
  for (const Detection& one : all.list) {
    DrawOutline(Place(one.box, scene), ColourOf(all, one), picture);
    if (!one.points.empty()) DrawPoints(one, scene, picture);
  }
  for (auto one = all.list.rbegin(); one != all.list.rend(); ++one) {
    const Box box = Place(one->box, scene);
    DrawTag(
        absl::StrFormat("%s %.0f%%", all.labels[one->index], 100 * one->score),
        box.left, box.top - TagHeight(picture), ColourOf(all, *one), picture);
  }
}

}  // namespace

absl::StatusOr<Labels> LabelsOfDetector(const Evidence& evidence, int output,
                                        int classes, Findings& findings) {
  if (classes == 0 && !evidence.options.labels.empty()) {
    findings.notes.emplace_back(
        "the model does not say how many classes it has, so the labels cannot "
        "be checked; "
        "their first line is taken as class 0");
  }
  return findings.UseLabels(evidence, output, classes);
}

std::vector<Detection> Suppress(std::vector<Detection> list,
                                float most_overlap) {
  SortByScore(list);
  std::vector<Detection> kept;
  for (Detection& next : list) {
    const auto covers = [&](const Detection& better) {
      return better.index == next.index &&
             Overlap(better.box, next.box) > most_overlap;
    };
    if (absl::c_none_of(kept, covers)) kept.push_back(std::move(next));
    if (kept.size() == kMaxDetections) break;
  }
  return kept;
}

void ShowDetections(const Evidence& evidence, int output, Detections detections,
                    Findings& findings) {
  SortByScore(detections.list);
  List(detections, evidence.scene, findings.detections);
  findings.detections.if_empty =
      absl::StrCat("none reach --threshold=", evidence.options.threshold);
  if (Photo* picture = findings.NewPicture(evidence, output)) {
    Draw(detections, evidence.scene, *picture);
  }
}

}  // namespace glinfer::cli
