// The detectors of TFLite and of MediaPipe.

#include "cli/decoders/detection.h"
#include "cli/decoders/kinds.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

// ---- TFLite's detection op gives boxes [1, n, 4], classes [1, n], scores
// [1, n] and a count [1], which converters put in any order.

std::vector<int> ListsBeside(const Evidence& evidence, const Output& boxes) {
  std::vector<int> lists;
  for (size_t i = 0; i < evidence.outputs.size(); ++i) {
    if (HasShape(evidence.outputs[i], {1, boxes.shape[1]})) lists.push_back(i);
  }
  return lists;
}

Match MatchSsd(const Evidence& evidence, int output) {
  const Output& boxes = evidence.outputs[output];
  return HasShape(boxes, {1, -1, 4}) && evidence.Find({1}) != nullptr &&
                 ListsBeside(evidence, boxes).size() == 2
             ? Match::kByShape
             : Match::kNo;
}

absl::Status ShowSsd(const Evidence& evidence, int output, Findings& findings) {
  const Output& boxes = evidence.outputs[output];
  const ModelFacts& model = evidence.model;
  // The count is of boxes, and each has a row for each of its classes.
  const int rows = Clamp(evidence.Find({1})->values[0] * model.classes_per_box,
                         0, boxes.shape[1]);
  std::vector<int> lists = ListsBeside(evidence, boxes);
  const auto first = evidence.outputs[lists[0]].values.begin();
  if (std::any_of(first, first + rows,
                  [](float x) { return x != std::floor(x); })) {
    std::swap(lists[0], lists[1]);
  }
  const std::vector<float>& classes = evidence.outputs[lists[0]].values;
  const std::vector<float>& scores = evidence.outputs[lists[1]].values;

  Detections found;
  ASSIGN_OR_RETURN(
      found.labels,
      LabelsOfDetector(evidence, lists[0], model.detection_classes, findings));
  for (int64_t i = 0; i < rows; ++i) {
    if (!(scores[i] >= evidence.options.threshold)) continue;
    const float* edges = &boxes.values[4 * i];
    found.list.push_back({Round(classes[i]),
                          scores[i],
                          {edges[1], edges[0], edges[3], edges[2]}});
  }
  ShowDetections(evidence, output, std::move(found), findings);
  return absl::OkStatus();
}

// ---- MediaPipe's detectors give a logit [1, n, 1] for each anchor, and
// [1, n, 4 + 2 * points]: a centre, a size and points, in pixels from the
// anchor.

struct Grid {
  int stride;
  int anchors;  // At the centre of each cell.
};

// The anchors of the layout that has `count` of them, or none.
std::vector<Point> Anchors(const Scene& scene, int count) {
  const std::vector<Grid> layouts[] = {{{8, 2}, {16, 6}},
                                       {{16, 2}, {32, 6}},
                                       {{8, 2}, {16, 2}, {32, 6}},
                                       {{4, 1}}};
  for (const std::vector<Grid>& layout : layouts) {
    std::vector<Point> anchors;
    for (const auto& [stride, repeats] : layout) {
      const int columns = CeilDiv(scene.width, stride),
                rows = CeilDiv(scene.height, stride);
      for (int y = 0; y < rows && anchors.size() <= size_t(count); ++y) {
        for (int x = 0; x < columns; ++x) {
          anchors.insert(anchors.end(), repeats,
                         {(x + 0.5f) / columns, (y + 0.5f) / rows});
        }
      }
    }
    if (anchors.size() == size_t(count)) return anchors;
  }
  return {};
}

template <int kPoints>
Match MatchAnchored(const Evidence& evidence, int output) {
  const Output& boxes = evidence.outputs[output];
  return HasShape(boxes, {1, -1, 4 + 2 * kPoints}) &&
                 evidence.Find({1, boxes.shape[1], 1}) != nullptr &&
                 !Anchors(evidence.scene, boxes.shape[1]).empty()
             ? Match::kByShape
             : Match::kNo;
}

absl::Status ShowAnchored(const Evidence& evidence, int output,
                          Findings& findings) {
  constexpr float kMostOverlap = 0.3;
  const Output& boxes = evidence.outputs[output];
  const int count = boxes.shape[1], columns = boxes.shape[2];
  const std::vector<float>& logits = evidence.Find({1, count, 1})->values;
  const std::vector<Point> anchors = Anchors(evidence.scene, count);
  const float width = evidence.scene.width, height = evidence.scene.height;
  Detections found;
  ASSIGN_OR_RETURN(found.labels, findings.UseLabels(evidence, output, 1));
  if (found.labels.empty())
    found.labels = Labels({{0, findings.kinds[output]}});
  for (int64_t i = 0; i < count; ++i) {
    const float score = Sigmoid(logits[i]);
    if (!(score >= evidence.options.threshold)) continue;
    const float* row = &boxes.values[i * columns];
    const auto point = [&](int c) {
      return Point{anchors[i].x + row[c] / width,
                   anchors[i].y + row[c + 1] / height};
    };
    found.list.push_back(
        {0, score,
         BoxAround(point(0).x, point(0).y, row[2] / width, row[3] / height)});
    for (int c = 4; c < columns; c += 2)
      found.list.back().points.push_back(point(c));
  }
  found.list = Suppress(std::move(found.list), kMostOverlap);
  ShowDetections(evidence, output, std::move(found), findings);
  return absl::OkStatus();
}

}  // namespace

std::vector<Kind> BoxKinds() {
  return {
      {"ssd", "boxes [1, n, 4], classes [1, n], scores [1, n] and a count [1]",
       MatchSsd, ShowSsd, Kind::kWholeModel},
      {"face", "[1, anchors, 16] and [1, anchors, 1], with MediaPipe's anchors",
       MatchAnchored<6>, ShowAnchored, Kind::kWholeModel,
       Normalization::FromRange(-1, 1)},
      {"palm", "[1, anchors, 18] and [1, anchors, 1], with MediaPipe's anchors",
       MatchAnchored<7>, ShowAnchored, Kind::kWholeModel,
       Normalization::FromRange(0, 1)},
  };
}

}  // namespace glinfer::cli
