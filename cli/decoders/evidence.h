// All that a decoder may go by, and what it makes of that.

#ifndef GLINFER_CLI_DECODERS_EVIDENCE_H_
#define GLINFER_CLI_DECODERS_EVIDENCE_H_

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/decoders/drawing.h"
#include "cli/formats/metadata.h"
#include "cli/report.h"
#include "common/types.h"

namespace glinfer::cli {

struct Output {
  std::string name;
  Shape shape;
  std::vector<float> values = {};  // Dequantized.
  bool is_index = false;           // Integers that are not quantized.
};

// What the model's file says of its outputs.
struct ModelFacts {
  Metadata metadata;
  // By output, where the last op has a range, as TANH does.
  std::map<int, Normalization> ranges = {};
  // From TFLite's detection op. There are 0 classes if the model lacks it.
  int detection_classes = 0;
  int classes_per_box = 1;
};

// The image that the model saw.
struct Scene {
  // Takes fractions of the model's input to pixels of the photo.
  float X(float u) const { return area.left + u * (area.right - area.left); }
  float Y(float v) const { return area.top + v * (area.bottom - area.top); }

  int width = 0;  // Of the model's input; 0 if that is no image.
  int height = 0;
  bool channels_first = false;
  // Null if the input was an array, which then stands in for it in results.
  const Photo* photo = nullptr;
  Box area = {};  // Where the model's input lies on the photo.
  std::optional<Normalization> normalization = {};
};

// What the user asks for.
struct ViewOptions {
  std::string kind;  // Empty to tell it from the evidence.
  Labels labels;     // Replace those of the metadata, and must fit an output.
  std::optional<Normalization> image_range;
  int top = 5;
  float threshold = 0.5;  // The least score of a detection.
  bool draws = true;      // Whether pictures are wanted.
};

struct Evidence {
  // The user's labels, or else the metadata's. They may be empty.
  const Labels& labels(int output) const {
    if (!options.labels.empty()) return options.labels;
    const Metadata& metadata = model.metadata;
    return metadata.yolo ? metadata.yolo->labels
                         : metadata.output(output).labels;
  }

  // Whether there are labels, and as many as `count` classes need.
  bool LabelsFit(int output, int count) const {
    return !labels(output).empty() && labels(output).ForClasses(count).ok();
  }

  // The first output of this shape, where -1 matches any size.
  const Output* Find(const Shape& pattern) const;

  std::vector<Output> outputs;
  const ModelFacts& model;
  Scene scene;
  const ViewOptions& options;
};

struct Findings {
  // The names of `count` classes; a count of 0 is unknown. Labels that do not
  // fit are an error if they are the user's, and are otherwise left out.
  absl::StatusOr<Labels> UseLabels(const Evidence& evidence, int output,
                                   int count);

  // A copy of the photo to draw on, or null if there is none or no use for it.
  Photo* NewPicture(const Evidence& evidence, int output);

  std::map<int, std::string> kinds;  // By output, for those that are shown.
  Table classes{{"class", "score", "label"}};
  Table detections{{"class", "score", "box", "label"}};
  Table regions{{"class", "area_percent", "label"}};
  std::map<int, Photo> pictures;   // By output.
  std::vector<std::string> notes;  // What was assumed, for the user.
  bool used_labels = false;
};

// -1 in `pattern` matches any size.
bool HasShape(const Output& output, const Shape& pattern);

// NaN gives `low`.
inline float Clamp(float x, float low, float high) {
  return x > low ? std::min(x, high) : low;
}

inline int64_t Round(float x) { return std::lround(Clamp(x, -1e9, 1e9)); }

inline float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_DECODERS_EVIDENCE_H_
