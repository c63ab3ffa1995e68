#include "delegate/survey.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "absl/algorithm/container.h"
#include "delegate/cpu_kernels.h"
#include "ops/op_table.h"

namespace glinfer {
namespace {

// The sizes that stand in for the open axes of a sequence or an image, and for
// those of a volume.
constexpr int kTypicalSide = 256;
constexpr int kTypicalVolumeSide = 32;

size_t CountRefusals(const ops::Survey& survey) {
  return absl::c_count_if(survey.refusals,
                          [](const absl::Status& s) { return !s.ok(); });
}

// The batch, and axes that the caller has already resized, stay as they are.
Shape TypicalDims(const ops::Tensor& tensor) {
  Shape dims = tensor.dims;
  std::vector<size_t> open;
  const size_t rank = std::min(dims.size(), tensor.dims_signature.size());
  for (size_t axis = 1; axis < rank; ++axis) {
    if (tensor.dims_signature[axis] < 0 && dims[axis] == 1) {
      open.push_back(axis);
    }
  }
  for (const size_t axis : open) {
    dims[axis] = open.size() <= 2 ? kTypicalSide : kTypicalVolumeSide;
  }
  return dims;
}

// Builtins that we never run, and those that name a subgraph, may call on other
// subgraphs or on resources when they are prepared.
bool KeepsToItsContext(const ops::Node& node) {
  const ops::OpDef* def = ops::FindOp(node);
  return node.code == ops::kCustomCode ||
         (def != nullptr && def->lower && node.options.ok() &&
          !ops::CalleeOf(node));
}

bool InferOnCpu(CpuKernels& cpu, const ops::Subgraph& subgraph, int position,
                std::vector<std::optional<Shape>>& dims) {
  const ops::Node& node = subgraph.nodes[position];
  if (!KeepsToItsContext(node)) return false;
  for (const int i : node.inputs) {
    if (i >= 0 && !subgraph.tensors[i].data) cpu.SetDims(i, *dims[i]);
  }
  if (!cpu.Prepare({position}).value_or(false)) return false;
  for (const int i : node.outputs) {
    if (i >= 0) dims[i] = ToVector(cpu.tensor(i).dims);
  }
  return true;
}

}  // namespace

ops::Survey SurveyHost(const abi::Context& context, const HostGraph& host) {
  const ops::Subgraph& subgraph = host.subgraph;
  std::vector<int> all(subgraph.nodes.size());
  std::iota(all.begin(), all.end(), 0);
  const ops::Part part = ops::PartOf(subgraph, all, {}, host.callable);
  CpuKernels cpu(context, host);
  const auto infer = [&](int node, std::vector<std::optional<Shape>>& dims) {
    return InferOnCpu(cpu, subgraph, node, dims);
  };
  ops::Survey declared = ops::SurveyPart(part, {}, infer);
  if (CountRefusals(declared) == 0) return declared;

  std::vector<Shape> shapes;
  bool any_open = false;
  for (const int input : part.inputs) {
    shapes.push_back(TypicalDims(subgraph.tensors[input]));
    any_open |= shapes.back() != subgraph.tensors[input].dims;
  }
  if (!any_open) return declared;
  ops::Survey typical = ops::SurveyPart(part, shapes, infer);
  return CountRefusals(typical) <= CountRefusals(declared) ? typical : declared;
}

std::vector<int> FindLoneInt64Nodes(const ops::Subgraph& subgraph) {
  // Nodes that share a tensor, other than a constant, are in one set.
  std::vector<int> parent(subgraph.tensors.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  for (const ops::Node& node : subgraph.nodes) {
    if (node.outputs.empty() || node.outputs[0] < 0) continue;
    for (const std::vector<int>* operands : {&node.inputs, &node.outputs}) {
      for (const int i : *operands) {
        if (i < 0 || subgraph.tensors[i].data) continue;
        parent[root(i)] = root(node.outputs[0]);
      }
    }
  }

  // A set qualifies if an int64 enters it, and its nodes read only integers.
  std::vector<bool> qualifies(parent.size());
  for (const int i : subgraph.inputs) {
    if (subgraph.tensors[i].type == ops::TensorType::kInt64) {
      qualifies[root(i)] = true;
    }
  }
  const auto is_integer = [&](int i) {
    if (i < 0) return true;
    const ops::Tensor& tensor = subgraph.tensors[i];
    return tensor.type == ops::TensorType::kInt64 ||
           (tensor.type == ops::TensorType::kInt32 && tensor.data);
  };
  const auto set_of = [&](const ops::Node& node) {
    return node.outputs.empty() || node.outputs[0] < 0 ? -1
                                                       : root(node.outputs[0]);
  };
  for (const ops::Node& node : subgraph.nodes) {
    if (set_of(node) >= 0 && !absl::c_all_of(node.inputs, is_integer)) {
      qualifies[set_of(node)] = false;
    }
  }

  std::vector<int> nodes;
  for (size_t i = 0; i < subgraph.nodes.size(); ++i) {
    const int set = set_of(subgraph.nodes[i]);
    if (set >= 0 && qualifies[set]) nodes.push_back(static_cast<int>(i));
  }
  if (nodes.size() == subgraph.nodes.size()) return {};  // There is no rest.
  return nodes;
}

}  // namespace glinfer
