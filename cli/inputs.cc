#include "cli/inputs.h"

#include <algorithm>
#include <filesystem>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "cli/formats/zip.h"
#include "cli/open_model.h"
#include "cli/report.h"
#include "cli/sound_input.h"

namespace glinfer::cli {
namespace {

namespace fs = std::filesystem;

// A file as the command line gives it, or an array from a .npz file.
struct Given {
  std::string input;  // The name of the input, if it is stated.
  std::string path;
  std::string bytes = {};
};

bool HasPhotoName(const fs::path& path) {
  constexpr absl::string_view kExtensions[] = {".jpg", ".jpeg", ".png", ".webp",
                                               ".bmp"};
  return absl::c_linear_search(
      kExtensions, absl::AsciiStrToLower(path.extension().string()));
}

// Hidden files are left out: macOS keeps a "._photo.jpg" beside each photo.
absl::StatusOr<std::vector<std::string>> PhotosIn(const std::string& folder) {
  std::vector<std::string> paths, others;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.filename().string()[0] == '.') continue;
    (HasPhotoName(path) ? paths : others).push_back(path);
  }
  if (error)
    return FileError(error.value(), absl::StrCat("cannot read ", folder));
  if (!others.empty()) {
    const std::string& first = *absl::c_min_element(others);
    const absl::Status why = fs::is_regular_file(first, error)
                                 ? ReadFile(first, CheckFileType).status()
                                 : absl::OkStatus();
    Note(absl::StrCat("skipping ", others.size(), " of the entries in ", folder,
                      ", such as ",
                      why.ok() ? first : std::string(why.message())));
  }
  if (paths.empty()) {
    return absl::NotFoundError(
        absl::StrCat(folder, " holds no JPEG, PNG, WebP or BMP file"));
  }
  absl::c_sort(paths);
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

// Axes of size 1 may be left out.
absl::StatusOr<std::string> ReadArray(absl::string_view file, Model& model,
                                      int input) {
  ASSIGN_OR_RETURN(const Array array, DecodeNpy(file));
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

// NumPy calls arrays that it was given no names for arr_0, arr_1 and so on.
absl::Status AddArchive(const Given& archive, const Model& model,
                        std::vector<Given>& files) {
  ASSIGN_OR_RETURN(std::vector<File> arrays,
                   Unzip(archive.bytes, kMaxFileBytes));
  for (File& array : arrays) {
    absl::string_view key = array.path;
    if (!absl::ConsumeSuffix(&key, ".npy")) {
      return absl::InvalidArgumentError(
          "this is a zip archive of other things than arrays; unpack it");
    }
    const absl::Status named = model.InputIndex(key).status();
    if (!named.ok() && arrays.size() > 1 && !absl::StartsWith(key, "arr_"))
      return named;
    files.push_back(
        {archive.input.empty() && named.ok() ? std::string(key) : archive.input,
         absl::StrCat(archive.path, "[", key, "]"), std::move(array.bytes)});
  }
  return absl::OkStatus();
}

// Reads the files, and gives one for each input.
absl::StatusOr<std::vector<Given>> ReadForInputs(std::vector<Given> given,
                                                 const Model& model) {
  std::vector<Given> files;
  for (Given& file : given) {
    ASSIGN_OR_RETURN(file.bytes, ReadFile(file.path, CheckFileType));
    if (*TypeOfFile(file.bytes) != FileType::kNpz) {
      files.push_back(std::move(file));
    } else if (const absl::Status status = AddArchive(file, model, files);
               !status.ok()) {
      return InFile(file.path, status);
    }
  }
  if (files.size() != model.inputs().size()) return WrongFileCount(model);
  std::vector<Given> ordered(files.size());
  absl::c_stable_partition(
      files, [](const Given& file) { return !file.input.empty(); });
  for (Given& file : files) {
    auto place = absl::c_find_if(
        ordered, [](const Given& other) { return other.path.empty(); });
    if (!file.input.empty()) {
      ASSIGN_OR_RETURN(const int input, model.InputIndex(file.input));
      place = ordered.begin() + input;
    }
    if (!place->path.empty()) return WrongFileCount(model);
    *place = std::move(file);
  }
  return ordered;
}

absl::StatusOr<Jobs> ListPhotos(const std::vector<Given>& given) {
  Jobs jobs = {{}, true};
  for (const Given& file : given) {
    std::error_code ignored;
    const fs::file_status status = fs::status(file.path, ignored);
    std::vector<std::string> paths = {file.path};
    std::shared_ptr<const std::string> bytes;
    if (fs::is_directory(status)) {
      ASSIGN_OR_RETURN(paths, PhotosIn(file.path));
    } else if (file.path == "-" ||
               fs::is_other(status)) {  // It can be read only once.
      ASSIGN_OR_RETURN(std::string piped, ReadFile(file.path, CheckFileType));
      bytes = std::make_shared<std::string>(std::move(piped));
    }
    for (const std::string& path : paths)
      jobs.list.push_back({path, Buffers(1), {{0, {path, bytes}}}});
  }
  return jobs;
}

Jobs ListStretches(const std::string& path, std::vector<Stretch> stretches) {
  Jobs jobs = {{}, true};
  for (Stretch& stretch : stretches) {
    jobs.list.push_back(
        {path, {std::move(stretch.bytes)}, {}, stretch.start_seconds});
  }
  return jobs;
}

}  // namespace

absl::StatusOr<Jobs> FindJobs(const Arguments& arguments,
                              const Metadata& metadata, Model& model) {
  std::vector<Given> given;
  std::error_code ignored;
  for (const std::string& text : arguments.inputs) {
    const size_t equals = text.find('=');
    if (equals == text.npos || fs::exists(text, ignored)) {
      given.push_back({"", text});
      continue;
    }
    given.push_back({text.substr(0, equals), text.substr(equals + 1)});
    RETURN_IF_ERROR(model.InputIndex(given.back().input).status());
  }
  if (model.inputs().size() == 1 && !given.empty() &&
      (given.size() > 1 || fs::is_directory(given[0].path, ignored))) {
    return ListPhotos(given);
  }

  ASSIGN_OR_RETURN(std::vector<Given> files, ReadForInputs(given, model));
  Job job = {files.empty() ? "" : files[0].path, Buffers(files.size())};
  for (size_t i = 0; i < files.size(); ++i) {
    auto& [input, path, bytes] = files[i];
    ASSIGN_OR_RETURN(const FileType type, InFile(path, TypeOfFile(bytes)));
    if (type == FileType::kNpy) {
      ASSIGN_OR_RETURN(job.arrays[i], InFile(path, ReadArray(bytes, model, i)));
    } else if (type == FileType::kWav) {
      ASSIGN_OR_RETURN(std::vector<Stretch> stretches,
                       InFile(path, ReadSound(bytes, arguments,
                                              metadata.input(i), model, i)));
      if (stretches.size() > 1)
        return ListStretches(path, std::move(stretches));
      job.arrays[i] = std::move(stretches[0].bytes);
    } else {
      job.photos[i] = {path, std::make_shared<std::string>(std::move(bytes))};
    }
  }
  return Jobs{{std::move(job)}};
}

}  // namespace glinfer::cli
