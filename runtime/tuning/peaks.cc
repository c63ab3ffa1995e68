#include "runtime/tuning/peaks.h"

#include <algorithm>

#include "absl/strings/substitute.h"
#include "common/status_macros.h"
#include "runtime/device_resources.h"
#include "runtime/tuning/stopwatch.h"

namespace glinfer {
namespace {

constexpr int kThreads = 128;

// Copies a texel, after $1 turns of 32 multiply-adds on it.
constexpr char kProbe[] = R"(#version 310 es
layout(local_size_x = $0) in;
layout(std430, binding = 0) buffer From { vec4 from[]; };
layout(std430, binding = 1) buffer To { vec4 to[]; };
void main() {
  vec4 x = from[gl_GlobalInvocationID.x];
  vec4 a = x, b = x.yzwx, c = x.zwxy, d = x.wxyz;
  for (int i = 0; i < $1; ++i) {
    a = a * x + b; b = b * x + c; c = c * x + d; d = d * x + a;
    a = a * x + b; b = b * x + c; c = c * x + d; d = d * x + a;
  }
  to[gl_GlobalInvocationID.x] = $1 == 0 ? x : d;
})";

}  // namespace

absl::StatusOr<Peaks> MeasurePeaks(const std::shared_ptr<Device>& device) {
  const DeviceInfo& info = device->info();
  const int groups = std::min(info.max_groups, 1024 * info.compute_units);
  const int turns = info.software ? 16 : 256;
  const int64_t bytes = int64_t{16} * kThreads * groups;
  ASSIGN_OR_RETURN(const gl::GlBuffer from,
                   gl::GlBuffer::Create(device->context(), bytes,
                                        std::vector<char>(bytes).data()));
  ASSIGN_OR_RETURN(const gl::GlBuffer to,
                   gl::GlBuffer::Create(device->context(), bytes));
  ASSIGN_OR_RETURN(Stopwatch watch, Stopwatch::Create(*device));
  std::vector<double> seconds;
  const std::string shaders[] = {absl::Substitute(kProbe, kThreads, turns),
                                 absl::Substitute(kProbe, kThreads, 0)};
  ASSIGN_OR_RETURN(const auto programs,
                   device->resources().programs.Get(shaders));
  for (const SharedProgram& program : programs) {
    const gl::Dispatch probe{
        program->id(), {groups, 1, 1}, {from.range(), to.range()}, {}, {}};
    RETURN_IF_ERROR(watch.WarmUp({probe}));
    ASSIGN_OR_RETURN(seconds.emplace_back(), watch.Time(probe, 8));
  }
  return Peaks{watch.empty_seconds(),
               2.0 * static_cast<double>(bytes) / seconds[1],
               64.0 * turns * kThreads * groups / seconds[0]};
}

}  // namespace glinfer
