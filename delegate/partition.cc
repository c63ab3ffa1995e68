#include "delegate/partition.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "delegate/cpu_kernels.h"
#include "delegate/host_graph.h"
#include "ops/op_table.h"

namespace glinfer {
namespace {

absl::Status ResizeOutput(abi::Context& context, int index, const Shape& dims) {
  abi::Tensor& output = context.tensors[index];
  // If a CPU kernel that we replaced has left this mark, as SHAPE does, its
  // readers would take the last run's values for those of the new shapes.
  if (output.allocation_kind == abi::kHeapFilledByPrepare) {
    output.allocation_kind = abi::kHeap;
  }
  if (context.resize(&context, &output, MakeInts(dims).release()) != abi::kOk) {
    return absl::InternalError("the interpreter cannot resize an output");
  }
  return absl::OkStatus();
}

// Tells the interpreter that only a run gives this tensor its shape.
void MakeDynamic(abi::Tensor& tensor) {
  if (tensor.allocation_kind == abi::kArena ||
      tensor.allocation_kind == abi::kPersistentArena) {
    tensor.data = nullptr;
    tensor.allocation_kind = abi::kHeap;
  }
}

char* BytesOf(const abi::Tensor& tensor) {
  return static_cast<char*>(tensor.data);
}

}  // namespace

Partition::Partition(std::shared_ptr<const Claim> claim, Executor& executor,
                     const DelegateOptions& options, std::shared_ptr<Log> log)
    : claim_(std::move(claim)),
      executor_(executor),
      part_(executor.part()),
      options_(options),
      log_(std::move(log)),
      inputs_(part_.inputs.size()),
      outputs_(part_.outputs.size()),
      saved_variables_(part_.variables) {}

absl::Status Partition::Prepare(abi::Context& context, abi::Node& node) {
  // An interpreter fails a run if any input of our node has no data.
  for (int32_t& input : abi::MutableItems(node.inputs)) {
    if (absl::c_linear_search(claim_->host.ignored_tensors, input)) input = -1;
  }
  if (MayUseCpu() && failed_dims_ == InputDims(context)) {
    return PrepareOnCpu(context);
  }
  failed_dims_.reset();
  absl::Status status = PrepareOnGpu(context);
  if (status.ok() || !MayUseCpu() || !PrepareOnCpu(context).ok()) return status;
  MoveToCpu(context, status);
  return absl::OkStatus();
}

absl::Status Partition::Invoke(abi::Context& context, abi::Node&) {
  if (!MayUseCpu()) return InvokeOn(kGpu, context);
  if (failed_dims_) return InvokeOn(kCpu, context);

  // A run that fails may still have overwritten the variables.
  for (size_t i = 0; i < saved_variables_.size(); ++i) {
    const abi::Tensor& tensor = context.tensors[variables()[i]];
    saved_variables_[i].assign(BytesOf(tensor), BytesOf(tensor) + tensor.bytes);
  }
  absl::Status status = InvokeOn(kGpu, context);
  if (status.ok()) return status;
  for (size_t i = 0; i < saved_variables_.size(); ++i) {
    absl::c_copy(saved_variables_[i], BytesOf(context.tensors[variables()[i]]));
  }
  // Where the CPU fails too, the input is at fault, and the GPU keeps the job.
  if (!InvokeOn(kCpu, context).ok()) return status;
  MoveToCpu(context, status);
  return absl::OkStatus();
}

absl::Status Partition::InvokeOn(Processor processor, abi::Context& context) {
  const auto run = [&] {
    return processor == kGpu ? InvokeOnGpu(context) : InvokeOnCpu(context);
  };
  if (claim_->buffers == nullptr) return run();
  return claim_->buffers->Lend(context, executor_, processor == kGpu, run);
}

absl::Span<const int> Partition::results() const {
  return absl::MakeSpan(part_.outputs)
      .first(part_.outputs.size() - part_.variables);
}

absl::Span<const int> Partition::variables() const {
  return absl::MakeSpan(part_.outputs).last(part_.variables);
}

std::vector<Shape> Partition::InputDims(const abi::Context& context) const {
  std::vector<Shape> dims;
  dims.reserve(part_.inputs.size());
  for (const int i : part_.inputs) {
    dims.push_back(ToVector(context.tensors[i].dims));
  }
  return dims;
}

absl::Status Partition::PrepareOnGpu(abi::Context& context) {
  int input = 0;
  for (const Shape& dims : InputDims(context)) executor_.Resize(input++, dims);
  ASSIGN_OR_RETURN(const LoweredVariant* plan, executor_.Lower());
  for (size_t i = 0; i < results().size(); ++i) {
    RETURN_IF_ERROR(ResizeOutput(context, results()[i], plan->output_dims[i]));
  }
  return executor_.Compile();
}

absl::Status Partition::InvokeOnGpu(abi::Context& context) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i] = context.tensors[part_.inputs[i]].data;
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i] = context.tensors[part_.outputs[i]].data;
  }
  for (const auto& [first_node, other] : claim_->executors) {
    if (claim_->bound.empty()) break;
    RETURN_IF_ERROR(executor_.CheckApartFrom(*other));
  }
  if (!options_.wait && executor_.outputs_stay_on_gpu()) {
    return executor_.Start(inputs_, /*defer_guard=*/true);
  }
  return executor_.Run(inputs_, outputs_);
}

absl::Status Partition::PrepareOnCpu(abi::Context& context) const {
  CpuKernels cpu(context, claim_->host);
  ASSIGN_OR_RETURN(const bool shapes_are_known, cpu.Prepare(part_.nodes));
  for (const int i : results()) {
    if (shapes_are_known) {
      RETURN_IF_ERROR(ResizeOutput(context, i, ToVector(cpu.tensor(i).dims)));
    } else {
      MakeDynamic(context.tensors[i]);
    }
  }
  return absl::OkStatus();
}

absl::Status Partition::InvokeOnCpu(abi::Context& context) const {
  CpuKernels cpu(context, claim_->host);
  RETURN_IF_ERROR(cpu.Invoke(part_.nodes, results()));
  for (const int i : results()) {
    const abi::Tensor& result = cpu.tensor(i);
    const abi::Tensor& output = context.tensors[i];
    if (output.allocation_kind == abi::kHeap) {
      RETURN_IF_ERROR(ResizeOutput(context, i, ToVector(result.dims)));
    }
    if (abi::Items(result.dims) != abi::Items(output.dims)) {
      return absl::InternalError("the CPU gives an output another shape");
    }
    std::copy_n(BytesOf(result), output.bytes, BytesOf(output));
  }
  return absl::OkStatus();
}

bool Partition::MayUseCpu() const {
  const auto is_bound = [&](int i) { return claim_->bound.contains(i); };
  return !options_.strict && absl::c_none_of(part_.inputs, is_bound) &&
         absl::c_none_of(part_.outputs, is_bound);
}

void Partition::MoveToCpu(const abi::Context& context,
                          const absl::Status& reason) {
  failed_dims_ = InputDims(context);
  if (reason.message() == last_reason_) return;
  last_reason_ = std::string(reason.message());
  std::vector<RefusedNode> nodes;
  nodes.reserve(part_.nodes.size());
  for (const int node : part_.nodes) {
    nodes.push_back({claim_->host.node_ids[node],
                     ops::OpName(part_.subgraph->nodes[node]), reason});
  }
  log_->Say(
      absl::StrCat(NameNodes(nodes, "move"), " to the CPU: ", last_reason_));
}

}  // namespace glinfer
