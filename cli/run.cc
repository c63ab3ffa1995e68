// glinfer run. Each core decodes a photo, hands it to the one thread that
// drives the GPU, and then draws and writes the results.

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>

#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/findings.h"
#include "cli/inputs.h"
#include "cli/open_model.h"
#include "cli/pipeline.h"
#include "cli/tensors.h"
#include "common/parallel.h"
#include "common/status_macros.h"
#include "runtime/device.h"

namespace glinfer::cli {
namespace {

namespace fs = std::filesystem;

// A square of this side fits the smallest buffer that a GPU may offer. Larger
// photos are shrunk before they are uploaded.
constexpr int kMaxUploadSide = 6144;

int ShrinkFactor(int width, int height) {
  return CeilDiv(std::max(width, height), kMaxUploadSide);
}

struct Decoded {
  Photo whole;
  int factor;
  std::optional<Photo> shrunk;  // If `factor` is above 1.
};

using Photos = std::map<int, Decoded>;  // By input.

// What is the same for all jobs.
struct Setup {
  const Arguments& arguments;
  std::string device;
  Originals originals;
  Metadata metadata = {};
  ViewOptions view = {};
  Buffers arrays = {};
  std::map<int, ImageInput> images = {};  // By input.
  std::vector<TensorInfo> outputs = {};
  bool many = false;
};

// A job that has been through the GPU.
struct Finished {
  Job job;
  std::string folder;  // Empty if nothing is to be written.
  Photos photos;
  Box area = {};  // Where the model's input lies on the first photo.
  Buffers outputs = {};
  double milliseconds = 0;
};

// Reads the arrays, and compiles for the largest of the photos. One that cannot
// be read among many is reported when its turn comes.
absl::Status Prepare(const std::vector<Job>& jobs, Model& model, Setup& setup) {
  const Job& first = jobs.front();
  setup.arrays.resize(first.size());
  for (size_t i = 0; i < first.size(); ++i) {
    if (IsArray(first[i])) {
      ASSIGN_OR_RETURN(setup.arrays[i], ReadArray(first[i], model, i));
      continue;
    }
    std::vector<absl::StatusOr<std::array<int, 2>>> sizes(jobs.size());
    ParallelFor(jobs.size(), true, [&](size_t job) {
      sizes[job] = ParseFile(jobs[job][i], PhotoSize);
    });
    std::array<int, 2> most = {1, 1};
    for (const auto& size : sizes) {
      if (!setup.many) RETURN_IF_ERROR(size.status());
      if (!size.ok()) continue;
      const auto [width, height] = *size;
      const int factor = ShrinkFactor(width, height);
      most = {std::max(most[0], CeilDiv(width, factor)),
              std::max(most[1], CeilDiv(height, factor))};
    }
    ASSIGN_OR_RETURN(
        setup.images[i],
        PhotoInput(setup.arguments, setup.metadata, model, i, most));
    RETURN_IF_ERROR(model.SetImageInput(i, setup.images[i]));
  }
  ASSIGN_OR_RETURN(const absl::Span<const TensorInfo> outputs, model.outputs());
  setup.outputs.assign(outputs.begin(), outputs.end());
  return model.Compile();
}

absl::StatusOr<Photos> Decode(const Job& job) {
  Photos photos;
  for (size_t i = 0; i < job.size(); ++i) {
    if (IsArray(job[i])) continue;
    ASSIGN_OR_RETURN(Photo photo, ParseFile(job[i], DecodePhoto));
    const int factor = ShrinkFactor(photo.width, photo.height);
    std::optional<Photo> shrunk;
    if (factor > 1) shrunk = Shrink(photo, factor);
    photos.emplace(i, Decoded{std::move(photo), factor, std::move(shrunk)});
  }
  return photos;
}

absl::Status Infer(const Setup& setup, Model& model, Finished& run) {
  const absl::Time start = absl::Now();
  for (const auto& [input, decoded] : run.photos) {
    const Photo& photo = decoded.shrunk ? *decoded.shrunk : decoded.whole;
    Frame frame;
    frame.planes[0].data = photo.pixels.data();
    frame.width = photo.width;
    frame.height = photo.height;
    ASSIGN_OR_RETURN(const FrameMatrix matrix, model.SetFrame(input, frame));
    if (input != run.photos.begin()->first) continue;
    const auto [left, top] = matrix.ToFrame(0, 0);
    const auto [right, bottom] = matrix.ToFrame(1, 1);
    const float k = decoded.factor;
    run.area = {k * left, k * top, k * right, k * bottom};
  }
  model.ResetState();
  RETURN_IF_ERROR(
      model.Run(Pointers(setup.arrays), MutablePointers(run.outputs)));
  run.milliseconds = MillisecondsSince(start);
  return absl::OkStatus();
}

absl::StatusOr<Findings> Find(const Setup& setup, const Finished& run,
                              const std::vector<Result>& results) {
  Scene scene;
  if (!run.photos.empty()) {
    const auto& [input, decoded] = *run.photos.begin();
    scene = {&decoded.whole, run.area, setup.images.at(input).nchw};
  }
  return InFile(setup.arguments.labels, Interpret(results, scene, setup.view));
}

// Writes the files of a run, and describes it.
absl::StatusOr<Report> Present(const Setup& setup, const Finished& run) {
  std::vector<Result> results;
  for (const TensorInfo& output : setup.outputs) {
    const int i = results.size();
    const auto labels = setup.metadata.labels.find(i);
    const bool is_float = output.type == TensorType::kFloat32 ||
                          output.type == TensorType::kFloat16;
    results.push_back(
        {output.shape, RealValues(run.outputs[i], output),
         !is_float && output.scale == 0,
         labels != setup.metadata.labels.end() ? labels->second : Labels()});
  }
  ASSIGN_OR_RETURN(Findings findings, Find(setup, run, results));

  Table outputs{{"name", "type", "shape", "min", "max", "file"}};
  Table pictures{{"output", "file"}};
  std::vector<File> files;
  FileNames names;
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorInfo& output = setup.outputs[i];
    const std::vector<float>& values = results[i].values;
    const std::string type(ops::TypeName(output.type));
    Cell least, most, path;
    if (!values.empty()) {
      const auto [low, high] =
          std::minmax_element(values.begin(), values.end());
      least = double{*low};
      most = double{*high};
    }
    if (!run.folder.empty()) {
      const std::string stem = fs::path(run.folder) / names.Make(output.name);
      files.push_back(
          {stem + ".npy", EncodeNpy(type, output.shape, run.outputs[i])});
      path = files.back().path;
      if (findings.pictures.count(i) != 0) {
        files.push_back({stem + ".png", EncodePng(findings.pictures.at(i))});
        pictures.rows.push_back({output.name, files.back().path});
      }
    }
    outputs.rows.push_back(
        {output.name, type, ShapeCell(output.shape), least, most, path});
  }
  RETURN_IF_ERROR(WriteFiles(files, setup.originals));

