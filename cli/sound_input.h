// How a sound becomes a model's input.

#ifndef GLINFER_CLI_SOUND_INPUT_H_
#define GLINFER_CLI_SOUND_INPUT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "cli/commands.h"
#include "cli/formats/metadata.h"
#include "runtime/model.h"

namespace glinfer::cli {

struct Stretch {
  double start_seconds;
  std::string bytes;  // Of the input.
};

// Cuts a WAV file into stretches of the input's length, and pads the last with
// silence. An input of open length is resized to take it whole. Only a model
// with one input gets more than one stretch.
absl::StatusOr<std::vector<Stretch>> ReadSound(absl::string_view file,
                                               const Arguments& arguments,
                                               const TensorNotes& notes,
                                               Model& model, int input);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_SOUND_INPUT_H_
