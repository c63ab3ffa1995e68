#include "runtime/stopwatch.h"

#include <algorithm>
#include <chrono>
#include <string>

#include "absl/strings/substitute.h"
#include "common/status_macros.h"
#include "gl/timer.h"

namespace glinfer {
namespace {

constexpr char kCanary[] = R"(#version 310 es
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Block { uint count; };
void main() { count = $0u; })";

constexpr int kCanaryRuns = 8;
// A slow kernel is run less often, to take about this long.
constexpr double kSecondsForOneKernel = 2e-3;

}  // namespace

double Now() {
  return std::chrono::duration<double>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

absl::StatusOr<double> TimeQueued(Device& device,
                                  absl::Span<const gl::Dispatch> dispatches,
                                  int runs) {
  gl::Context& context = device.context();
  return context.Make<double>([&]() -> absl::StatusOr<double> {
    RETURN_IF_ERROR(context.Finish());
    const double start = Now();
    for (int i = 0; i < runs; ++i)
      RETURN_IF_ERROR(gl::Submit(context, dispatches));
    RETURN_IF_ERROR(context.Finish());
    return (Now() - start) / std::max(runs, 1);
  });
}

absl::StatusOr<Stopwatch> Stopwatch::Create(Device& device) {
  Stopwatch watch(device);
  ASSIGN_OR_RETURN(watch.buffer_, device.pool().AcquireBuffer(16));
  for (auto& compiled : device.Compile(
           {absl::Substitute(kCanary, 0), absl::Substitute(kCanary, 1)})) {
    ASSIGN_OR_RETURN(watch.programs_.emplace_back(), std::move(compiled));
    gl::Dispatch& canary = watch.canaries_.emplace_back();
    canary.program = watch.programs_.back()->id();
    canary.buffers = {watch.buffer_->range()};
  }
  return watch;
}

absl::StatusOr<double> Stopwatch::Alternate(const gl::Dispatch& dispatch,
                                            int runs) {
  std::vector<gl::Dispatch> chain;
  for (int i = 0; i < runs; ++i) {
    chain.insert(chain.end(), {dispatch, canaries_[0]});
    chain[chain.size() - 2].barrier = true;
  }
  gl::Context& context = device_->context();
  return context.Make<double>([&]() -> absl::StatusOr<double> {
    // The first chain gives the host a lead, so that the GPU never waits for
    // it.
    gl::GlTimer timer(context);
    RETURN_IF_ERROR(gl::Submit(context, chain));
    RETURN_IF_ERROR(timer.Mark());
    RETURN_IF_ERROR(gl::Submit(context, chain));
    RETURN_IF_ERROR(timer.Mark());
    ASSIGN_OR_RETURN(const std::vector<double> seconds, timer.TakeIntervals());
    return seconds[0] / runs;
  });
}

absl::StatusOr<double> Stopwatch::TimeCanary() {
  ASSIGN_OR_RETURN(const double pair, Alternate(canaries_[1], kCanaryRuns));
  fastest_ = std::min(fastest_, pair / 2);
  return pair / 2;
}

absl::Status Stopwatch::WarmUp(absl::Span<const gl::Dispatch> dispatches) {
  constexpr double kPatience = 0.03;
  constexpr double kLongest = 0.5;
  const double start = Now();
  const double known = fastest_;
  double best = 1;
  for (double gained = start;
       Now() < std::min(gained + kPatience, start + kLongest);) {
    RETURN_IF_ERROR(
        TimeQueued(*device_, dispatches, device_->info().software ? 1 : 8)
            .status());
    ASSIGN_OR_RETURN(const double canary, TimeCanary());
    if (known < 1 && canary < known * 1.05) break;
    if (canary < best * 0.95 || (known < 1 && !device_->info().software))
      gained = Now();
    best = std::min(best, canary);
  }
  return absl::OkStatus();
}

absl::StatusOr<double> Stopwatch::Time(const gl::Dispatch& dispatch, int runs) {
  // Some drivers finish compiling at the first dispatch.
  ASSIGN_OR_RETURN(double pair, Alternate(dispatch, 1));
  runs = static_cast<int>(std::min<double>(runs, kSecondsForOneKernel / pair));
  ASSIGN_OR_RETURN(double canary, TimeCanary());
  for (int trial = 0; trial < 2 && runs > 1; ++trial) {
    ASSIGN_OR_RETURN(const double again, Alternate(dispatch, runs));
    pair = trial == 0 ? again : std::min(pair, again);
  }
  ASSIGN_OR_RETURN(const double after, TimeCanary());
  canary = std::min(canary, after);
  // Within this much, the canary's own noise is larger than the clock's drift.
  constexpr double kNoise = 1.15;
  const double slowdown =
      canary > fastest_ * kNoise && !device_->info().software
          ? canary / fastest_
          : 1;
  return std::max(pair / slowdown - fastest_, fastest_ / 2);
}

}  // namespace glinfer
