#include "delegate/cpu_kernels.h"

#include <cstdarg>
#include <cstdio>
#include <limits>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "common/builder.h"
#include "common/evaluate.h"
#include "common/status_macros.h"
#include "ops/lower.h"
#include "ops/op_table.h"

namespace glinfer {
namespace {

// As in an interpreter's arena. Kernels may also read this far past the end.
constexpr size_t kAlignment = 64;

// Kernels hold pointers to tensors while they add up to this many.
constexpr size_t kSpareTensors = 64;

bool IsOnHeap(const abi::Tensor& tensor) {
  return tensor.allocation_kind == abi::kHeap ||
         tensor.allocation_kind == abi::kHeapFilledByPrepare;
}

absl::Status OutOfMemory() {
  return absl::ResourceExhaustedError("out of memory");
}

void Free(const void* memory) { std::free(const_cast<void*>(memory)); }

}  // namespace

CpuKernels::CpuKernels(const abi::Context& context, const HostGraph& host)
    : abi::Context(context),
      host_(host),
      tensors_(context.tensors, context.tensors + host.subgraph.tensors.size()),
      ownership_(tensors_.size()) {
  tensors_.reserve(tensors_.size() + kSpareTensors);
  tensors = tensors_.data();
  tensor_count = tensors_.size();
  resize = Resize;
  add_tensors = AddTensors;
  report_error = ReportError;
}

CpuKernels::~CpuKernels() { DropFrom(0); }

void CpuKernels::SetDims(int tensor, const Shape& dims) {
  Own(tensor);
  Resize(this, &tensors_[tensor], MakeInts(dims).release());
}

absl::StatusOr<bool> CpuKernels::Prepare(absl::Span<const int> nodes) {
  for (const int node : nodes) {
    ASSIGN_OR_RETURN(const bool known, RunNode(node, /*invoke=*/false));
    if (!known) return false;
  }
  return true;
}

absl::Status CpuKernels::Invoke(absl::Span<const int> nodes,
                                absl::Span<const int> outputs) {
  std::vector<int> readers(tensors_.size());
  for (const int tensor : outputs) ++readers[tensor];
  for (const int node : nodes) {
    for (const int tensor : host_.subgraph.nodes[node].inputs) {
      if (tensor >= 0) ++readers[tensor];
    }
  }
  for (const int node : nodes) {
    RETURN_IF_ERROR(RunNode(node, /*invoke=*/true).status());
    for (const int tensor : host_.subgraph.nodes[node].inputs) {
      if (tensor >= 0 && --readers[tensor] == 0) FreeData(tensor);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> CpuKernels::RunNode(int position, bool invoke) {
  const HostKernel& kernel = host_.kernels[position];
  const auto failure = [&] {
    return absl::InvalidArgumentError(
        absl::StrCat("node ", host_.node_ids[position], " (",
                     ops::OpName(host_.subgraph.nodes[position]),
                     ") fails on the CPU: ", std::exchange(error_, "")));
  };
  // A kernel that calls a subgraph would go past our tensors to the host's own.
  if (kernel.prepare == nullptr || kernel.invoke == nullptr ||
      ops::CalleeOf(host_.subgraph.nodes[position])) {
    RETURN_IF_ERROR(EvaluateNode(position, invoke));
    return true;
  }

  const std::vector<int>& outputs = host_.subgraph.nodes[position].outputs;
  for (const int output : outputs) {
    if (output >= 0) Own(output);
  }
  const size_t first_temporary = tensors_.size();
  abi::Node node = kernel.node;
  node.temporaries = MakeInts({}).release();
  node.kernel_state = nullptr;
  const absl::Cleanup free_kernel = [&] {
    if (kernel.free && node.kernel_state) kernel.free(this, node.kernel_state);
    Free(node.temporaries);
    DropFrom(first_temporary);
  };
  if (kernel.init != nullptr) {
    const void* options =
        node.custom_options ? node.custom_options : node.builtin_options;
    node.kernel_state =
        kernel.init(this, static_cast<const char*>(options),
                    node.custom_options ? node.custom_options_bytes : 0);
  }

  const abi::Result prepared = kernel.prepare(this, &node);
  bool known = prepared == abi::kOk;
  if (!known && prepared != abi::kShapeNotKnown) return failure();
  for (const int output : outputs) {
    known &= output < 0 || tensors_[output].allocation_kind != abi::kHeap;
  }
  if (!invoke) return known;

  for (const abi::Ints* written : {node.outputs, node.temporaries}) {
    for (const int index : abi::Items(written)) {
      if (index >= 0 && !IsOnHeap(tensors_[index]) && !Allocate(index)) {
        return OutOfMemory();
      }
    }
  }
  if (kernel.invoke(this, &node) != abi::kOk) return failure();
  return known;
}

absl::Status CpuKernels::EvaluateNode(int position, bool invoke) {
  const ops::Subgraph& subgraph = host_.subgraph;
  const ops::Node& node = subgraph.nodes[position];
  ops::Part part = {&subgraph, host_.callable, {position}};
  Builder g;
  std::vector<Value> inputs;
  std::vector<const void*> data;
  for (const int i : node.inputs) {
    if (i < 0 || subgraph.tensors[i].data) continue;
    part.inputs.push_back(i);
    inputs.push_back(
        ops::MakeInput(g, subgraph.tensors[i], ToVector(tensors_[i].dims)));
    data.push_back(tensors_[i].data);
  }
  for (const int i : node.outputs) {
    if (i >= 0) part.outputs.push_back(i);
  }
  ASSIGN_OR_RETURN(const ops::Lowered lowered, ops::Lower(g, part, inputs));
  for (size_t i = 0; i < part.outputs.size(); ++i) {
    SetDims(part.outputs[i], lowered.output_dims[i]);
    g.Output(lowered.outputs[i]);
  }
  if (!invoke) return absl::OkStatus();

  ASSIGN_OR_RETURN(const Graph graph, std::move(g).Build());
  std::vector<NodeId> wanted = graph.outputs;
  for (const Graph::Check& check : graph.checks) wanted.push_back(check.failed);
  const std::vector<std::vector<double>> values = Evaluate(graph, data, wanted);
  for (size_t i = 0; i < graph.checks.size(); ++i) {
    if (values[graph.outputs.size() + i][0] != 0) {
      return absl::InvalidArgumentError(graph.checks[i].message);
    }
  }
  for (size_t i = 0; i < part.outputs.size(); ++i) {
    if (!Allocate(part.outputs[i])) return OutOfMemory();
    int64_t at = 0;
    for (const double value : values[i]) {
      StoreElement(value, graph[graph.outputs[i]].type, at++,
                   tensors_[part.outputs[i]].data);
    }
  }
  return absl::OkStatus();
}

void CpuKernels::Own(int index) {
  abi::Tensor& tensor = tensors_[index];
  FreeData(index);
  if (!ownership_[index].owned) {
    tensor.dims = MakeInts(abi::Items(tensor.dims)).release();
    ownership_[index].owned = true;
  }
  tensor.data = nullptr;
  tensor.allocation_kind = abi::kArena;
}

bool CpuKernels::Allocate(size_t index) {
  abi::Tensor& tensor = tensors_[index];
  FreeData(index);
  if (posix_memalign(&tensor.data, kAlignment, tensor.bytes + kAlignment)) {
    return false;
  }
  if (!IsOnHeap(tensor)) ownership_[index].arena.reset(tensor.data);
  return true;
}

void CpuKernels::FreeData(size_t index) {
  if (!ownership_[index].owned) return;
  abi::Tensor& tensor = tensors_[index];
  auto& arena = ownership_[index].arena;
  if (IsOnHeap(tensor) && tensor.data != arena.get()) Free(tensor.data);
  arena.reset();
  tensor.data = nullptr;
}

void CpuKernels::DropFrom(size_t first) {
  for (size_t i = first; i < tensors_.size(); ++i) {
    if (!ownership_[i].owned) continue;
    FreeData(i);
    const abi::Tensor& tensor = tensors_[i];
    Free(tensor.dims);
    if (ownership_[i].is_temporary && tensor.quantization != nullptr &&
        tensor.quantization_kind == abi::kAffine) {
      const auto* affine = static_cast<const abi::Affine*>(tensor.quantization);
      Free(affine->scales);
      Free(affine->zero_points);
      Free(affine);
    }
  }
  tensors_.resize(first);
  ownership_.resize(first);
  tensor_count = first;
}

abi::Result CpuKernels::Resize(abi::Context* self, abi::Tensor* tensor,
                               abi::Ints* dims) {
  CpuKernels& me = *static_cast<CpuKernels*>(self);
  const size_t index = tensor - me.tensors_.data();
  const int64_t elements = Elements(ToVector(dims));
  const int bits = ops::TypeBits(ops::TypeFromHost(tensor->type));
  constexpr int64_t kMostElements = std::numeric_limits<ptrdiff_t>::max() / 128;
  if (!me.ownership_[index].owned || bits == 0 || elements < 0 ||
      elements > kMostElements) {
    if (dims != tensor->dims) Free(dims);
    ReportError(self, "a tensor cannot be resized");
    return abi::kError;
  }
  if (dims != tensor->dims) Free(std::exchange(tensor->dims, dims));
  const size_t bytes = CeilDiv<int64_t>(elements * bits, 8);
  if (tensor->data != nullptr && bytes == tensor->bytes) return abi::kOk;
  tensor->bytes = bytes;
  const bool needs_data = IsOnHeap(*tensor) || tensor->data != nullptr;
  return !needs_data || me.Allocate(index) ? abi::kOk : abi::kError;
}

abi::Result CpuKernels::AddTensors(abi::Context* self, int count, int* first) {
  CpuKernels& me = *static_cast<CpuKernels*>(self);
  if (first != nullptr) *first = static_cast<int>(me.tensors_.size());
  for (int i = 0; i < count; ++i) {
    me.tensors_.emplace_back().buffer_handle = -1;
    me.ownership_.push_back({/*owned=*/true, /*is_temporary=*/true});
  }
  me.tensors = me.tensors_.data();
  me.tensor_count = me.tensors_.size();
  return abi::kOk;
}

void CpuKernels::ReportError(abi::Context* self, const char* format, ...) {
  char text[512];
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof(text), format, arguments);
  va_end(arguments);
  std::string& error = static_cast<CpuKernels*>(self)->error_;
  if (error.empty()) error = text;
}

}  // namespace glinfer
