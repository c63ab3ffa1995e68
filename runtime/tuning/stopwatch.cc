#include "runtime/tuning/stopwatch.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/substitute.h"
#include "common/status_macros.h"
#include "common/types.h"
#include "gl/timer.h"

namespace glinfer {
namespace {

constexpr char kProbe[] = R"(#version 310 es
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Block { uint value; };
void main() {
  uint x = gl_WorkGroupID.x;
  for (int i = 0; i < $0; ++i) x = x * x + 12345u;
  value = x;
})";
constexpr int kCanaryTurns = 16384;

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
      RETURN_IF_ERROR(gl::Replay(context, dispatches));
    RETURN_IF_ERROR(context.Finish());
    return (Now() - start) / std::max(runs, 1);
  });
}

absl::StatusOr<Stopwatch> Stopwatch::Create(Device& device) {
  Stopwatch watch(device);
  ASSIGN_OR_RETURN(watch.buffer_, device.pool().AcquireBuffer(16));
  const std::string shaders[] = {absl::Substitute(kProbe, 0),
                                 absl::Substitute(kProbe, 1),
                                 absl::Substitute(kProbe, kCanaryTurns)};
  ASSIGN_OR_RETURN(watch.programs_, device.resources().programs.Get(shaders));
  for (const SharedProgram& program : watch.programs_) {
    gl::Dispatch& probe = watch.probes_.emplace_back();
    probe.program = program->id();
    probe.buffers = {watch.buffer_->range()};
  }
  return watch;
}

absl::Status Stopwatch::ReserveWeights(int64_t bytes) {
  // No GPU's cache holds this much.
  bytes = std::min<int64_t>(bytes, int64_t{128} << 20);
  if (bytes == 0 || (weights_ && weights_->bytes() >= bytes)) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(weights_,
                   gl::GlBuffer::Create(device_->context(), bytes,
                                        std::vector<char>(bytes).data()));
  return absl::OkStatus();
}

void Stopwatch::MoveWeightsOn(gl::Dispatch& dispatch) {
  const int alignment = std::max(256, device_->info().buffer_alignment);
  for (gl::BufferRange& range : dispatch.buffers) {
    if (!weights_ || range.id != weights_->id()) continue;
    const bool fits = next_weights_ + range.bytes <= weights_->bytes();
    range.offset = fits ? next_weights_ : 0;
    next_weights_ = RoundUp<int64_t>(range.offset + range.bytes, alignment);
  }
}

absl::StatusOr<Stopwatch::Reading> Stopwatch::Alternate(
    const gl::Dispatch& dispatch, int runs) {
  std::vector<gl::Dispatch> chain;
  for (int i = 0; i < runs; ++i) {
    chain.push_back(dispatch);
    chain.back().barrier = true;
    MoveWeightsOn(chain.back());
    chain.push_back(probes_[0]);
  }
  // The first canaries give the host a lead, so that the GPU never waits for
  // it.
  const std::vector<gl::Dispatch> lead = {probes_[2], probes_[2], probes_[2],
                                          dispatch};
  const std::vector<gl::Dispatch> canary = {probes_[2]};
  gl::Context& context = device_->context();
  gl::GlTimer timer(context);
  RETURN_IF_ERROR(context.Run([&] {
    for (const auto* part : {&lead, &canary, &std::as_const(chain), &canary}) {
      RETURN_IF_ERROR(gl::Submit(context, *part));
      RETURN_IF_ERROR(timer.Mark());
    }
    return absl::OkStatus();
  }));
  ASSIGN_OR_RETURN(const std::vector<double> seconds, timer.TakeIntervals());
  const double now = std::min(seconds[0], seconds[2]);
  fastest_canary_ = std::min(fastest_canary_, now);
  // Below this, the canary's own noise is larger than the clock's drift.
  constexpr double kNoise = 1.2;
  const bool is_slow =
      now > fastest_canary_ * kNoise && !device_->info().software;
  return Reading{now,
                 seconds[1] / runs * (is_slow ? fastest_canary_ / now : 1)};
}

absl::Status Stopwatch::WarmUp(absl::Span<const gl::Dispatch> dispatches) {
  constexpr double kPatience = 0.05;
  const bool has_clock = !device_->info().software;
  const double known = fastest_canary_;
  double best = INFINITY;
  double pair = empty_seconds_ > 0 ? 2 * empty_seconds_ : INFINITY;
  double gained = Now();
  do {
    if (has_clock)
      RETURN_IF_ERROR(TimeQueued(*device_, dispatches, 8).status());
    ASSIGN_OR_RETURN(const Reading reading, Alternate(probes_[1], 12));
    pair = std::min(pair, reading.pair);
    if (reading.canary < best * 0.95) gained = Now();
    best = std::min(best, reading.canary);
  } while (has_clock && (std::isinf(known) || best > known * 1.05) &&
           Now() < gained + kPatience);
  empty_seconds_ = pair / 2;
  return absl::OkStatus();
}

absl::StatusOr<double> Stopwatch::Time(const gl::Dispatch& dispatch, int runs) {
  ASSIGN_OR_RETURN(Reading best, Alternate(dispatch, 1));
  runs = static_cast<int>(
      std::min<double>(runs, kSecondsForOneKernel / best.pair));
  for (int trial = 0; trial < 2 && runs > 1; ++trial) {
    ASSIGN_OR_RETURN(const Reading again, Alternate(dispatch, runs));
    if (trial == 0 || again.pair < best.pair) best = again;
  }
  return std::max(best.pair - empty_seconds_, empty_seconds_);
}

absl::StatusOr<double> Stopwatch::TimeKernel(const CommandList& commands,
                                             size_t kernel, int runs) {
  RETURN_IF_ERROR(ReserveWeights(commands.module().weight_bytes));
  gl::Dispatch dispatch = commands.dispatches()[kernel];
  for (gl::BufferRange& range : dispatch.buffers) {
    const auto holds_range = [&](const auto& slot) {
      return slot.second.buffer->id() == range.id;
    };
    if (absl::c_any_of(commands.loaded()->weights, holds_range) &&
        range.bytes <= weights_->bytes()) {
      range = {weights_->id(), 0, range.bytes};
    }
  }
  return Time(dispatch, runs);
}

}  // namespace glinfer
