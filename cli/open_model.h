// What all commands do first.

#ifndef GLINFER_CLI_OPEN_MODEL_H_
#define GLINFER_CLI_OPEN_MODEL_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "cli/commands.h"
#include "cli/decoders/evidence.h"
#include "ops/model_file.h"
#include "runtime/model.h"

namespace glinfer::cli {

// Loads the model, and applies --signature and --shape.
absl::StatusOr<Model> OpenModel(const Arguments& arguments);

// What the model's file says of the signature's tensors. Damaged metadata gets
// a note, and counts as none.
ModelFacts FactsOf(const Model& model);

const std::string& DeviceName(const Model& model);

// Says so in one line if the model runs on a software renderer.
void NoteSlowDevice(const Model& model);

// Whether the model leaves the size of an axis to its user, who has not given
// it. Converters declare 1 for such an axis.
bool IsOpen(const Model& model, int input, int axis);

// Says so if an input is about to run with such an axis, other than its batch.
void NoteOpenSizes(const Model& model);

// Whether a failure means that the model needs what glinfer or this GPU lacks,
// or that it is past one of their limits.
bool IsRefusal(const absl::Status& status);

// The model's description of one of its inputs.
const ops::Tensor& InputTensor(const Model& model, int input);

inline double MillisecondsSince(absl::Time start) {
  return absl::ToDoubleMilliseconds(absl::Now() - start);
}

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_OPEN_MODEL_H_
