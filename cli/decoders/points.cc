// Models that find the points of a body, a hand or a face.

#include <functional>
#include <numeric>

#include "absl/algorithm/container.h"
#include "cli/decoders/detection.h"
#include "cli/decoders/kinds.h"

namespace glinfer::cli {
namespace {

// The box around the points that are drawn, and a little more.
Box Bounds(const std::vector<Point>& points) {
  constexpr float kMargin = 0.02;
  Box box = {1, 1, 0, 0};
  for (const Point& p : points) {
    if (!(p.score >= kLeastPointScore)) continue;
    box = {std::min(box.left, p.x - kMargin), std::min(box.top, p.y - kMargin),
           std::max(box.right, p.x + kMargin),
           std::max(box.bottom, p.y + kMargin)};
  }
  return box.left <= box.right ? box : Box{0, 0, 1, 1};
}

// ---- MoveNet gives y, x and a score for each of a body's points: [1, 1, 17,
// 3] for one person, or [1, people, 56] with a box and a score after the
// points.

constexpr int kBodyPoints = 17;
constexpr int kBodyFields = 3 * kBodyPoints;

Match MatchMoveNet(const Evidence& evidence, int output) {
  const Output& tensor = evidence.outputs[output];
  return HasShape(tensor, {1, 1, kBodyPoints, 3}) ||
                 HasShape(tensor, {1, 6, kBodyFields + 5})
             ? Match::kByShape
             : Match::kNo;
}

// The mean of the five best scores, which is high for a head alone too.
float PersonScore(const std::vector<Point>& points) {
  constexpr int kBest = 5;
  std::vector<float> scores;
  for (const Point& point : points) scores.push_back(Clamp(point.score, 0, 1));
  absl::c_sort(scores, std::greater());
  return std::accumulate(scores.begin(), scores.begin() + kBest, 0.f) / kBest;
}

absl::Status ShowMoveNet(const Evidence& evidence, int output,
                         Findings& findings) {
  const Output& tensor = evidence.outputs[output];
  const size_t fields = tensor.values.size() / tensor.shape[1];
  Detections found = {{}, Labels({{0, "person"}})};
  for (int i = 0; i < tensor.shape[1]; ++i) {
    const float* row = &tensor.values[i * fields];
    std::vector<Point> points;
    for (int f = 0; f < kBodyFields; f += 3)
      points.push_back({row[f + 1], row[f], row[f + 2]});
    const float* rest = row + kBodyFields;
    Detection person =
        fields == kBodyFields
            ? Detection{0, PersonScore(points), Bounds(points)}
            : Detection{0, rest[4], {rest[1], rest[0], rest[3], rest[2]}};
    person.points = std::move(points);
    if (person.score >= evidence.options.threshold)
      found.list.push_back(std::move(person));
  }
  ShowDetections(evidence, output, std::move(found), findings);
  return absl::OkStatus();
}

// ---- Landmark models give one list of points, each beginning with x and y,
// and MediaPipe's also give one number that says whether the subject is there.

struct Landmarks {
  int numbers;
  const char* subject;
  int points;
  int fields;        // Of a point. A fourth is the logit of its being visible.
  bool gives_logit;  // For the subject's presence, in place of a probability.
};

constexpr Landmarks kKnownLandmarks[] = {
    {63, "hand", 21, 3, false},
    {195, "person", 33, 5, false},  // Six more points only steer a tracker.
    {1404, "face", 468, 3, true},
    {1434, "face", 478, 3, true},
};

Landmarks LayoutOf(const Output& tensor) {
  const int numbers = tensor.values.size();
  for (const Landmarks& known : kKnownLandmarks) {
    if (known.numbers == numbers) return known;
  }
  const int fields = Channels(tensor.shape) == 3 || numbers % 2 != 0 ? 3 : 2;
  return {numbers, nullptr, numbers / fields, fields, false};
}

const Output* Presence(const Evidence& evidence) {
  for (const Output& output : evidence.outputs) {
    if (output.values.size() == 1) return &output;
  }
  return nullptr;
}

bool InPixels(const Output& tensor) {
  return absl::c_any_of(tensor.values, [](float x) { return x > 4; });
}

// A second list of the same length may be in metres, and is then no match.
Match MatchLandmarks(const Evidence& evidence, int output) {
  const Output& tensor = evidence.outputs[output];
  const Landmarks layout = LayoutOf(tensor);
  if (evidence.scene.width == 0 ||
      (layout.subject == nullptr && layout.numbers % layout.fields != 0)) {
    return Match::kNo;
  }
  return layout.subject != nullptr && Presence(evidence) != nullptr &&
                 InPixels(tensor)
             ? Match::kByShape
             : Match::kIfAsked;
}

absl::Status ShowLandmarks(const Evidence& evidence, int output,
                           Findings& findings) {
  const Output& tensor = evidence.outputs[output];
  const Landmarks layout = LayoutOf(tensor);
  const float width = InPixels(tensor) ? evidence.scene.width : 1;
  const float height = InPixels(tensor) ? evidence.scene.height : 1;
  std::vector<Point> points;
  for (int64_t i = 0; i < layout.points; ++i) {
    const float* p = &tensor.values[i * layout.fields];
    points.push_back(
        {p[0] / width, p[1] / height, layout.fields > 3 ? Sigmoid(p[3]) : 1});
  }
  float score = 1;
  if (const Output* presence = Presence(evidence); presence && layout.subject) {
    score =
        layout.gives_logit ? Sigmoid(presence->values[0]) : presence->values[0];
  }
  Detections found = {
      {}, Labels({{0, layout.subject ? layout.subject : "points"}})};
  if (score >= evidence.options.threshold) {
    found.list.push_back({0, score, Bounds(points), 0, points});
  } else {
    findings.notes.emplace_back(
        "a landmark model needs a photo that is cropped to its subject");
  }
  ShowDetections(evidence, output, std::move(found), findings);
  return absl::OkStatus();
}

}  // namespace

std::vector<Kind> PointKinds() {
  return {
      {"movenet", "[1, 1, 17, 3] or [1, 6, 56]", MatchMoveNet, ShowMoveNet,
       Kind::kWholeModel, Normalization::FromRange(0, 255)},
      {"landmarks", "an image in, and two or three numbers for each point out",
       MatchLandmarks, ShowLandmarks, Kind::kFirstOutput},
  };
}

}  // namespace glinfer::cli
