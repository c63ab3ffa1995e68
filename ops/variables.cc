#include "ops/variables.h"

#include <set>
#include <vector>

#include "absl/strings/escaping.h"
#include "common/evaluate.h"
#include "ops/context.h"
#include "ops/families.h"
#include "ops/limits.h"
#include "ops/lower.h"
#include "ops/tensor_values.h"

namespace glinfer::ops {
namespace {

constexpr int kCallOnceCode = 129;
constexpr int kReadCode = 143;
constexpr int kAssignCode = 144;
constexpr char kHostOwned[] = "it works on a resource that the host owns";
constexpr char kLimits[] =
    "a variable keeps its shape; in the delegate, it stays with the host";

std::set<int> Initializers(const ModelFile& file) {
  std::set<int> indices;
  for (const Subgraph& subgraph : file.subgraphs) {
    for (const Node& node : subgraph.nodes) {
      if (node.code != kCallOnceCode || !node.options.ok()) continue;
      const int index = node.options->Int("subgraph");
      if (static_cast<size_t>(index) < file.subgraphs.size())
        indices.insert(index);
    }
  }
  return indices;
}

// A variable is like the first tensor that is read from it or assigned to it.
void FindVariables(const Subgraph& subgraph,
                   std::map<std::string, Tensor>& variables) {
  std::map<int, const std::string*> names;  // By the tensor of the handle.
  for (const Node& node : subgraph.nodes) {
    if (node.code == kVarHandleCode && node.outputs.size() == 1)
      names[node.outputs[0]] = &node.custom_name;
    int value = -1;
    if (node.code == kReadCode && node.outputs.size() == 1)
      value = node.outputs[0];
    if (node.code == kAssignCode && node.inputs.size() == 2)
      value = node.inputs[1];
    if (value < 0 || node.inputs.empty() || names.count(node.inputs[0]) == 0)
      continue;
    const std::string& name = *names[node.inputs[0]];
    if (variables.count(name) > 0) continue;
    const Tensor& like = subgraph.tensors[value];
    Tensor& variable = variables[name] = {name, like.type, like.dims};
    if (like.quantization.scales.size() == 1 &&
        like.quantization.block_size == 0)
      variable.quantization = like.quantization;
    variable.is_variable = true;
  }
}

absl::Status CheckOwned(const OpContext& op) {
  if (op.scope.subgraph().is_from_file) return absl::OkStatus();
  return absl::UnimplementedError(kHostOwned);
}

// The variable tensor, in the outermost scope, that input 0 stands for.
absl::StatusOr<int> VariableOf(OpContext& op) {
  RETURN_IF_ERROR(CheckOwned(op));
  REQUIRE(
      op.input(0).type == TensorType::kResource && op.g.IsStatic(op.Stored(0)),
      "it needs a handle that is known before the run");
  const int index = op.Int(0);
  const std::vector<Tensor>& tensors = op.scope.outermost().subgraph().tensors;
  REQUIRE(
      static_cast<size_t>(index) < tensors.size() && tensors[index].is_variable,
      "its handle is not that of a variable");
  return index;
}

absl::Status VarHandle(OpContext& op) {
  RETURN_IF_ERROR(CheckOwned(op));
  const std::map<std::string, int>& resources =
      op.scope.outermost().subgraph().resources;
  const auto found = resources.find(op.node().custom_name);
  // The handle of a variable that nothing reads or assigns leads nowhere.
  return op.OutStored(op.g.Scalar(
      DType::kInt32, found == resources.end() ? -1 : found->second));
}

absl::Status ReadVariable(OpContext& op) {
  ASSIGN_OR_RETURN(const int variable, VariableOf(op));
  return op.OutStored(op.scope.outermost().Get(variable));
}

absl::Status AssignVariable(OpContext& op) {
  ASSIGN_OR_RETURN(const int variable, VariableOf(op));
  Scope& outermost = op.scope.outermost();
  const Tensor& tensor = outermost.subgraph().tensors[variable];
  REQUIRE(op.input(1).type == tensor.type && op.Dims(1) == tensor.dims,
          "the variable \"", absl::CHexEscape(tensor.name), "\" is ",
          TypeName(tensor.type), ToString(tensor.dims), ", and cannot become ",
          TypeName(op.input(1).type), ToString(op.Dims(1)));
  return outermost.Set(variable, op.Stored(1));
}

// InitialValues has done its work before the first run.
absl::Status CallOnce(OpContext& op) {
  RETURN_IF_ERROR(CheckOwned(op));
  return op.scope.Callee(op.options.Int("subgraph")).status();
}

absl::StatusOr<std::string> BytesOf(Builder& g, Value x) {
  const glinfer::Node& node = g.graph()[x.id()];
  int64_t count = Elements(node.shape);
  std::shared_ptr<const void> data;
  if (node.op == Op::kConstant) {
    data = node.Contents();
  } else if (node.op == Op::kFill) {
    data = Encode(node.type, {node.fill.value_or(0)});
    count = 1;
  } else if (const auto values = g.StaticValue(x)) {
    data = Encode(node.type, *values);
  } else {
    return absl::UnimplementedError(
        "CALL_ONCE computes a variable that is too large to work out");
  }
  return std::string(static_cast<const char*>(data.get()),
                     count * HostBytes(node.type));
}

}  // namespace

absl::Status AddResourceVariables(ModelFile& file) {
  std::set<int> entries = Initializers(file);
  std::map<std::string, Tensor> variables;
  for (const int index : entries)
    FindVariables(file.subgraphs[index], variables);
  for (const Subgraph& subgraph : file.subgraphs)
    FindVariables(subgraph, variables);
  entries.insert(0);
  for (const Signature& signature : file.signatures)
    entries.insert(signature.subgraph);
  if (variables.size() * entries.size() > kMaxTensors) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the model has ", variables.size(), " variables in each of ",
        entries.size(), " subgraphs; the limit is ", kMaxTensors, " in all"));
  }
  for (const int index : entries) {
    Subgraph& subgraph = file.subgraphs[index];
    for (const auto& [name, variable] : variables) {
      subgraph.resources[name] = static_cast<int>(subgraph.tensors.size());
      subgraph.tensors.push_back(variable);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::map<std::string, std::string>> InitialValues(
    const ModelFile& file) {
  Builder g;
  std::map<std::string, Value> values;
  for (const int index : Initializers(file)) {
    const Part part = WholeSubgraph(file, index);
    const std::vector<Tensor>& tensors = part.subgraph->tensors;
    if (part.inputs.size() != part.subgraph->resources.size()) {
      return Refusal("the subgraph of CALL_ONCE must not have inputs");
    }
    std::vector<Value> inputs;
    for (const int i : part.inputs) {
      const Value like = MakeInput(g, tensors[i], tensors[i].dims);
      const Value zeros = g.Fill(like.type(), like.shape(), 0);
      inputs.push_back(values.emplace(tensors[i].name, zeros).first->second);
    }
    ASSIGN_OR_RETURN(const Lowered lowered, Lower(g, part, inputs));
    for (size_t i = part.outputs.size() - part.variables;
         i < part.outputs.size(); ++i)
      values[tensors[part.outputs[i]].name] = lowered.outputs[i];
  }
  std::map<std::string, std::string> bytes;
  for (const auto& [name, x] : values) {
    ASSIGN_OR_RETURN(bytes[name], BytesOf(g, x));
  }
  return bytes;
}

std::vector<OpDef> VariableOps() {
  return {
      OpDef(kCallOnceCode, "CALL_ONCE", 1, CallOnce)
          .Inputs(0)
          .Outputs(0)
          .With(103, {{"subgraph", Field::kInt, 0}})
          .Limits("it runs when the model is loaded; in the delegate, it stays "
                  "with the host"),
      OpDef(kVarHandleCode, "VAR_HANDLE", 1, VarHandle)
          .Inputs(0)
          .With(111, {{"container", Field::kUnused, 0},
                      {"shared_name", Field::kUnused, 1}})
          .Limits(kLimits),
      OpDef(kReadCode, "READ_VARIABLE", 1, ReadVariable)
          .With(112, {})
          .Limits(kLimits),
      OpDef(kAssignCode, "ASSIGN_VARIABLE", 1, AssignVariable)
          .Inputs(2)
          .Outputs(0)
          .Types(kAllTypes | kComplexes)
          .With(113, {})
          .Limits(kLimits),
  };
}

}  // namespace glinfer::ops
