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
  for (const auto& [name, tensor] : part.subgraph->resources) {
    part.inputs.push_back(tensor);
    part.outputs.push_back(tensor);
    ++part.variables;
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

class Surveyor {
 public:
  Surveyor(const Part& part, const InferShapes& infer)
      : subgraph_(*part.subgraph),
        infer_(infer),
        scope_(g_, subgraph_, part.model),
        guessed_(subgraph_.tensors.size()) {
    g_.AllowLoops();
    for (const Tensor& tensor : subgraph_.tensors) {
      survey_.dims.emplace_back(tensor.dims);
    }
  }

  // A failure here shows again in each node that reads the tensor.
  void Supply(int i, const Shape& dims) {
    survey_.dims[i] = dims;
    const Tensor& tensor = subgraph_.tensors[i];
    const Value x = MakeInput(g_, tensor, dims);
    scope_.Set(i, FromBorder(g_, tensor, x)).IgnoreError();
    g_.TakeError().IgnoreError();
  }

  void Try(int index) {
    const Node& node = subgraph_.nodes[index];
    const bool dynamic =
        AnyOf(node.inputs, [&](int i) { return !survey_.dims[i]; });
    const bool guessed =
        AnyOf(node.inputs, [&](int i) -> bool { return guessed_[i]; });
    absl::Status status = CheckNode(subgraph_, node);
    if (status.ok() && dynamic) {
      status = Consequence("the shape of one of its inputs depends on data");
    } else if (status.ok()) {
      status = scope_.Run(index);
      if (guessed && absl::IsInvalidArgument(status)) {
        status = Consequence(
            "the file does not store the shape of one of its inputs");
      }
    }
    survey_.refusals.push_back(status);

    const bool lost = dynamic || status.message() == kShapeDependsOnData;
    const bool inferred = !status.ok() && !lost && !guessed && Infer(index);
    for (const int i : node.outputs) {
      if (i < 0) continue;
      const Tensor& tensor = subgraph_.tensors[i];
      // A file has one way to say both "a scalar" and "not known".
      guessed_[i] = tensor.dims.empty() && (status.ok() ? guessed : !inferred);
      if (status.ok()) {
        survey_.dims[i] = DimsOf(tensor, scope_.values()[i]);
      } else if (lost) {
        survey_.dims[i].reset();
      } else if (const std::optional<Shape> dims = survey_.dims[i]) {
        Supply(i, *dims);
      }
    }
  }

  Survey Finish() {
    for (size_t i = 0; i < subgraph_.tensors.size(); ++i) {
      survey_.is_static.push_back(subgraph_.tensors[i].data ||
                                  g_.IsStatic(scope_.values()[i]));
    }
    return std::move(survey_);
  }

 private:
  template <typename Test>
  static bool AnyOf(const std::vector<int>& tensors, const Test& test) {
    return absl::c_any_of(tensors, [&](int i) { return i >= 0 && test(i); });
  }

  bool Infer(int index) {
    const bool open = AnyOf(subgraph_.nodes[index].outputs, [&](int i) {
      const Tensor& tensor = subgraph_.tensors[i];
      return tensor.dims.empty() ||
             absl::c_linear_search(tensor.dims_signature, -1);
    });
    return open && infer_ && infer_(index, survey_.dims);
  }

  const Subgraph& subgraph_;
  const InferShapes& infer_;
  Builder g_;
  Scope scope_;
  Survey survey_;
  std::vector<bool> guessed_;  // Tensors whose real shape may be any other.
};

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
            absl::Span<const int> outputs, absl::Span<const Subgraph> model) {
  const std::vector<int> decoder = FindDecoders(subgraph);
  std::vector<bool> taken(subgraph.nodes.size());
  for (const int node : nodes) taken[node] = true;
  for (size_t node = taken.size(); node-- > 0;) {
    if (!taken[node]) continue;
    for (const int i : subgraph.nodes[node].inputs) {
      if (i >= 0 && decoder[i] >= 0) taken[decoder[i]] = true;
    }
  }
  Part part = {&subgraph, model, {}, {}, {outputs.begin(), outputs.end()}};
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
  if (tensor.type == TensorType::kResource) {
    return g.Fail(absl::UnimplementedError("type resource is not supported"));
  }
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

Survey SurveyPart(const Part& part, absl::Span<const Shape> input_dims,
                  const InferShapes& infer) {
  Surveyor surveyor(part, infer);
  for (size_t i = 0; i < part.inputs.size(); ++i) {
    const int input = part.inputs[i];
    surveyor.Supply(input, i < input_dims.size()
                               ? input_dims[i]
                               : part.subgraph->tensors[input].dims);
  }
  for (const int node : part.nodes) surveyor.Try(node);
  return surveyor.Finish();
}

}  // namespace glinfer::ops
