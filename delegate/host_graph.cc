#include "delegate/host_graph.h"

#include <link.h>
#include <malloc.h>

#include <algorithm>
#include <functional>
#include <new>
#include <utility>

#include "absl/algorithm/container.h"
#include "delegate/host_model.h"
#include "ops/op_table.h"

namespace glinfer {
namespace {

ops::Bytes AsBytes(const void* data, size_t size) {
  return {static_cast<const uint8_t*>(data), size};
}

ops::Quantization ReadQuantization(const abi::Tensor& tensor) {
  ops::Quantization result;
  if (tensor.quantization_kind == abi::kPlain || !tensor.quantization) {
    return result;
  }
  if (tensor.quantization_kind == abi::kAffine) {
    const auto& affine = *static_cast<const abi::Affine*>(tensor.quantization);
    result.scales = ToVector(affine.scales);
    result.zero_points = ToVector(affine.zero_points);
    // An interpreter may keep only one of several equal zero points.
    result.zero_points.resize(
        result.scales.size(),
        result.zero_points.empty() ? 0 : result.zero_points.front());
    result.axis = affine.axis;
  } else if (tensor.quantization_kind == abi::kBlockwise) {
    const auto& blocks =
        *static_cast<const abi::Blockwise*>(tensor.quantization);
    result.block_size = blocks.block_size;
    result.scale_tensor = blocks.scale_tensor;
    result.zero_point_tensor = blocks.zero_point_tensor;
  } else {
    result.unknown = true;
  }
  return result;
}

ops::Sparsity ReadSparsity(const abi::Sparsity& sparsity) {
  ops::Sparsity result;
  result.traversal_order = ToVector(sparsity.traversal_order);
  result.block_map = ToVector(sparsity.block_map);
  for (const abi::SparseLevel& level :
       absl::MakeSpan(sparsity.levels, sparsity.level_count)) {
    if (level.compressed != 0) {
      result.levels.push_back(
          {false, 0, ToVector(level.segments), ToVector(level.indices)});
    } else {
      result.levels.push_back({true, level.dense_size, {}, {}});
    }
  }
  return result;
}

ops::Tensor ReadTensor(const abi::Tensor& tensor) {
  ops::Tensor result;
  if (tensor.name != nullptr) result.name = tensor.name;
  result.type = ops::TypeFromHost(tensor.type);
  result.dims = ToVector(tensor.dims);
  result.dims_signature = ToVector(tensor.dims_signature);
  result.quantization = ReadQuantization(tensor);
  if (tensor.sparsity) result.sparsity = ReadSparsity(*tensor.sparsity);
  if (tensor.allocation_kind == abi::kReadOnlyMapping) {
    result.data = AsBytes(tensor.data, tensor.bytes);
  }
  result.is_variable = tensor.is_variable;
  return result;
}

bool IsCode(const void* address) {
  const auto holds = [](dl_phdr_info* library, size_t, void* wanted) -> int {
    const uintptr_t at =
        reinterpret_cast<uintptr_t>(wanted) - library->dlpi_addr;
    return absl::c_any_of(
        absl::MakeSpan(library->dlpi_phdr, library->dlpi_phnum),
        [&](const auto& segment) {
          return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
                 at - segment.p_vaddr < segment.p_memsz;
        });
  };
  return dl_iterate_phdr(holds, const_cast<void*>(address)) != 0;
}

// An interpreter does not tell its release, but its context shows this much.
bool IsTflite214OrLater(const abi::Context& context) {
  return IsCode(reinterpret_cast<const void*>(context.acquire_subgraph)) &&
         IsCode(reinterpret_cast<const void*>(context.release_subgraph));
}

// Only int2 weights can have a quant_spec, and some files give them one without
// raising the node's version. Releases with and without that field look alike,
// but for the memory that they allocate for the options.
size_t BytesToSearch(const ops::Subgraph& subgraph, const abi::Node& node) {
  const bool reads_int2 = absl::c_any_of(abi::Items(node.inputs), [&](int i) {
    return i >= 0 && subgraph.tensors[i].type == ops::TensorType::kInt2;
  });
  void* const options = const_cast<void*>(node.builtin_options);
  return reads_int2 && options != nullptr ? malloc_usable_size(options) : 0;
}

// The stretch of the model's file between the constants
// and their names, which the file also holds.
ops::Bytes KnownPartOfModel(const abi::Context& context, const void* model) {
  std::vector<const void*> known;
  for (const abi::Tensor& tensor :
       absl::MakeSpan(context.tensors, context.tensor_count)) {
    if (model == nullptr || tensor.allocation != model) continue;
    if (tensor.bytes > 0) known.push_back(tensor.data);
    if (tensor.name != nullptr && *tensor.name != 0)
      known.push_back(tensor.name);
  }
  if (known.empty()) return {};
  const auto [first, last] = absl::c_minmax_element(known, std::less<>());
  return AsBytes(*first, static_cast<const char*>(*last) -
                             static_cast<const char*>(*first));
}

ops::Node ReadNode(const ops::Subgraph& subgraph, const abi::Node& node,
                   const abi::Kernel& kernel, ops::HostStruct options) {
  ops::Node result;
  result.code = kernel.builtin_code;
  if (result.code == ops::kCustomCode && kernel.custom_name != nullptr) {
    result.custom_name = kernel.custom_name;
  }
  result.version = kernel.version;
  result.inputs = ToVector(node.inputs);
  result.outputs = ToVector(node.outputs);
  result.intermediates = ToVector(node.intermediates);
  options.data = node.builtin_options;
  options.version = kernel.version;
  options.bytes_to_search = BytesToSearch(subgraph, node);
  result.options = ops::ReadHostOptions(
      result, options, AsBytes(node.custom_options, node.custom_options_bytes));
  return result;
}

std::vector<int> FindInputs(const ops::Subgraph& subgraph) {
  std::vector<int> inputs;
  std::vector<bool> seen(subgraph.tensors.size());
  for (const ops::Node& node : subgraph.nodes) {
    for (const int id : node.inputs) {
      if (id < 0 || seen[id]) continue;
      seen[id] = true;
      const ops::Tensor& tensor = subgraph.tensors[id];
      if (!tensor.data && !tensor.is_variable) inputs.push_back(id);
    }
    for (const int id : node.outputs) {
      if (id >= 0) seen[id] = true;
    }
  }
  return inputs;
}

}  // namespace

absl::StatusOr<HostGraph> ReadHostGraph(abi::Context& context) {
  HostGraph host;
  abi::Ints* plan = nullptr;
  if (context.get_plan(&context, &plan) != abi::kOk) {
    return absl::InternalError("the interpreter does not list its nodes");
  }
  host.node_ids = ToVector(plan);
  for (const abi::Tensor& tensor :
       absl::MakeSpan(context.tensors, context.tensor_count)) {
    host.subgraph.tensors.push_back(ReadTensor(tensor));
    if (host.model == nullptr) host.model = tensor.allocation;
  }
  ops::HostStruct options;
  options.tflite_2_14 = IsTflite214OrLater(context);
  options.model = KnownPartOfModel(context, host.model);
  for (const int id : host.node_ids) {
    abi::Node* node = nullptr;
    abi::Kernel* kernel = nullptr;
    if (context.get_node(&context, id, &node, &kernel) != abi::kOk) {
      return absl::InternalError("the interpreter does not describe a node");
    }
    host.subgraph.nodes.push_back(
        ReadNode(host.subgraph, *node, *kernel, options));
    host.kernels.push_back(
        {*node, kernel->init, kernel->free, kernel->prepare, kernel->invoke});
  }
  LeaveControlToHost(host.subgraph);
  if (options.tflite_2_14)
    host.callable = ReadHostModel(context, host.subgraph);
  host.ignored_tensors = ops::DropIgnoredInputs(host.subgraph);
  host.subgraph.inputs = FindInputs(host.subgraph);
  return host;
}

OwnedInts MakeInts(absl::Span<const int> values) {
  auto* words =
      static_cast<int32_t*>(std::malloc((values.size() + 1) * sizeof(int32_t)));
  if (words == nullptr) throw std::bad_alloc();
  words[0] = static_cast<int32_t>(values.size());
  std::copy(values.begin(), values.end(), words + 1);
  return {reinterpret_cast<abi::Ints*>(words), &std::free};
}

}  // namespace glinfer
