// Sound files.

#ifndef GLINFER_CLI_FORMATS_AUDIO_H_
#define GLINFER_CLI_FORMATS_AUDIO_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace glinfer::cli {

inline constexpr int kLeastSampleRate = 1000;
inline constexpr int kMaxSampleRate = 768000;

struct Sound {
  int rate;                    // Samples in a second.
  std::vector<float> samples;  // From -1 to 1.
};

// Decodes a WAV file, mixes its channels into one, and resamples it to `rate`.
// With a rate of 0 it keeps the file's.
absl::StatusOr<Sound> DecodeWav(absl::string_view file, int rate);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_AUDIO_H_
