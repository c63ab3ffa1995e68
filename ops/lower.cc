#include "ops/lower.h"

#include <numeric>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "ops/op_table.h"
#include "ops/scope.h"
#include "ops/tensor_values.h"

namespace glinfer::ops {
namespace {

// Lists the variables that the part reads, after its inputs and its outputs.
void AddVariables(Part& part) {
  std::vector<bool> listed(part.subgraph->tensors.size());
  for (const int input : part.inputs) listed[input] = true;
  for (const int node : part.nodes) {
    for (const int i : part.subgraph->nodes[node].inputs) {
      if (i < 0 || listed[i] || !part.subgraph->tensors[i].is_variable)
        continue;
      listed[i] = true;
      part.inputs.push_back(i);
      part.outputs.push_back(i);
      ++part.variables;
    }
  }
}

// For each tensor, the node that decodes it from a constant, or -1.
std::vector<int> FindDecoders(const Subgraph& subgraph) {
  std::vector<int> decoder(subgraph.tensors.size(), -1);
  for (size_t i = 0; i < subgraph.nodes.size(); ++i) {
    const Node& node = subgraph.nodes[i];
    const OpDef* def = FindOp(node);
    if (def == nullptr || !def->decodes_weights || node.inputs.size() != 1 ||
        node.outputs.size() != 1 || node.inputs[0] < 0 || node.outputs[0] < 0) {
      continue;
    }
    const Tensor& source = subgraph.tensors[node.inputs[0]];
    const bool known = source.data || decoder[node.inputs[0]] >= 0;
    if (known && CheckNode(subgraph, node).ok()) {
      decoder[node.outputs[0]] = static_cast<int>(i);
    }
  }
  return decoder;
}

bool HasDynamicOutputs(const absl::Status& refusal) {
  return refusal.message() == kShapeDependsOnData;
}

}  // namespace

Part WholeSubgraph(const ModelFile& file, int index) {
  const Subgraph& subgraph = file.subgraphs[index];
  Part part = {&subgraph, file.subgraphs,
               std::vector<int>(subgraph.nodes.size()), subgraph.inputs,
               subgraph.outputs};
  std::iota(part.nodes.begin(), part.nodes.end(), 0);
  AddVariables(part);
  return part;
}

Part PartOf(const Subgraph& subgraph, absl::Span<const int> nodes,
            absl::Span<const int> outputs) {
  const std::vector<int> decoder = FindDecoders(subgraph);
  std::vector<bool> taken(subgraph.nodes.size());
  for (const int node : nodes) taken[node] = true;
  for (size_t node = taken.size(); node-- > 0;) {
    if (!taken[node]) continue;
    for (const int i : subgraph.nodes[node].inputs) {
      if (i >= 0 && decoder[i] >= 0) taken[decoder[i]] = true;
    }
  }
  Part part = {&subgraph, {}, {}, {}, {outputs.begin(), outputs.end()}};
  std::vector<bool> available(subgraph.tensors.size());
  for (size_t node = 0; node < taken.size(); ++node) {
    if (!taken[node]) continue;
    part.nodes.push_back(static_cast<int>(node));
    for (const int i : subgraph.nodes[node].inputs) {
      if (i < 0 || available[i]) continue;
      available[i] = true;
      const Tensor& tensor = subgraph.tensors[i];
      if (!tensor.data && !tensor.is_variable) part.inputs.push_back(i);
    }
    for (const int i : subgraph.nodes[node].outputs) {
      if (i >= 0) available[i] = true;
    }
  }
  AddVariables(part);
  return part;
}

Value MakeInput(Builder& g, const Tensor& tensor, const Shape& dims) {
  const absl::StatusOr<DType> type = ValueType(tensor, dims);
  if (!type.ok()) return g.Fail(type.status());
  if (TypeBits(tensor.type) < 8) {
    return g.Fail(absl::UnimplementedError(absl::StrCat(
        "type ", TypeName(tensor.type), " is only for constants")));
  }
  Shape shape = dims;
  if (TypeBits(tensor.type) == 64) shape.push_back(2);
  return g.Input(*type, shape);
}

absl::StatusOr<Lowered> Lower(Builder& g, const Part& part,
                              absl::Span<const Value> inputs) {
  RETURN_IF_ERROR(g.status());
  if (inputs.size() != part.inputs.size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "expected ", part.inputs.size(), " inputs, got ", inputs.size()));
  }
  const std::vector<Tensor>& tensors = part.subgraph->tensors;
  Scope scope(g, *part.subgraph, part.model);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int index = part.inputs[i];
    RETURN_IF_ERROR(scope.Set(index, FromBorder(g, tensors[index], inputs[i])));
  }
  RETURN_IF_ERROR(scope.RunAll(part.nodes));
  Lowered lowered;
  for (const int index : part.outputs) {
    const Value x = scope.Get(index);
    lowered.outputs.push_back(ToBorder(g, tensors[index], x));
    lowered.output_dims.push_back(DimsOf(tensors[index], x));
  }
  RETURN_IF_ERROR(g.status());
  lowered.tensors = scope.values();
  return lowered;
}

Survey SurveyPart(const Part& part, absl::Span<const Shape> input_dims) {
  const std::vector<Tensor>& tensors = part.subgraph->tensors;
  Survey survey;
  for (const Tensor& tensor : tensors) survey.dims.emplace_back(tensor.dims);
  Builder g;
  Scope scope(g, *part.subgraph, part.model);
  // A failure here shows again in each node that reads the tensor.
  const auto supply = [&](int i) {
    const Value x = MakeInput(g, tensors[i], *survey.dims[i]);
    scope.Set(i, FromBorder(g, tensors[i], x)).IgnoreError();
    g.TakeError().IgnoreError();
  };
  for (size_t i = 0; i < part.inputs.size(); ++i) {
    if (i < input_dims.size()) survey.dims[part.inputs[i]] = input_dims[i];
    supply(part.inputs[i]);
  }
  for (const int index : part.nodes) {
    const Node& node = part.subgraph->nodes[index];
    const bool dynamic = absl::c_any_of(
        node.inputs, [&](int i) { return i >= 0 && !survey.dims[i]; });
    const absl::Status& refusal = survey.refusals.emplace_back(
        dynamic ? absl::UnimplementedError(
                      "the shape of one of its inputs depends on data")
                : scope.Run(index));
    for (const int i : node.outputs) {
      if (i < 0) continue;
      if (refusal.ok()) {
        survey.dims[i] = DimsOf(tensors[i], scope.values()[i]);
      } else if (dynamic || HasDynamicOutputs(refusal)) {
        survey.dims[i].reset();
      } else if (survey.dims[i]) {
        supply(i);
      }
    }
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    survey.is_static.push_back(tensors[i].data ||
                               g.IsStatic(scope.values()[i]));
  }
  return survey;
}

}  // namespace glinfer::ops
