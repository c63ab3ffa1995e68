#include "delegate/partition.h"

#include <utility>

#include "common/status_macros.h"
#include "delegate/host_graph.h"

namespace glinfer {

Partition::Partition(std::shared_ptr<Runner> runner, bool wait)
    : runner_(std::move(runner)),
      wait_(wait),
      inputs_(runner_->part().inputs.size()),
      outputs_(runner_->part().outputs.size()) {}

absl::Status Partition::Prepare(abi::Context& context) {
  const ops::Part& part = runner_->part();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    runner_->Resize(static_cast<int>(i),
                    ToVector(context.tensors[part.inputs[i]].dims));
  }
  ASSIGN_OR_RETURN(const LoweredVariant* plan, runner_->Lower());
  for (size_t i = 0; i + part.variables < outputs_.size(); ++i) {
    abi::Tensor& output = context.tensors[part.outputs[i]];
    // If a CPU kernel that we replaced has left this mark, as SHAPE does, its
    // readers would take the last run's values for those of the new shapes.
    if (output.allocation_kind == abi::kHeapFilledByPrepare) {
      output.allocation_kind = abi::kHeap;
    }
    if (context.resize(&context, &output,
                       MakeInts(plan->output_dims[i]).release()) != abi::kOk) {
      return absl::InternalError("the interpreter cannot resize an output");
    }
  }
  return runner_->Precompile();
}

absl::Status Partition::Invoke(abi::Context& context) {
  const ops::Part& part = runner_->part();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i] = context.tensors[part.inputs[i]].data;
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i] = context.tensors[part.outputs[i]].data;
  }
  if (!wait_ && runner_->outputs_stay_on_gpu())
    return runner_->Start(inputs_, /*defer_guard=*/true);
  return runner_->Run(inputs_, outputs_);
}

}  // namespace glinfer
