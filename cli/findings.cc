#include "cli/findings.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "absl/strings/str_format.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

constexpr float kMaskOpacity = 0.6;
constexpr int kLeastPictureSide = 8;

// NaN gives `low`.
float Clamp(float x, float low, float high) {
  return x > low ? std::min(x, high) : low;
}

int64_t Round(float x) { return std::lround(Clamp(x, -1e9, 1e9)); }

// An output seen as an image.
struct Plane {
  static std::optional<Plane> Of(const Result& result, bool channels_first) {
    const Shape& s = result.shape;
    if ((s.size() != 3 && s.size() != 4) || s[0] != 1) return std::nullopt;
    const float* data = result.values.data();
    const Plane plane = s.size() == 3    ? Plane{data, s[1], s[2], 1, true}
                        : channels_first ? Plane{data, s[2], s[3], s[1], true}
                                         : Plane{data, s[1], s[2], s[3], false};
    // Far from square, it is a list of anchors or tokens.
    const auto [least, most] = std::minmax(plane.height, plane.width);
    if (least < kLeastPictureSide || most / least >= 4 || plane.channels < 1) {
      return std::nullopt;
    }
    return plane;
  }

  int64_t cells() const { return int64_t{height} * width; }
  float at(int64_t cell, int channel) const {
    return data[planar ? channel * cells() + cell : cell * channels + channel];
  }

  const float* data;
  int height, width, channels;
  bool planar;
};

class Interpreter {
 public:
  Interpreter(const std::vector<Result>& results, const Scene& scene,
              const ViewOptions& options)
      : results_(results), scene_(scene), options_(options) {}

  absl::StatusOr<Findings> Run() && {
    if (!FindDetections()) {
      for (size_t i = 0; i < results_.size(); ++i) {
        if (results_[i].values.empty()) continue;
        const auto plane = Plane::Of(results_[i], scene_.channels_first);
        if (plane.has_value()) {
          ShowPlane(i, *plane);
        } else {
          ShowClasses(results_[i]);
        }
      }
    }
    if (!options_.labels.empty()) RETURN_IF_ERROR(labels_used_);
    return std::move(findings_);
  }

 private:
  const Labels& LabelsByValue(const Result& result) {
    labels_used_ = absl::OkStatus();
    return options_.labels.empty() ? result.labels : options_.labels;
  }

  // The names for an axis of `count` classes. There are none if the output is
  // not known to score classes; a model's only output is assumed to.
  std::optional<Labels> LabelsByAxis(const Result& result, int count) {
    const bool given = !options_.labels.empty();
    absl::StatusOr<Labels> labels =
        (given ? options_.labels : result.labels).ForClasses(count);
    if (!labels_used_.ok()) labels_used_ = labels.status();
    if (labels.ok() && !labels->empty()) return *std::move(labels);
    return results_.size() == 1 ? std::optional(Labels()) : std::nullopt;
  }

  // Each row of the last axis is one item of a batch.
  void ShowClasses(const Result& result) {
    const int count = Channels(result.shape);
    const int64_t items = result.values.size() / count;
    Table& table = findings_.classes;
    if (count < 2 || result.is_index || !table.rows.empty()) return;
    const std::optional<Labels> labels = LabelsByAxis(result, count);
    if (!labels.has_value() || (items > 1 && labels->empty())) return;
    if (items > 1) table.columns.push_back("item");

    std::vector<int> order(count);
    const int top = std::min(options_.top, count);
    for (int64_t item = 0; item < items; ++item) {
      const float* scores = &result.values[item * count];
      const auto rank = [&](int i) {
        return std::pair(-Clamp(scores[i], -INFINITY, INFINITY), i);
      };
      std::iota(order.begin(), order.end(), 0);
      std::partial_sort(order.begin(), order.begin() + top, order.end(),
                        [&](int a, int b) { return rank(a) < rank(b); });
      for (int i = 0; i < top; ++i) {
        table.rows.push_back(
            {int64_t{order[i]}, double{scores[order[i]]}, (*labels)[order[i]]});
        if (items > 1) table.rows.back().emplace_back(item);
      }
    }
  }

  // TFLite's detection op gives boxes [1, n, 4], classes [1, n], scores [1, n]
  // and a count [1], which converters put in any order.
  bool FindDetections() {
    if (results_.size() != 4) return false;
    const Result *boxes = nullptr, *count = nullptr;
    std::vector<const Result*> lists;
    for (const Result& result : results_) {
      const Shape& s = result.shape;
      if (s.size() == 3 && s[0] == 1 && s[2] == 4) boxes = &result;
      if (s.size() == 2 && s[0] == 1) lists.push_back(&result);
      if (s == Shape{1}) count = &result;
    }
    if (boxes == nullptr || count == nullptr || lists.size() != 2 ||
        lists[0]->shape != lists[1]->shape ||
        lists[0]->shape[1] != boxes->shape[1]) {
      return false;
    }
    const int found = Clamp(count->values[0], 0, boxes->shape[1]);
    const auto first = lists[0]->values.begin();
    const bool classes_first = std::all_of(
        first, first + found, [](float x) { return x == std::floor(x); });
    ShowDetections(*boxes, *lists[!classes_first], *lists[classes_first],
                   found);
    return true;
  }