  Report report;
  const bool found = !findings.classes.rows.empty() ||
                     !findings.detections.rows.empty() ||
                     !pictures.rows.empty();
  const bool brief = setup.many && !setup.arguments.json;
  if (!run.job.empty() && (setup.many || setup.arguments.json)) {
    report.Add("input", run.job.front());
  }
  if (!brief) {
    report.Add("device", setup.device);
    report.Add("time_ms", run.milliseconds);
  }
  if (!brief || !found) report.Add("outputs", std::move(outputs));
  report.Add("classes", std::move(findings.classes));
  report.Add("detections", std::move(findings.detections));
  report.Add("regions", std::move(findings.regions));
  report.Add("pictures", std::move(pictures));
  return report;
}

// Prints the jobs' reports in order, as they come in from any thread. With many
// jobs, a photo that cannot be read does not stop the others.
class Printer {
 public:
  Printer(const std::vector<Job>& jobs, const Setup& setup)
      : jobs_(jobs), setup_(setup) {}

  // Whether an error has made further jobs pointless.
  bool failed() const { return failed_; }

  void Add(size_t job, absl::StatusOr<Report> report, bool was_read) {
    const std::lock_guard lock(mutex_);
    waiting_.emplace(job, std::pair(std::move(report), was_read));
    for (; !failed_ && waiting_.count(done_) != 0; ++done_) {
      const auto [next, next_was_read] =
          std::move(waiting_.extract(done_).mapped());
      if (next.ok()) {
        if (done_ > unread_ && !setup_.arguments.json) std::puts("");
        error_ = next->Print(setup_.arguments.json);
        failed_ = !error_.ok();
      } else if (setup_.many && !next_was_read) {
        Note(next.status().message());
        ++unread_;
      } else {
        error_ = next.status();
        failed_ = true;
      }
      if (setup_.many)
        ShowProgress(1.0 * done_ / jobs_.size(), jobs_[done_][0]);
    }
  }

