// The YOLO family. Each candidate has these fields:
//
//   v8 and 11    centre, size, a score for each class
//   v5           centre, size, a score for any object, a score for each class
//   suppressed   two corners, a score, a class
//
// Then come its points, or the weights of the masks in a second output.

#include "absl/algorithm/container.h"
#include "cli/decoders/detection.h"
#include "cli/decoders/kinds.h"
#include "cli/decoders/plane.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

constexpr float kMostOverlap = 0.45;
constexpr int kBodyPoints = 17;
// Exporters give positions as fractions or in pixels. No fraction is this
// large.
constexpr float kLeastPixels = 8;

enum class Form { kV8, kPose, kV5, kSuppressed };

// An output read as rows of fields, whichever of its axes counts the rows.
struct Head {
  float at(int row, int field) const {
    return data[by_field ? int64_t{field} * rows + row
                         : int64_t{row} * fields + field];
  }

  // Whether any row has a position in pixels in one of these fields.
  bool InPixels(int first, int end) const {
    for (int field = first; field < end; ++field) {
      for (int row = 0; row < rows; ++row) {
        if (at(row, field) > kLeastPixels) return true;
      }
    }
    return false;
  }

  Form form;
  const float* data;
  bool by_field;
  int rows, fields;
  int first_class = 4;  // The field of the first class's score.
  int classes = 0;      // Unknown if the model has chosen one itself.
  int first_extra = 0;  // That of the points, or of the masks' weights.
  int points = 0;
  int point_size = 3;
  std::optional<Plane> masks =
      {};  // Each detection's is a weighted sum of these.
};

// Whether `count` is that of the cells of grids whose strides double.
bool CountsCells(const Scene& scene, int count) {
  for (int finest = 4; finest <= 16; finest *= 2) {
    int64_t cells = 0;
    for (int stride = finest; stride <= 64; stride *= 2) {
      cells +=
          int64_t{CeilDiv(scene.width, stride)} * CeilDiv(scene.height, stride);
      if (cells == count) return true;
    }
  }
  return false;
}

std::optional<Head> ReadHead(const Evidence& evidence, int output, Form form) {
  const Output& tensor = evidence.outputs[output];
  const std::optional<YoloNotes>& notes = evidence.model.metadata.yolo;
  if (!HasShape(tensor, {1, -1, -1}) || evidence.scene.width == 0)
    return std::nullopt;
  const Shape& s = tensor.shape;
  const bool by_field = (form == Form::kV8 || form == Form::kPose) &&
                        (CountsCells(evidence.scene, s[2]) ||
                         (!CountsCells(evidence.scene, s[1]) && s[2] > s[1]));
  Head head = {form, tensor.values.data(), by_field, s[by_field ? 2 : 1],
               s[by_field ? 1 : 2]};
  if (const Output* masks = evidence.Find({1, -1, -1, -1});
      masks && form != Form::kPose) {
    head.masks = Plane::Of(*masks, evidence.scene);
  }
  int extra = head.masks ? head.masks->channels : 0;
  if (form == Form::kPose || (form == Form::kSuppressed && !head.masks)) {
    const int least =
        form == Form::kPose
            ? 4 + std::max<int>(
                      1, std::min<int64_t>(evidence.labels(output).size(),
                                           head.fields))
            : 6;
    const bool stated = notes && notes->points > 0;
    head.point_size = stated ? notes->point_size : 3;
    head.points = stated ? notes->points : std::max(0, head.fields - least) / 3;
    extra = head.points * head.point_size;
    if (form == Form::kPose && head.points == 0) return std::nullopt;
  }
  head.first_extra = head.fields - extra;
  if (form == Form::kSuppressed)
    return head.first_extra == 6 ? std::optional(head) : std::nullopt;
  head.first_class = form == Form::kV5 ? 5 : 4;
  head.classes = head.first_extra - head.first_class;
  return head.classes > 0 ? std::optional(head) : std::nullopt;
}

// Whether the fields that should be scores are. Quantization blurs their ends.
bool HasScores(const Head& head) {
  const int end = head.form == Form::kSuppressed ? 5 : head.first_extra;
  for (int field = 4; field < end; ++field) {
    for (int row = 0; row < head.rows; ++row) {
      if (!(std::abs(head.at(row, field) - 0.5f) < 0.6f)) return false;
    }
  }
  return true;
}

// Whether the rows that score at all have their corners in order.
bool HasCorners(const Head& head) {
  for (int row = 0; row < head.rows; ++row) {
    const bool in_order = head.at(row, 0) <= head.at(row, 2) &&
                          head.at(row, 1) <= head.at(row, 3);
    if (head.at(row, 4) > 0.1f && !in_order) return false;
  }
  return true;
}

