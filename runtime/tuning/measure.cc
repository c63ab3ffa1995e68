// The executor's methods that describe, time and tune its module.

#include "common/status_macros.h"
#include "runtime/executor.h"
#include "runtime/tuning/stopwatch.h"
#include "runtime/tuning/test_bed.h"

namespace glinfer {

Summary Executor::Describe() const {
  if (!commands_) return {};
  const compiler::Module& module = commands_->module();
  Summary summary;
  for (const compiler::CompiledKernel& kernel : module.kernels) {
    summary.kernels.push_back(kernel.info);
    summary.kernels.back().glsl = module.shaders[kernel.shader];
  }
  summary.weight_bytes = module.weight_bytes;
  summary.activation_bytes =
      module.memory.arena_bytes + module.memory.texture_bytes;
  summary.live_bytes = module.memory.live_bytes;
  summary.tuned_seconds = entry_->tuned_seconds;
  if (module.is_guarded) summary.form = Form::kFast;
  if (modules_.gave_up_fast_forms()) summary.form = Form::kPlainTookOver;
  return summary;
}

absl::StatusOr<std::vector<gl::BufferRange>> Executor::LocateInputs() {
  RETURN_IF_ERROR(Compile());
  const compiler::Module& module = commands_->module();
  std::vector<gl::BufferRange> places(module.inputs);
  for (int i = 0; i < module.inputs; ++i) {
    const bool is_texture = module.tensors[i].storage.memory != Memory::kBuffer;
    if (is_texture && ends_[i]->is_on_host()) continue;
    ASSIGN_OR_RETURN(places[i], ends_[i]->Locate());
  }
  return places;
}

absl::StatusOr<double> Executor::TimeResident(int runs) {
  ASSIGN_OR_RETURN(const auto inputs, LocateInputs());
  ASSIGN_OR_RETURN(const TestBed bed,
                   TestBed::Create(*device_, commands_->module(),
                                   TestBed::kResident, inputs));
  return TimeQueued(*device_, bed.Attach(*commands_).dispatches(), runs);
}

absl::StatusOr<std::vector<double>> Executor::Profile(int runs) {
  ASSIGN_OR_RETURN(const auto inputs, LocateInputs());
  ASSIGN_OR_RETURN(const TestBed bed,
                   TestBed::Create(*device_, commands_->module(),
                                   TestBed::kResident, inputs));
  const CommandList commands = bed.Attach(*commands_);
  ASSIGN_OR_RETURN(Stopwatch watch, Stopwatch::Create(*device_));
  RETURN_IF_ERROR(watch.WarmUp(commands.dispatches()));
  std::vector<double> seconds(commands.dispatches().size());
  for (size_t i = 0; i < seconds.size(); ++i) {
    ASSIGN_OR_RETURN(seconds[i], watch.TimeKernel(commands, i, runs));
  }
  return seconds;
}

absl::StatusOr<TuneResult> Executor::Tune(
    double seconds, const std::function<void(double)>& progress) {
  ASSIGN_OR_RETURN(const auto inputs, LocateInputs());
  ASSIGN_OR_RETURN(const TuneResult result,
                   modules_.Tune(*entry_, inputs, seconds, progress));
  RETURN_IF_ERROR(MakeCommands());
  return result;
}

}  // namespace glinfer
