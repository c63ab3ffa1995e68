// The executor's methods that describe, time and tune its modules.

#include <algorithm>

#include "common/status_macros.h"
#include "runtime/executor.h"
#include "runtime/tuning/stopwatch.h"
#include "runtime/tuning/test_bed.h"

namespace glinfer {

Summary Executor::Describe() const {
  if (!commands_) return {};
  Summary summary;
  summary.activation_bytes = commands_->buffer_bytes();
  for (const CommandList& list : commands_->lists()) {
    const compiler::Module& module = list.module();
    for (const compiler::CompiledKernel& kernel : module.kernels) {
      summary.kernels.push_back(kernel.info);
      summary.kernels.back().glsl = module.shaders[kernel.shader];
    }
    summary.weight_bytes += module.weight_bytes;
    summary.activation_bytes +=
        module.memory.arena_bytes + module.memory.texture_bytes;
    summary.live_bytes = std::max(summary.live_bytes, module.memory.live_bytes);
  }
  summary.live_bytes += commands_->buffer_bytes();
  summary.tuned_seconds = entry_->tuned_seconds;
  if (commands_->is_guarded()) summary.form = Form::kFast;
  if (modules_.gave_up_fast_forms()) summary.form = Form::kPlainTookOver;
  return summary;
}

absl::StatusOr<CommandTree> Executor::LocateInputs() {
  RETURN_IF_ERROR(Compile());
  const compiler::Module& module = commands_->last_module();
  std::vector<gl::BufferRange> places(ends_.size());
  for (size_t i = 0; i < first_output_; ++i) {
    const bool is_texture = module.tensors[i].storage.memory != Memory::kBuffer;
    if (is_texture && ends_[i]->is_on_host()) continue;
    ASSIGN_OR_RETURN(places[i], ends_[i]->Locate());
  }
  CommandTree tree = *commands_;
  tree.SetEnds(places);
  return tree;
}

absl::StatusOr<double> Executor::TimeResident(int runs) {
  ASSIGN_OR_RETURN(CommandTree tree, LocateInputs());
  const size_t last = tree.lists().size() - 1;
  ASSIGN_OR_RETURN(const TestBed bed,
                   TestBed::Create(*device_, tree.last_module(),
                                   TestBed::kResident, tree.Locate(last)));
  if (last == 0) {
    return TimeQueued(*device_, bed.Attach(tree.lists()[0]).dispatches(), runs);
  }
  bed.Attach(tree, first_output_);
  gl::Context& context = device_->context();
  return context.Make<double>([&]() -> absl::StatusOr<double> {
    RETURN_IF_ERROR(context.Finish());
    const double start = Now();
    for (int i = 0; i < runs; ++i) {
      watchdog_.BeginRun();
      RETURN_IF_ERROR(tree.SubmitLoops(watchdog_));
      RETURN_IF_ERROR(tree.SubmitLast());
    }
    RETURN_IF_ERROR(context.Finish());
    return (Now() - start) / runs;
  });
}

absl::StatusOr<std::vector<double>> Executor::Profile(int runs) {
  ASSIGN_OR_RETURN(CommandTree tree, LocateInputs());
  ASSIGN_OR_RETURN(Stopwatch watch, Stopwatch::Create(*device_));
  std::vector<double> seconds;
  for (size_t block = 0; block < tree.lists().size(); ++block) {
    const CommandList& list = tree.lists()[block];
    ASSIGN_OR_RETURN(const TestBed bed,
                     TestBed::Create(*device_, list.module(),
                                     TestBed::kResident, tree.Locate(block)));
    const CommandList commands = bed.Attach(list);
    RETURN_IF_ERROR(watch.WarmUp(commands.dispatches()));
    for (size_t i = 0; i < commands.dispatches().size(); ++i) {
      ASSIGN_OR_RETURN(const double once, watch.TimeKernel(commands, i, runs));
      seconds.push_back(once * routine().blocks[block].runs);
    }
  }
  return seconds;
}

absl::StatusOr<TuneResult> Executor::Tune(
    double seconds, const std::function<void(double)>& progress) {
  ASSIGN_OR_RETURN(CommandTree tree, LocateInputs());
  ASSIGN_OR_RETURN(const TuneResult result,
                   modules_.Tune(*entry_, &tree, seconds, progress));
  RETURN_IF_ERROR(MakeCommands());
  return result;
}

}  // namespace glinfer
