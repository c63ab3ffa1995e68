// What a model's publisher says about its inputs and outputs.

#ifndef GLINFER_CLI_METADATA_H_
#define GLINFER_CLI_METADATA_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "cli/labels.h"

namespace glinfer::cli {

// input = (pixel - mean) / std, for pixels from 0 to 255. Each list has one
// value, or one for each channel.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> std;
};

// Keyed by the position among the main subgraph's inputs or outputs.
struct Metadata {
  std::map<int, Normalization> normalizations;
  std::map<int, Labels> labels;
};

// `notes` is the model's TFLITE_METADATA buffer. The label files that it names
// are in a zip archive at the end of the file at `model_path`.
absl::StatusOr<Metadata> ReadMetadata(absl::Span<const uint8_t> notes,
                                      const std::string& model_path);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_METADATA_H_
