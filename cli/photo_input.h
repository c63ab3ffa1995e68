// How a photo becomes a model's input.

#ifndef GLINFER_CLI_PHOTO_INPUT_H_
#define GLINFER_CLI_PHOTO_INPUT_H_

#include <array>
#include <optional>

#include "absl/status/statusor.h"
#include "cli/commands.h"
#include "cli/decoders/evidence.h"
#include "image/frame.h"
#include "runtime/model.h"

namespace glinfer::cli {

// The size and layout of an input, if it is one image.
std::optional<Scene> SceneOf(const Model& model, int input);

struct PhotoInput {
  // For RGB photos of at most `size`. The pixel range comes from the flags,
  // else from the metadata; else it is assumed, with a note.
  static absl::StatusOr<PhotoInput> Make(const Arguments& arguments,
                                         const ModelFacts& facts,
                                         const Model& model, int input,
                                         std::array<int, 2> size);

  // Gives the sides that the model leaves open those of a photo. If only one is
  // open, the photo keeps its aspect.
  absl::Status Resize(Model& model, std::array<int, 2> size) const;

  int input;
  ImageInput image;
  Normalization normalization;
  bool open_width;
  bool open_height;
};

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_PHOTO_INPUT_H_