  void ShowDetections(const Result& boxes, const Result& classes,
                      const Result& scores, int count) {
    const Labels& labels = LabelsByValue(classes);
    const Box& area = scene_.area;
    Photo* picture = NewPicture(&boxes - results_.data());
    auto& rows = findings_.detections.rows;
    // The best come first, and are drawn last so that they stay legible.
    for (int i = count - 1; i >= 0; --i) {
      const float score = scores.values[i];
      if (!(score >= options_.threshold)) continue;
      const int64_t index = Round(classes.values[i]);
      Cell pixels;
      if (scene_.photo != nullptr) {
        const auto x = [&](float u) {
          return Clamp(area.left + u * (area.right - area.left), 0,
                       scene_.photo->width);
        };
        const auto y = [&](float v) {
          return Clamp(area.top + v * (area.bottom - area.top), 0,
                       scene_.photo->height);
        };
        const float* edges = &boxes.values[4 * i];
        const Box box = {x(edges[1]), y(edges[0]), x(edges[3]), y(edges[2])};
        if (picture != nullptr) {
          DrawOutline(box, ClassColour(index), *picture);
          DrawTag(absl::StrFormat("%s %.0f%%", labels[index], 100 * score),
                  box.left, box.top, ClassColour(index), *picture);
        }
        pixels = std::vector{Round(box.left), Round(box.top), Round(box.right),
                             Round(box.bottom)};
      }
      rows.push_back({index, double{score}, pixels, labels[index]});
    }
    std::reverse(rows.begin(), rows.end());
  }

  void ShowPlane(int output, const Plane& plane) {
    const Result& result = results_[output];
    if (plane.channels == 1 && result.is_index) {
      return ShowRegions(output, plane, LabelsByValue(result));
    }
    if (plane.channels > 1) {
      const auto labels = LabelsByAxis(result, plane.channels);
      if (labels.has_value() && (plane.channels != 3 || !labels->empty())) {
        return ShowRegions(output, plane, *labels);
      }
      if (plane.channels != 3) return;
    }
    if (!options_.draws) return;
    // Without a photo, [1, a, b] is more likely a sequence than a picture.
    if (result.shape.size() == 3 && scene_.photo == nullptr) return;
    const auto [low, high] =
        std::minmax_element(result.values.begin(), result.values.end());
    if (plane.channels == 3) {
      // Images are made in one of three ranges, and overshoot a little.
      if (*high > 4) return ShowImage(output, plane, 0, 255);
      return ShowImage(output, plane, *low < -0.4 ? -1 : 0, 1);
    }
    // One channel holds probabilities, logits, or a quantity such as depth.
    const bool logits = *low < -0.01;
    if (scene_.photo == nullptr || (!logits && *high > 1.01)) {
      return ShowImage(output, plane, *low, *high);
    }
    Overlay mask{plane.width, plane.height, {}};
    for (const float x : result.values) {
      const float p = logits ? 1 / (1 + std::exp(-x)) : x;
      mask.tints.push_back({ClassColour(0), kMaskOpacity * Clamp(p, 0, 1)});
    }
    DrawOverlay(mask, scene_.area, *NewPicture(output));
  }

  void ShowImage(int output, const Plane& plane, float black, float white) {
    Photo image(plane.width, plane.height);
    for (int64_t cell = 0; cell < plane.cells(); ++cell) {
      for (int c = 0; c < 3; ++c) {
        const float x = plane.at(cell, c % plane.channels);
        image.pixels[cell][c] =
            Round(255 * Clamp((x - black) / (white - black), 0, 1));
      }
    }
    findings_.pictures.emplace(output, std::move(image));
  }

  // Class 0 is the background, and keeps the photo's colours.
  void ShowRegions(int output, const Plane& plane, const Labels& labels) {
    if (scene_.photo == nullptr) return;
    Photo* picture = NewPicture(output);
    Overlay mask{plane.width, plane.height, {}};
    std::map<int64_t, int64_t> areas;
    for (int64_t cell = 0; cell < plane.cells(); ++cell) {
      int64_t best = plane.channels == 1 ? Round(plane.at(cell, 0)) : 0;
      for (int c = 1; c < plane.channels; ++c) {
        if (plane.at(cell, c) > plane.at(cell, best)) best = c;
      }
      ++areas[best];
      mask.tints.push_back({ClassColour(best), best == 0 ? 0 : kMaskOpacity});
    }
    if (picture != nullptr) DrawOverlay(mask, scene_.area, *picture);

    std::vector<std::pair<int64_t, int64_t>> largest(areas.begin(),
                                                     areas.end());
    std::stable_sort(largest.begin(), largest.end(),
                     [](auto a, auto b) { return a.second > b.second; });
    int tags = 0;
    for (const auto& [index, area] : largest) {
      findings_.regions.rows.push_back(
          {index, 100.0 * area / plane.cells(), labels[index]});
      if (picture != nullptr && index != 0 && !labels.empty() &&
          tags < options_.top) {
        DrawTag(labels[index], 0, TagHeight(*picture) * tags++,
                ClassColour(index), *picture);
      }
    }
  }

  // A copy of the photo to draw on, or null if there is none or no use for it.
  Photo* NewPicture(int output) {
    if (scene_.photo == nullptr || !options_.draws) return nullptr;
    return &findings_.pictures.emplace(output, *scene_.photo).first->second;
  }

  const std::vector<Result>& results_;
  const Scene& scene_;
  const ViewOptions& options_;
  Findings findings_;
  absl::Status labels_used_ =
      absl::InvalidArgumentError("no output of the model scores classes");
};

}  // namespace

absl::StatusOr<Findings> Interpret(const std::vector<Result>& results,
                                   const Scene& scene,
                                   const ViewOptions& options) {
  return Interpreter(results, scene, options).Run();
}

}  // namespace glinfer::cli
