#include "cli/inputs.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/files.h"
#include "cli/open_model.h"
#include "cli/report.h"
#include "cli/tensors.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

namespace fs = std::filesystem;

std::string Extension(const fs::path& path) {
  return absl::AsciiStrToLower(path.extension().string());
}

// Hidden files are left out: macOS keeps a "._photo.jpg" beside each photo.
absl::StatusOr<std::vector<std::string>> PhotosIn(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  int others = 0;
  for (fs::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    const std::string extension = Extension(path);
    if (path.filename().string()[0] == '.') continue;
    if (extension == ".png" || extension == ".jpg" || extension == ".jpeg" ||
        extension == ".bmp") {
      paths.push_back(path);
    } else {
      ++others;
    }
  }
  if (error) {
    return FileError(error.value(), absl::StrCat("cannot read ", folder));
  }
  if (paths.empty()) {
    return absl::NotFoundError(
        absl::StrCat(folder, " holds no PNG, JPEG or BMP file"));
  }
  if (others > 0) {
    Note(absl::StrCat(folder, ": skipping ", others,
                      " entries that are not PNG, JPEG or BMP files"));
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

absl::Status WrongFileCount(const Model& model) {
  return absl::InvalidArgumentError(absl::StrCat(
      "wanted one file for each of the model's inputs: ",
      absl::StrJoin(
          model.inputs(), ", ", [](std::string* out, const TensorInfo& input) {
            absl::StrAppend(out, input.name, " (", Describe(input), ")");
          })));
}

Shape Squeezed(Shape shape) {
  shape.erase(std::remove(shape.begin(), shape.end(), 1), shape.end());
  return shape;
}

// The shape that `given` takes in `signature`, where -1 matches any size.
std::optional<Shape> FitOpenShape(Shape given, const Shape& signature) {
  if (given.size() + 1 == signature.size()) given.insert(given.begin(), 1);
  if (!std::equal(
          given.begin(), given.end(), signature.begin(), signature.end(),
          [](int size, int wanted) { return wanted < 0 || size == wanted; })) {
    return std::nullopt;
  }
  return given;
}

absl::StatusOr<std::string> FitArray(const Array& array, Model& model,
                                     int input) {
  const TensorInfo& tensor = model.inputs()[input];
  if (Squeezed(array.shape) != Squeezed(tensor.shape)) {
    const std::optional<Shape> shape =
        FitOpenShape(array.shape, InputTensor(model, input).dims_signature);
    if (!shape.has_value()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the shape is ", ToString(array.shape), ", but input ", tensor.name,
          " takes ", ToString(tensor.shape), " (--shape resizes it)"));
    }
    RETURN_IF_ERROR(model.Resize(input, *shape));
  }
  return ToBytes(array, tensor);
}

bool IsClassifier(const Model& model) {
  const ops::Subgraph& subgraph = model.file().subgraphs[model.subgraph()];
  return subgraph.outputs.size() == 1 &&
         Squeezed(subgraph.tensors[subgraph.outputs[0]].dims).size() == 1;
}

Normalization FromRange(float black, float white) {
  const float std = 255 / (white - black);
  return {{-black * std}, {std}};
}

absl::StatusOr<Normalization> ChooseNormalization(const Arguments& arguments,
                                                  const Metadata& metadata,
                                                  const Model& model,
                                                  int input) {
  if (const std::vector<float>& range = arguments.range; !range.empty()) {
    if (range.size() != 2 || range[0] == range[1]) {
      return absl::InvalidArgumentError(
          "--range takes two different numbers, as in -1,1");
    }
    return FromRange(range[0], range[1]);
  }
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
  if (const auto stated = metadata.normalizations.find(input);
      stated != metadata.normalizations.end()) {
    Note(absl::StrCat("using --mean=", absl::StrJoin(stated->second.mean, ","),
                      " --std=", absl::StrJoin(stated->second.std, ","),
                      " from the model's metadata"));
    return stated->second;
  }
  // An 8-bit input takes the pixels as they are, across its whole range. Float
  // classifiers mostly follow MobileNet, and other models take 0 to 1.
  const TensorInfo& tensor = model.inputs()[input];
  float black = IsClassifier(model) ? -1 : 0, white = 1;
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
  return FromRange(black, white);
}

}  // namespace

