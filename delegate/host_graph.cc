#include "delegate/host_graph.h"

#include <algorithm>
#include <new>
#include <utility>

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

ops::Node ReadNode(const abi::Node& node, const abi::Kernel& kernel) {
  ops::Node result;
  result.code = kernel.builtin_code;
  if (result.code == ops::kCustomCode && kernel.custom_name != nullptr) {
    result.custom_name = kernel.custom_name;
  }
  result.version = kernel.version;
  result.inputs = ToVector(node.inputs);
  result.outputs = ToVector(node.outputs);
  result.intermediates = ToVector(node.intermediates);
  result.options = ops::ReadHostOptions(
      result, node.builtin_options,
      AsBytes(node.custom_options, node.custom_options_bytes));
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
  for (const int id : host.node_ids) {
    abi::Node* node = nullptr;
    abi::Kernel* kernel = nullptr;
    if (context.get_node(&context, id, &node, &kernel) != abi::kOk) {
      return absl::InternalError("the interpreter does not describe a node");
    }
    host.subgraph.nodes.push_back(ReadNode(*node, *kernel));
  }
  for (const abi::Tensor& tensor :
       absl::MakeSpan(context.tensors, context.tensor_count)) {
    host.subgraph.tensors.push_back(ReadTensor(tensor));
  }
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
