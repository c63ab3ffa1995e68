// What a model's publisher says about its inputs and outputs.

#ifndef GLINFER_CLI_FORMATS_METADATA_H_
#define GLINFER_CLI_FORMATS_METADATA_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "cli/formats/labels.h"
#include "cli/formats/yolo_notes.h"

namespace glinfer::cli {

// value = (pixel - mean) / std, for pixels from 0 to 255. Each list has one
// number, or one for each channel.
struct Normalization {
  static Normalization FromRange(float black, float white) {
    const float std = 255 / (white - black);
    return {{-black * std}, {std}};
  }

  float ToPixel(float value, int channel) const {
    return value * std[channel % std.size()] + mean[channel % mean.size()];
  }
  // The values of black and white, in the first channel.
  float black() const { return (0 - mean[0]) / std[0]; }
  float white() const { return (255 - mean[0]) / std[0]; }

  std::vector<float> mean;
  std::vector<float> std;
};

// What is not stated is empty or zero.
struct TensorNotes {
  std::string name;  // In lower case.
  std::optional<Normalization> normalization;
  Labels labels;
  int sample_rate = 0;
  int channels = 0;  // Of sound.
};

struct Metadata {
  // By position among the main subgraph's inputs and outputs.
  const TensorNotes& input(size_t position) const;
  const TensorNotes& output(size_t position) const;

  std::vector<TensorNotes> inputs;
  std::vector<TensorNotes> outputs;
  std::optional<YoloNotes> yolo;
};

// `notes` is the model's TFLITE_METADATA buffer, which may be empty. Further
// files are in a zip archive at the end of `model`, the whole file.
absl::StatusOr<Metadata> ReadMetadata(absl::Span<const uint8_t> notes,
                                      absl::string_view model);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_METADATA_H_