  absl::Status Finish() const {
    EraseProgress();
    if (failed_ || unread_ == 0) return error_;
    return absl::InvalidArgumentError(absl::StrCat(
        unread_, " of ", jobs_.size(), " photos could not be read"));
  }

 private:
  const std::vector<Job>& jobs_;
  const Setup& setup_;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;  // Guards what follows.
  std::map<size_t, std::pair<absl::StatusOr<Report>, bool>> waiting_;
  size_t done_ = 0;
  size_t unread_ = 0;
  absl::Status error_;
};

absl::Status RunJobs(const std::vector<Job>& jobs, const Setup& setup,
                     Model& model) {
  std::vector<std::string> folders(jobs.size(), setup.arguments.out);
  FileNames names;
  for (size_t i = 0;
       setup.many && !setup.arguments.out.empty() && i < jobs.size(); ++i) {
    folders[i] =
        fs::path(folders[i]) / names.Make(fs::path(jobs[i][0]).stem().string());
  }
  Printer printer(jobs, setup);
  RunPipeline(jobs.size(), [&](size_t i, OnCaller on_caller) {
    if (printer.failed()) return;
    absl::StatusOr<Photos> photos = Decode(jobs[i]);
    if (!photos.ok())
      return printer.Add(i, photos.status(), /*was_read=*/false);
    Finished run = {jobs[i],
                    folders[i],
                    *std::move(photos),
                    {},
                    AllocateOutputs(setup.outputs)};
    absl::Status status;
    on_caller([&] {
      status = model.device()->context().Run(
          [&] { return Infer(setup, model, run); });
    });
    printer.Add(i, status.ok() ? Present(setup, run) : status,
                /*was_read=*/true);
  });
  return printer.Finish();
}

}  // namespace

absl::Status Run(const Arguments& arguments) {
  Arguments opened = arguments;
  opened.options.device.parallel_copies = false;  // The cores are decoding.
  ASSIGN_OR_RETURN(Model model, OpenModel(opened));
  ASSIGN_OR_RETURN(const std::vector<Job> jobs, FindJobs(arguments, model));
  std::vector<std::string> paths = {arguments.model, arguments.labels};
  for (const Job& job : jobs) paths.insert(paths.end(), job.begin(), job.end());
  Setup setup = {arguments, DeviceName(model), Originals(paths),
                 MetadataOf(arguments, model)};
  // A folder gives the same layout of results however many photos it holds.
  std::error_code ignored;
  setup.many =
      jobs.size() > 1 ||
      (jobs[0].size() == 1 && fs::is_directory(arguments.inputs[0], ignored));
  setup.view.draws = !arguments.out.empty();
  setup.view.top = arguments.top;
  setup.view.threshold = arguments.threshold;
  if (!arguments.labels.empty()) {
    ASSIGN_OR_RETURN(setup.view.labels,
                     ParseFile(arguments.labels, Labels::Parse));
  }
  RETURN_IF_ERROR(Prepare(jobs, model, setup));
  RETURN_IF_ERROR(RunJobs(jobs, setup, model));
  NoteSlowDevice(model);
  if (arguments.out.empty() && !arguments.json) {
    Note("add --out=DIR to save the outputs and their pictures");
  }
  return absl::OkStatus();
}

}  // namespace glinfer::cli