template <Form kForm>
Match MatchYolo(const Evidence& evidence, int output) {
  const std::optional<Head> head = ReadHead(evidence, output, kForm);
  if (!head) return Match::kNo;
  const std::optional<YoloNotes>& notes = evidence.model.metadata.yolo;
  const bool is_v8 = CountsCells(evidence.scene, head->rows);
  const bool is_v5 =
      head->rows % 3 == 0 && CountsCells(evidence.scene, head->rows / 3);
  // One class and a body's points take as many fields as 52 classes do.
  const bool is_pose =
      notes ? notes->task == "pose"
            : head->fields == 5 + 3 * kBodyPoints && !head->masks &&
                  !evidence.LabelsFit(output, head->fields - 4);
  const bool suits =
      kForm == Form::kV5 ? is_v5
      : kForm == Form::kSuppressed
          ? !is_v8 && !is_v5 && (notes || head->points % kBodyPoints == 0)
          : is_v8 && is_pose == (kForm == Form::kPose);
  // Turned boxes have an angle where a class's score would be.
  if (!suits || (notes && notes->task == "obb") ||
      evidence.outputs.size() > (head->masks ? 2 : 1)) {
    return Match::kIfAsked;
  }
  if (notes) return Match::kByMetadata;
  return HasScores(*head) && (kForm != Form::kSuppressed || HasCorners(*head))
             ? Match::kByShape
             : Match::kIfAsked;
}

// The class, the score and the box of a row.
Detection ReadRow(const Head& head, int row, float width, float height) {
  const auto x = [&](int field) { return head.at(row, field) / width; };
  const auto y = [&](int field) { return head.at(row, field) / height; };
  if (head.form == Form::kSuppressed) {
    return {
        Round(head.at(row, 5)), head.at(row, 4), {x(0), y(1), x(2), y(3)}, row};
  }
  int best = head.first_class;
  for (int field = best + 1; field < head.first_extra; ++field) {
    if (head.at(row, field) > head.at(row, best)) best = field;
  }
  const float is_object = head.form == Form::kV5 ? head.at(row, 4) : 1;
  return {best - head.first_class, is_object * head.at(row, best),
          BoxAround(x(0), y(1), x(2), y(3)), row};
}

void AddPoints(const Head& head, const Scene& scene,
               std::vector<Detection>& list) {
  const bool in_pixels = head.InPixels(head.first_extra, head.fields);
  for (Detection& one : list) {
    for (int field = head.first_extra; field < head.fields;
         field += head.point_size) {
      one.points.push_back(
          {head.at(one.source, field) / (in_pixels ? scene.width : 1),
           head.at(one.source, field + 1) / (in_pixels ? scene.height : 1),
           head.point_size == 3 ? head.at(one.source, field + 2) : 1});
    }
  }
}

// A mask ends at its box.
void AddMask(const Head& head, Detection& one) {
  const Plane& masks = *head.masks;
  const auto cell = [](float fraction, int size) {
    return Round(Clamp(fraction, 0, 1) * size);
  };
  one.mask.resize(size_t{1} * masks.width * masks.height);
  for (int y = cell(one.box.top, masks.height);
       y < cell(one.box.bottom, masks.height); ++y) {
    for (int x = cell(one.box.left, masks.width);
         x < cell(one.box.right, masks.width); ++x) {
      float sum = 0;
      for (int c = 0; c < masks.channels; ++c) {
        sum += head.at(one.source, head.first_extra + c) * masks.at(x, y, c);
      }
      one.mask[size_t{1} * y * masks.width + x] = Sigmoid(sum);
    }
  }
}

template <Form kForm>
absl::Status ShowYolo(const Evidence& evidence, int output,
                      Findings& findings) {
  const Head head = *ReadHead(evidence, output, kForm);
  const Scene& scene = evidence.scene;
  const std::optional<YoloNotes>& notes = evidence.model.metadata.yolo;
  Detections found;
  const int classes =
      head.classes == 0 && notes ? notes->labels.size() : head.classes;
  ASSIGN_OR_RETURN(found.labels,
                   LabelsOfDetector(evidence, output, classes, findings));
  if (found.labels.empty() && classes == 1 && head.points == kBodyPoints) {
    found.labels = Labels({{0, "person"}});
  }
  const bool in_pixels = head.InPixels(0, 4);
  for (int row = 0; row < head.rows; ++row) {
    Detection one = ReadRow(head, row, in_pixels ? scene.width : 1,
                            in_pixels ? scene.height : 1);
    if (one.score >= evidence.options.threshold)
      found.list.push_back(std::move(one));
  }
  // No overlap is above 1, so the model's own choice stands.
  found.list = Suppress(std::move(found.list),
                        kForm == Form::kSuppressed ? 2 : kMostOverlap);
  if (head.points > 0) AddPoints(head, scene, found.list);
  if (head.masks) {
    found.mask_width = head.masks->width;
    found.mask_height = head.masks->height;
    for (Detection& one : found.list) AddMask(head, one);
  }
  ShowDetections(evidence, output, std::move(found), findings);
  return absl::OkStatus();
}

template <Form kForm>
Kind Yolo(const char* name, const char* needs) {
  return {name, needs, MatchYolo<kForm>, ShowYolo<kForm>, Kind::kWholeModel};
}

}  // namespace

std::vector<Kind> YoloKinds() {
  return {
      Yolo<Form::kV8>("yolo", "an image in and [1, 4 + classes, n] out"),
      Yolo<Form::kPose>("yolo-pose",
                        "an image in and [1, 4 + classes + 3 * points, n] out"),
      Yolo<Form::kV5>("yolov5", "an image in and [1, n, 5 + classes] out"),
      Yolo<Form::kSuppressed>("yolo-nms", "an image in and [1, n, 6] out"),
  };
}

}  // namespace glinfer::cli
