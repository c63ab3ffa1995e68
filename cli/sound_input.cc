#include "cli/sound_input.h"

#include "absl/strings/str_cat.h"
#include "cli/formats/audio.h"
#include "cli/open_model.h"
#include "cli/report.h"
#include "cli/tensors.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

// Without metadata, an input of 8 bits or two axes most likely takes features.
bool TakesSamples(const TensorInfo& tensor, const TensorNotes& notes) {
  if (Squeezed(tensor.shape).size() > 1 || notes.channels > 1) return false;
  return tensor.type == TensorType::kFloat32 ||
         tensor.type == TensorType::kFloat16 ||
         tensor.type == TensorType::kInt16 ||
         (tensor.scale != 0 && notes.sample_rate != 0);
}

}  // namespace

absl::StatusOr<std::vector<Stretch>> ReadSound(absl::string_view file,
                                               const Arguments& arguments,
                                               const TensorNotes& notes,
                                               Model& model, int input) {
  const TensorInfo& tensor = model.inputs()[input];
  const int rate =
      arguments.sample_rate != 0 ? arguments.sample_rate : notes.sample_rate;
  ASSIGN_OR_RETURN(Sound sound, DecodeWav(file, rate));
  std::vector<float>& samples = sound.samples;
  for (int axis = tensor.shape.size() - 1;
       axis >= 0 && Elements(tensor.shape) == 1; --axis) {
    if (!IsOpen(model, input, axis)) continue;
    Shape shape = tensor.shape;
    shape[axis] = samples.size();
    RETURN_IF_ERROR(model.Resize(input, shape));
  }
  const size_t length = Elements(tensor.shape);
  if (!TakesSamples(tensor, notes) || length < 2) {
    return absl::InvalidArgumentError(absl::StrCat(
        "input ", tensor.name, " is ", Describe(tensor),
        ", which is not one channel of samples; give it a .npy file"));
  }
  if (samples.size() > length && model.inputs().size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("has ", samples.size(), " samples, but input ",
                     tensor.name, " takes ", length));
  }
  if (rate == 0) {
    Note(absl::StrCat(
        "the model does not state its sample rate; assuming --sample-rate=",
        sound.rate));
  } else if (arguments.sample_rate == 0) {
    Note(absl::StrCat("using --sample-rate=", rate,
                      " from the model's metadata"));
  }
  if (tensor.type == TensorType::kInt16 && tensor.scale == 0) {
    for (float& sample : samples) sample *= 32768;
  }
  samples.resize(RoundUp(samples.size(), length));
  std::vector<Stretch> stretches;
  for (size_t start = 0; start < samples.size(); start += length) {
    stretches.push_back({1.0 * start / sound.rate,
                         FromRealValues({&samples[start], length}, tensor)});
  }
  return stretches;
}

}  // namespace glinfer::cli
