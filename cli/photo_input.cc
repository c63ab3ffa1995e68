#include "cli/photo_input.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/decoders/kinds.h"
#include "cli/open_model.h"
#include "cli/report.h"
#include "cli/tensors.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

// The height's axis. The width's is the next.
int HeightAxis(const Shape& shape, bool channels_first) {
  return shape.size() - (channels_first ? 2 : 3);
}

// Some kinds of model have a range of their own. Classifiers mostly follow
// MobileNet, and YOLO and all others take 0 to 1.
Normalization UsualRange(const Arguments& arguments, const ModelFacts& facts,
                         const Model& model, int input) {
  const ops::Subgraph& subgraph = model.file().subgraphs[model.subgraph()];
  ViewOptions options;
  options.kind = arguments.kind;
  Evidence evidence = {{}, facts, *SceneOf(model, input), options};
  for (const int output : subgraph.outputs)
    evidence.outputs.push_back({"", subgraph.tensors[output].dims});
  bool classifies = false;
  if (subgraph.outputs.size() == 1) {
    const ops::Tensor& output = subgraph.tensors[subgraph.outputs[0]];
    // A first axis that is open is a batch, and any other is an image's side.
    classifies = Squeezed(output.dims).size() == 1 &&
                 std::count(output.dims_signature.begin(),
                            output.dims_signature.end(), -1) < 2;
  }
  return UsualInputRange(evidence).value_or(
      Normalization::FromRange(classifies && !facts.metadata.yolo ? -1 : 0, 1));
}

absl::StatusOr<Normalization> ChooseNormalization(const Arguments& arguments,
                                                  const ModelFacts& facts,
                                                  const Model& model,
                                                  int input) {
  if (arguments.range) return *arguments.range;
  if (!arguments.mean.empty() || !arguments.std.empty()) {
    const auto below_one = [](float x) { return x > 0 && x < 1; };
    if (arguments.std.size() == 3 &&
        std::all_of(arguments.std.begin(), arguments.std.end(), below_one)) {
      return absl::InvalidArgumentError(
          "--mean and --std apply to pixels from 0 to 255; multiply figures "
          "that are meant for 0 to 1 by 255");
    }
    return Normalization{
        arguments.mean.empty() ? std::vector{0.f} : arguments.mean,
        arguments.std.empty() ? std::vector{1.f} : arguments.std};
  }
  if (const auto stated = facts.metadata.input(input).normalization) {
    Note(absl::StrCat("using --mean=", absl::StrJoin(stated->mean, ","),
                      " --std=", absl::StrJoin(stated->std, ","),
                      " from the model's metadata"));
    return *stated;
  }
  // An 8-bit input takes the pixels as they are, across its whole range.
  const TensorInfo& tensor = model.inputs()[input];
  const Normalization usual = UsualRange(arguments, facts, model, input);
  float black = usual.black(), white = usual.white();
  if (tensor.type == TensorType::kUint8 || tensor.type == TensorType::kInt8) {
    const float step = tensor.scale != 0 ? tensor.scale : 1;
    black = step *
            ((tensor.type == TensorType::kInt8 ? -128 : 0) - tensor.zero_point);
    white = black + 255 * step;
  } else if (tensor.type == TensorType::kInt32) {
    black = 0;
    white = 255;
  }
  Note(absl::StrCat(
      "the model does not state its pixel range; assuming --range=", black, ",",
      white));
  return Normalization::FromRange(black, white);
}

}  // namespace

std::optional<Scene> SceneOf(const Model& model, int input) {
  const Shape& shape = model.inputs()[input].shape;
  const int rank = shape.size();
  const auto is_channels = [&](int axis) {
    return (shape[axis] == 1 || shape[axis] == 3 || shape[axis] == 4) &&
           !IsOpen(model, input, axis);
  };
  if (!(rank == 3 || (rank == 4 && shape[0] == 1)) ||
      !(is_channels(rank - 1) || is_channels(rank - 3))) {
    return std::nullopt;
  }
  const bool channels_first = !is_channels(rank - 1);
  const int axis = HeightAxis(shape, channels_first);
  Scene scene = {shape[axis + 1], shape[axis], channels_first};
  scene.area = {0, 0, 1.f * scene.width, 1.f * scene.height};
  return scene;
}

absl::StatusOr<PhotoInput> PhotoInput::Make(const Arguments& arguments,
                                            const ModelFacts& facts,
                                            const Model& model, int input,
                                            std::array<int, 2> size) {
  const TensorInfo& tensor = model.inputs()[input];
  const std::optional<Scene> scene = SceneOf(model, input);
  if (!scene) {
    return absl::InvalidArgumentError(
        absl::StrCat("input ", tensor.name, " is ", Describe(tensor),
                     ", which is not one image; give it a .npy file"));
  }
  ImageInput image;
  image.width = size[0];
  image.height = size[1];
  image.format = PixelFormat::kRgb;
  image.fit = arguments.fit;
  image.nchw = scene->channels_first;

  ASSIGN_OR_RETURN(const Normalization normal,
                   ChooseNormalization(arguments, facts, model, input));
  const auto fits = [](const std::vector<float>& list) {
    return list.size() == 1 || list.size() == 3;
  };
  if (!fits(normal.mean) || !fits(normal.std)) {
    return absl::InvalidArgumentError(
        "the mean and the std each take one number or three");
  }
  for (int c = 0; c < 3; ++c) {
    image.mean[c] = normal.mean[c % normal.mean.size()];
    image.scale[c] = 1 / normal.std[c % normal.std.size()];
    if (!std::isfinite(image.mean[c] * image.scale[c])) {
      return absl::InvalidArgumentError(
          "the mean must be finite, and the std not zero");
    }
  }
  // A fourth channel is the previous frame's mask, of which a photo has none.
  image.scale[3] = 0;
  const int axis = HeightAxis(tensor.shape, image.nchw);
  return PhotoInput{input, image, normal, IsOpen(model, input, axis + 1),
                    IsOpen(model, input, axis)};
}

absl::Status PhotoInput::Resize(Model& model, std::array<int, 2> size) const {
  Shape shape = model.inputs()[input].shape;
  int& height = shape[HeightAxis(shape, image.nchw)];
  int& width = shape[HeightAxis(shape, image.nchw) + 1];
  const float zoom = !open_width    ? 1.f * width / size[0]
                     : !open_height ? 1.f * height / size[1]
                                    : 1;
  if (open_width) width = std::max<int64_t>(1, Round(zoom * size[0]));
  if (open_height) height = std::max<int64_t>(1, Round(zoom * size[1]));
  if (shape == model.inputs()[input].shape) return absl::OkStatus();
  absl::Status status = model.Resize(input, shape);
  if (status.ok()) status = model.outputs().status();
  if (status.ok()) return status;
  return {
      status.code(),
      absl::StrCat("the model cannot take the photo's size, ", ToString(shape),
                   " (--shape gives another): ", status.message())};
}

}  // namespace glinfer::cli
