// What all detectors and landmark models find, and how it is listed and drawn.

#ifndef GLINFER_CLI_DECODERS_DETECTION_H_
#define GLINFER_CLI_DECODERS_DETECTION_H_

#include <cstdint>
#include <vector>

#include "cli/decoders/evidence.h"

namespace glinfer::cli {

// Positions are fractions of the model's input.
struct Point {
  float x, y;
  float score = 1;
};

struct Detection {
  int64_t index;  // Of its class.
  float score;
  Box box;
  int source = 0;  // Its row in the output.
  std::vector<Point> points = {};
  // How surely each cell of Detections::mask_width by mask_height belongs to
  // it.
  std::vector<float> mask = {};
};

struct Detections {
  std::vector<Detection> list;
  Labels labels;
  int mask_width = 0;
  int mask_height = 0;
};

// Points with a lower score are listed, but not drawn.
inline constexpr float kLeastPointScore = 0.3;

inline Box BoxAround(float x, float y, float width, float height) {
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

// As Findings::UseLabels, with a note if there are labels but `classes` is 0.
absl::StatusOr<Labels> LabelsOfDetector(const Evidence& evidence, int output,
                                        int classes, Findings& findings);

// Keeps the best 300 that do not overlap a better one of their class by more
// than `most_overlap`, as intersection over union.
std::vector<Detection> Suppress(std::vector<Detection> list,
                                float most_overlap);

// Lists them, the best first, and draws them in the picture of `output`.
void ShowDetections(const Evidence& evidence, int output, Detections detections,
                    Findings& findings);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_DECODERS_DETECTION_H_
