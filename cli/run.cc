// glinfer run. Each core decodes a photo, hands it to the one thread that
// drives the GPU, and then draws and writes the results.

#include <algorithm>
#include <map>
#include <optional>

#include "absl/strings/match.h"
#include "cli/commands.h"
#include "cli/formats/yolo_notes.h"
#include "cli/inputs.h"
#include "cli/open_model.h"
#include "cli/photo_input.h"
#include "cli/pipeline.h"
#include "cli/present.h"
#include "common/parallel.h"
#include "common/status_macros.h"
#include "image/frame_graph.h"
#include "runtime/device.h"

namespace glinfer::cli {
namespace {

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

absl::StatusOr<ViewOptions> ViewOf(const Arguments& arguments) {
  ViewOptions view = {arguments.kind,      {},
                      arguments.out_range, arguments.top,
                      arguments.threshold, !arguments.out.empty()};
  const std::string& path = arguments.labels;
  if (absl::EndsWithIgnoreCase(path, ".yaml") ||
      absl::EndsWithIgnoreCase(path, ".yml")) {
    ASSIGN_OR_RETURN(const YoloNotes notes, ParseFile(path, ParseYoloNotes));
    view.labels = notes.labels;
  } else if (!path.empty()) {
    ASSIGN_OR_RETURN(view.labels, ParseFile(path, Labels::Parse));
  }
  return view;
}

// Sets an input up for the largest of its photos. One that cannot be read among
// many is reported when its turn comes.
absl::StatusOr<PhotoInput> Connect(const Arguments& arguments, const Jobs& jobs,
                                   const ModelFacts& facts, int input,
                                   Model& model) {
  std::vector<absl::StatusOr<std::array<int, 2>>> sizes(jobs.list.size());
  ParallelFor(sizes.size(), true, [&](size_t job) {
    sizes[job] = jobs.list[job].photos.at(input).Parse(PhotoSize);
  });
  std::optional<std::array<int, 2>> first;
  std::array<int, 2> most = {1, 1};
  for (const auto& size : sizes) {
    if (!jobs.many) RETURN_IF_ERROR(size.status());
    if (!size.ok()) continue;
    if (!first) first = *size;
    const auto [width, height] = *size;
    const int factor = ShrinkFactor(width, height);
    most = {std::max(most[0], CeilDiv(width, factor)),
            std::max(most[1], CeilDiv(height, factor))};
  }
  ASSIGN_OR_RETURN(const PhotoInput connected,
                   PhotoInput::Make(arguments, facts, model, input, most));
  RETURN_IF_ERROR(model.SetImageInput(input, connected.image));
  if (first) RETURN_IF_ERROR(connected.Resize(model, *first));
  return connected;
}

absl::StatusOr<Photos> Decode(const Job& job) {
  Photos photos;
  for (const auto& [input, file] : job.photos) {
    ASSIGN_OR_RETURN(Photo photo, file.Parse(DecodePhoto));
    const int factor = ShrinkFactor(photo.width, photo.height);
    std::optional<Photo> shrunk;
    if (factor > 1) shrunk = Shrink(photo, factor);
    photos.emplace(input, Decoded{std::move(photo), factor, std::move(shrunk)});
  }
  return photos;
}

// Uploads a photo, and says where the model's input lies on it.
absl::StatusOr<Scene> Upload(const Decoded& decoded, const PhotoInput& to,
                             Model& model) {
  const Photo& photo = decoded.shrunk ? *decoded.shrunk : decoded.whole;
  Frame frame;
  frame.planes[0].data = photo.pixels.data();
  frame.width = photo.width;
  frame.height = photo.height;
  ASSIGN_OR_RETURN(const FrameMatrix matrix, model.SetFrame(to.input, frame));
  const auto [left, top] = matrix.ToFrame(0, 0);
  const auto [right, bottom] = matrix.ToFrame(1, 1);
  const float k = decoded.factor;
  const Extent size =
      ModelExtent(model.inputs()[to.input].shape, to.image.nchw);
  return Scene{size.width,
               size.height,
               to.image.nchw,
               &decoded.whole,
               {k * left, k * top, k * right, k * bottom},
               to.normalization};
}

// Results are shown on the first photo.
absl::Status Infer(const Job& job, const Photos& photos,
                   const std::vector<PhotoInput>& inputs, Model& model,
                   Finished& run) {
  for (const PhotoInput& to : inputs) {
    const Photo& photo = photos.at(to.input).whole;
    RETURN_IF_ERROR(
        InFile(job.name, to.Resize(model, {photo.width, photo.height})));
  }
  RETURN_IF_ERROR(model.Compile());
  ASSIGN_OR_RETURN(const absl::Span<const TensorInfo> tensors, model.outputs());
  run.tensors.assign(tensors.begin(), tensors.end());
  for (size_t i = 0; i < tensors.size(); ++i)
    run.outputs[i].resize(tensors[i].bytes);

  const absl::Time start = absl::Now();
  // An array of three axes is more likely a sequence than an image.
  if (!job.arrays.empty() && model.inputs()[0].shape.size() == 4) {
    run.scene = SceneOf(model, 0).value_or(Scene());
  }
  for (auto to = inputs.rbegin(); to != inputs.rend(); ++to) {
    ASSIGN_OR_RETURN(run.scene, Upload(photos.at(to->input), *to, model));
  }
  model.ResetState();
  RETURN_IF_ERROR(
      model.Run(Pointers(job.arrays), MutablePointers(run.outputs)));
  run.milliseconds = MillisecondsSince(start);
  return absl::OkStatus();
}

}  // namespace

absl::Status Run(const Arguments& arguments) {
  Arguments opened = arguments;
  opened.options.device.parallel_copies = false;  // The cores are decoding.
  ASSIGN_OR_RETURN(Model model, OpenModel(opened));
  const ModelFacts facts = FactsOf(model);
  ASSIGN_OR_RETURN(ViewOptions view, ViewOf(arguments));
  ASSIGN_OR_RETURN(const Jobs jobs, FindJobs(arguments, facts.metadata, model));
  std::vector<PhotoInput> inputs;
  for (const auto& [input, file] : jobs.list[0].photos) {
    ASSIGN_OR_RETURN(inputs.emplace_back(),
                     Connect(arguments, jobs, facts, input, model));
  }
  ASSIGN_OR_RETURN(const absl::Span<const TensorInfo> outputs, model.outputs());
  const std::vector<TensorInfo> first_outputs(outputs.begin(), outputs.end());

  Presenter presenter(arguments, jobs, facts, std::move(view),
                      DeviceName(model));
  RunPipeline(jobs.list.size(), [&](size_t i, OnCaller on_caller) {
    if (presenter.failed()) return;
    const absl::StatusOr<Photos> photos = Decode(jobs.list[i]);
    if (!photos.ok()) return presenter.Skip(i, photos.status());
    Finished run = {{}, AllocateOutputs(first_outputs)};
    absl::Status status;
    on_caller([&] {
      status = model.device()->context().Run(
          [&] { return Infer(jobs.list[i], *photos, inputs, model, run); });
    });
    status.ok() ? presenter.Add(i, run) : presenter.Fail(i, status);
  });
  RETURN_IF_ERROR(presenter.Finish());
  NoteSlowDevice(model);
  if (arguments.out.empty() && !arguments.json) {
    Note("add --out=DIR to save the outputs and their pictures");
  }
  return absl::OkStatus();
}

}  // namespace glinfer::cli
