// Turns a model's outputs into what people want to see: top classes,
// detections, masks and images. The kind is told from shapes and values.

#ifndef GLINFER_CLI_FINDINGS_H_
#define GLINFER_CLI_FINDINGS_H_

#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/drawing.h"
#include "cli/labels.h"
#include "cli/photo.h"
#include "cli/report.h"
#include "common/types.h"

namespace glinfer::cli {

struct Result {
  Shape shape;
  std::vector<float> values;  // Dequantized.
  bool is_index = false;      // Integers that are not quantized.
  Labels labels;              // From the model's metadata.
};

// The photo that the model saw.
struct Scene {
  const Photo* photo = nullptr;  // Null if the inputs were arrays.
  Box area = {};                 // Where the model's input lies on the photo.
  bool channels_first = false;
};

struct ViewOptions {
  Labels labels;  // Replace those of the metadata, and must fit an output.
  int top = 5;
  bool draws = true;      // Whether pictures are wanted.
  float threshold = 0.5;  // The least score of a detection.
};

struct Findings {
  Table classes{{"class", "score", "label"}};
  Table detections{{"class", "score", "box", "label"}};
  Table regions{{"class", "area_percent", "label"}};
  std::map<int, Photo> pictures;  // By output.
};

absl::StatusOr<Findings> Interpret(const std::vector<Result>& results,
                                   const Scene& scene,
                                   const ViewOptions& options);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FINDINGS_H_
