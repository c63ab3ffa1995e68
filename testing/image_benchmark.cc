// Times conversion and resize of a 4K image against a plain copy of as many
// bytes. Given a segmentation model, it also times what 1080p textures in and
// out add to it.
//
//   bazel run //testing:image_benchmark [-- MODEL]

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "common/status_macros.h"
#include "gl/dispatch.h"
#include "gl/program.h"
#include "image/texel.h"
#include "runtime/executable.h"
#include "runtime/image_processor.h"
#include "runtime/model.h"

namespace glinfer {
namespace {

constexpr char kCopyShader[] = R"(#version 310 es
layout(local_size_x = 128) in;
layout(std430, binding = 0) restrict buffer From { uvec4 from[]; };
layout(std430, binding = 1) restrict buffer To { uvec4 to[]; };
void main() {
  uint i = gl_WorkGroupID.x * 512u + gl_LocalInvocationID.x;
  uvec4 a = from[i], b = from[i + 128u], c = from[i + 256u], d = from[i + 384u];
  to[i] = a, to[i + 128u] = b, to[i + 256u] = c, to[i + 384u] = d;
})";
constexpr int kBytesPerGroup = 512 * 16;

class Benchmark {
 public:
  explicit Benchmark(std::shared_ptr<Device> device)
      : device_(std::move(device)), processor_(device_) {}

  absl::Status Images(Texel texel, const char* name, int channels) {
    const DType type = ElementOf(texel);
    const ImageShape shape = {1, 2160, 3840, channels};
    ASSIGN_OR_RETURN(const auto image,
                     ImageTensor::Create(*device_, {shape, texel}));
    const int64_t image_bytes = image.texture().spec().bytes();
    ASSIGN_OR_RETURN(const auto buffer,
                     device_->pool().AcquireBuffer(image_bytes));
    const char* const layouts[] = {"NHWC", "NCHW", "NC4HW4"};
    for (int i = 0; i < 3; ++i) {
      const BufferTensor tensor = {buffer->id(), static_cast<BufferLayout>(i),
                                   type};
      const int64_t bytes =
          image_bytes +
          Elements(BufferShape(shape, tensor.layout)) * HostBytes(type);
      const std::string title =
          absl::StrFormat("%s x%d %s", name, channels, layouts[i]);
      RETURN_IF_ERROR(Report(title + " to image", bytes, [&] {
        return processor_.Convert(tensor, image, &fence_);
      }));
      RETURN_IF_ERROR(Report(title + " from image", bytes, [&] {
        return processor_.Convert(image, tensor, &fence_);
      }));
    }
    if (channels != 4) return absl::OkStatus();

    ASSIGN_OR_RETURN(
        const auto small,
        ImageTensor::Create(*device_, {{1, 1440, 2560, 4}, texel}));
    const int64_t bytes = image_bytes + small.texture().spec().bytes();
    for (const ResizeFilter filter :
         {ResizeFilter::kNearestRound, ResizeFilter::kBilinear}) {
      const std::string title = absl::StrFormat(
          "%s %s", name,
          filter == ResizeFilter::kBilinear ? "bilinear" : "nearest");
      RETURN_IF_ERROR(Report(title + " to 1440p", bytes, [&] {
        return processor_.Resize(image, small, {filter}, &fence_);
      }));
      RETURN_IF_ERROR(Report(title + " from 1440p", bytes, [&] {
        return processor_.Resize(small, image, {filter}, &fence_);
      }));
    }
    return absl::OkStatus();
  }

