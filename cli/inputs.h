// Matches the user's files to a model's inputs.

#ifndef GLINFER_CLI_INPUTS_H_
#define GLINFER_CLI_INPUTS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/commands.h"
#include "cli/metadata.h"
#include "image/frame.h"
#include "runtime/model.h"

namespace glinfer::cli {

// A file for each input of the model.
using Job = std::vector<std::string>;

// One job, or one for each photo if a model with one input is given several or
// a folder. Files with no name go, in order, to the inputs that are left.
absl::StatusOr<std::vector<Job>> FindJobs(const Arguments& arguments,
                                          const Model& model);

// Whether the name ends in .npy. Any other file is read as a photo.
bool IsArray(const std::string& path);

// Reads a .npy file for an input. Axes of size 1 may be left out, and axes that
// the model leaves open are resized to the array's.
absl::StatusOr<std::string> ReadArray(const std::string& path, Model& model,
                                      int input);

// What the model says of the signature's tensors. Damaged metadata gets a note,
// and counts as none.
Metadata MetadataOf(const Arguments& arguments, const Model& model);

// How RGB photos of at most `size` become the input. The pixel range comes from
// the flags, else from the metadata; else it is assumed, with a note.
absl::StatusOr<ImageInput> PhotoInput(const Arguments& arguments,
                                      const Metadata& metadata,
                                      const Model& model, int input,
                                      std::array<int, 2> size);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_INPUTS_H_