absl::StatusOr<std::vector<Job>> FindJobs(const Arguments& arguments,
                                          const Model& model) {
  Job job(model.inputs().size());
  std::vector<std::string> unnamed;
  std::error_code ignored;
  for (const std::string& text : arguments.inputs) {
    const size_t equals = text.find('=');
    if (equals == text.npos || fs::exists(text, ignored)) {
      unnamed.push_back(text);
      continue;
    }
    ASSIGN_OR_RETURN(const int input, model.InputIndex(text.substr(0, equals)));
    if (!job[input].empty()) return WrongFileCount(model);
    job[input] = text.substr(equals + 1);
  }

  if (job.size() == 1) {
    if (!job[0].empty()) unnamed.push_back(job[0]);
    std::vector<Job> jobs;
    for (const std::string& path : unnamed) {
      if (IsArray(path) && unnamed.size() > 1) return WrongFileCount(model);
      std::vector<std::string> paths = {path};
      if (fs::is_directory(path, ignored)) {
        ASSIGN_OR_RETURN(paths, PhotosIn(path));
      }
      for (const std::string& photo : paths) jobs.push_back({photo});
    }
    if (jobs.empty()) return WrongFileCount(model);
    return jobs;
  }

  if (unnamed.size() != size_t(std::count(job.begin(), job.end(), ""))) {
    return WrongFileCount(model);
  }
  auto next = unnamed.begin();
  for (std::string& path : job) {
    if (path.empty()) path = *next++;
  }
  return std::vector<Job>{job};
}

bool IsArray(const std::string& path) { return Extension(path) == ".npy"; }

absl::StatusOr<std::string> ReadArray(const std::string& path, Model& model,
                                      int input) {
  ASSIGN_OR_RETURN(const Array array, ParseFile(path, DecodeNpy));
  return InFile(path, FitArray(array, model, input));
}

Metadata MetadataOf(const Arguments& arguments, const Model& model) {
  const auto& buffers = model.file().metadata;
  const auto notes = buffers.find("TFLITE_METADATA");
  if (notes == buffers.end() || model.subgraph() != 0) return {};
  absl::StatusOr<Metadata> metadata =
      ReadMetadata(notes->second, arguments.model);
  if (metadata.ok()) return *std::move(metadata);
  Note(absl::StrCat("ignoring the model's metadata: ",
                    metadata.status().message()));
  return {};
}

absl::StatusOr<ImageInput> PhotoInput(const Arguments& arguments,
                                      const Metadata& metadata,
                                      const Model& model, int input,
                                      std::array<int, 2> size) {
  const TensorInfo& tensor = model.inputs()[input];
  const Shape& shape = tensor.shape;
  const auto is_channels = [](int n) { return n == 1 || n == 3 || n == 4; };
  if (!(shape.size() == 3 || (shape.size() == 4 && shape[0] == 1)) ||
      !(is_channels(shape.back()) || is_channels(shape.end()[-3]))) {
    return absl::InvalidArgumentError(
        absl::StrCat("input ", tensor.name, " is ", Describe(tensor),
                     ", which is not one image; give it a .npy file"));
  }
  ImageInput image;
  image.width = size[0];
  image.height = size[1];
  image.format = PixelFormat::kRgb;
  image.fit = arguments.fit;
  image.nchw = !is_channels(shape.back());

  ASSIGN_OR_RETURN(const Normalization normal,
                   ChooseNormalization(arguments, metadata, model, input));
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
  return image;
}

}  // namespace glinfer::cli