  absl::Status Pipeline(const std::string& path) {
    const gl::TextureSpec spec = {gl::TextureFormat::kRgba8, 1920, 1080};
    ASSIGN_OR_RETURN(const auto camera, device_->pool().AcquireTexture(spec));
    ASSIGN_OR_RETURN(const auto mask, device_->pool().AcquireTexture(spec));
    ASSIGN_OR_RETURN(const double copy,
                     TimeCopy(2 * spec.bytes(), /*fenced=*/false));
    absl::PrintF("plain copy of a 1080p frame: %.1f us\n", 1e6 * copy);
    const char* const titles[] = {"model alone", "with mask out",
                                  "with plain frame in too",
                                  "with antialiased frame in"};
    std::vector<Model> models;
    for (int variant = 0; variant < 4; ++variant) {
      ASSIGN_OR_RETURN(Model model, Model::Load(path, {}, device_));
      if (variant >= 1) {
        RETURN_IF_ERROR(
            model.SetTextureOutput(0, {spec.width, spec.height}, mask->id()));
      }
      if (variant >= 2) {
        ImageInput input = {spec.width, spec.height, PixelFormat::kRgba,
                            FrameSource::kTexture};
        input.antialias = variant == 3;
        Frame frame;
        frame.planes[0].texture = camera->id();
        RETURN_IF_ERROR(model.SetImageInput(0, input));
        RETURN_IF_ERROR(model.SetFrame(0, frame).status());
      }
      RETURN_IF_ERROR(model.Run());
      models.push_back(std::move(model));
    }
    // In turns, so that all meet the same clock.
    std::vector<double> best(models.size(), std::numeric_limits<double>::max());
    for (int left = rounds_ * rounds_; left-- > 0;) {
      for (size_t i = 0; i < models.size(); ++i) {
        ASSIGN_OR_RETURN(Executable* const executable, models[i].executable());
        ASSIGN_OR_RETURN(const double seconds,
                         executable->TimeResident(calls_));
        best[i] = std::min(best[i], seconds);
        if (left > 0) continue;
        absl::PrintF("%-28s %3d dispatches %9.1f us\n", titles[i],
                     executable->Describe().kernels.size(), 1e6 * best[i]);
      }
    }
    return absl::OkStatus();
  }

 private:
  // Seconds for one of many queued calls, in the best of a few rounds.
  absl::StatusOr<double> Time(absl::FunctionRef<absl::Status()> call) {
    using Clock = std::chrono::steady_clock;
    gl::Context& context = device_->context();
    std::chrono::duration<double> best = std::chrono::hours(1);
    RETURN_IF_ERROR(context.Run([&] {
      RETURN_IF_ERROR(call());
      RETURN_IF_ERROR(context.Finish());
      for (int round = 0; round < rounds_; ++round) {
        const Clock::time_point start = Clock::now();
        for (int i = 0; i < calls_; ++i) RETURN_IF_ERROR(call());
        RETURN_IF_ERROR(context.Finish());
        best = std::min<decltype(best)>(best, Clock::now() - start);
      }
      return absl::OkStatus();
    }));
    return best.count() / calls_;
  }

  // A copy that reads and writes `bytes` in all.
  absl::StatusOr<double> TimeCopy(int64_t bytes, bool fenced) {
    const int groups = static_cast<int>(bytes / 2 / kBytesPerGroup);
    ASSIGN_OR_RETURN(const auto program,
                     gl::GlProgram::Compile(device_->context(), kCopyShader));
    for (std::shared_ptr<const gl::GlBuffer>& buffer : copied_) {
      if (buffer != nullptr) continue;
      ASSIGN_OR_RETURN(buffer, device_->pool().AcquireBuffer(3840 * 2160 * 16));
    }
    const gl::Dispatch copy = {program.id(),
                               {groups, 1, 1},
                               {copied_[0]->range(), copied_[1]->range()}};
    return Time([&] {
      RETURN_IF_ERROR(gl::Submit(device_->context(), {&copy, 1}));
      if (fenced) {
        ASSIGN_OR_RETURN(fence_, gl::GlFence::Insert(device_->context()));
      }
      return absl::OkStatus();
    });
  }

  absl::Status Report(const std::string& title, int64_t bytes,
                      absl::FunctionRef<absl::Status()> call) {
    ASSIGN_OR_RETURN(const double ours, Time(call));
    ASSIGN_OR_RETURN(const double copy, TimeCopy(bytes, /*fenced=*/true));
    absl::PrintF("%-32s %9.1f us %7.0f GB/s %4.0f%% of a copy\n", title,
                 1e6 * ours, 1e-9 * bytes / ours, 100 * copy / ours);
    return absl::OkStatus();
  }

  const std::shared_ptr<Device> device_;
  const int rounds_ = device_->info().software ? 1 : 3;
  const int calls_ = device_->info().software ? 1 : 30;
  ImageProcessor processor_;
  std::shared_ptr<const gl::GlBuffer> copied_[2];
  std::optional<gl::GlFence> fence_;
};

absl::Status Main(const char* model) {
  ASSIGN_OR_RETURN(const auto device, Device::Create());
  std::cout << device->info().name << "\n";
  Benchmark benchmark(device);
  if (model != nullptr) RETURN_IF_ERROR(benchmark.Pipeline(model));
  for (const int channels : {4, 3}) {
    RETURN_IF_ERROR(benchmark.Images(Texel::kFloat32, "float", channels));
    RETURN_IF_ERROR(benchmark.Images(Texel::kFloat16, "half", channels));
    RETURN_IF_ERROR(benchmark.Images(Texel::kUnorm8, "u8", channels));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace glinfer

int main(int, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const absl::Status status = glinfer::Main(argv[1]);
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
