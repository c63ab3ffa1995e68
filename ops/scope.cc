#include "ops/scope.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "ops/context.h"
#include "ops/limits.h"
#include "ops/op_table.h"
#include "ops/quantization.h"
#include "ops/tensor_list.h"
#include "ops/tensor_values.h"

namespace glinfer::ops {
namespace {

TypeSet TypeSetOf(const Tensor& tensor) {
  switch (tensor.type) {
    case TensorType::kFloat32:
    case TensorType::kFloat16:
      return kFloats;
    case TensorType::kBool:
      return kBools;
    case TensorType::kComplex64:
      return kComplexes;
    case TensorType::kUint16:
    case TensorType::kUint32:
      return kRawBits;
    default:
      return IsQuantized(tensor) ? kQuantized : kIntegers;
  }
}

absl::Status CheckCount(const std::vector<int>& operands, int least, int most,
                        const char* what) {
  const int count = static_cast<int>(operands.size());
  if (count < least || count > most) {
    return absl::InvalidArgumentError(
        absl::StrCat("it cannot have ", count, " ", what));
  }
  if (std::count(operands.begin(), operands.begin() + least, -1) > 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("one of its required ", what, " is missing"));
  }
  return absl::OkStatus();
}

absl::Status CheckTypes(const Subgraph& subgraph, const Node& node,
                        const OpDef& def) {
  for (const std::vector<int>* operands : {&node.inputs, &node.outputs}) {
    for (const int index : *operands) {
      if (index < 0) continue;
      const Tensor& tensor = subgraph.tensors[index];
      RETURN_IF_ERROR(ValueType(tensor, {}).status());
      const bool is_input = operands == &node.inputs;
      const bool typed = is_input && index == node.inputs[def.typed_input];
      const TypeSet type = TypeSetOf(tensor);
      const bool is_special =
          type == kRawBits || (is_input && type == kComplexes);
      if ((typed || is_special) && !(type & def.types)) {
        return absl::UnimplementedError(absl::StrCat(
            "it does not take ", type == kQuantized ? "quantized " : "",
            TypeName(tensor.type)));
      }
      if (!is_input && tensor.data) {
        return absl::InvalidArgumentError("it writes to a constant");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckNode(const Subgraph& subgraph, const Node& node) {
  const OpDef* def = FindOp(node);
  if (def == nullptr)
    return absl::UnimplementedError("the op is not supported");
  if (def->lower == nullptr) return absl::UnimplementedError(def->limits);
  if (node.version < 1 || node.version > def->max_version) {
    return absl::UnimplementedError(
        absl::StrCat("version ", node.version,
                     " is unknown; the newest known is ", def->max_version));
  }
  RETURN_IF_ERROR(node.options.status());
  RETURN_IF_ERROR(
      CheckCount(node.inputs, def->min_inputs, def->max_inputs, "inputs"));
  RETURN_IF_ERROR(
      CheckCount(node.outputs, def->min_outputs, def->max_outputs, "outputs"));
  return CheckTypes(subgraph, node, *def);
}

Scope::Scope(Builder& g, const Subgraph& subgraph,
             absl::Span<const Subgraph> model)
    : g_(g),
      subgraph_(subgraph),
      model_(model),
      values_(subgraph.tensors.size()) {}

Value Scope::Get(int tensor) {
  Value& value = values_[tensor];
  if (value) return value;
  const Tensor& info = subgraph_.tensors[tensor];
  const absl::StatusOr<DType> type = ValueType(info, info.dims);
  if (!type.ok()) return g_.Fail(type.status());
  if (!info.data && Elements(info.dims) > 0) {
    return g_.Fail(absl::InvalidArgumentError(absl::StrCat(
        "tensor \"", absl::CHexEscape(info.name), "\" has no value")));
  }
  return value = LoadConstant(g_, info, *type);
}

absl::Status Scope::Set(int tensor, Value value) {
  values_[tensor] = {};
  RETURN_IF_ERROR(g_.status());
  const Tensor& info = subgraph_.tensors[tensor];
  ASSIGN_OR_RETURN(const DType type, ValueType(info, DimsOf(info, value)));
  const bool paired = value.rank() > 0 && value.dim(-1) == 2;
  if (!value || value.type() != type ||
      (info.type == TensorType::kComplex64 && !paired)) {
    return absl::InvalidArgumentError(
        absl::StrCat("a tensor of type ", TypeName(info.type), " cannot hold ",
                     Name(value.type())));
  }
  // Arithmetic on shapes is folded step by step, so no reader walks a long
  // chain.
  if (type == DType::kInt32 && Elements(value.shape()) <= 2 * kMaxTensorRank) {
    if (const auto known = g_.StaticValue(value))
      value = g_.Constant(type, value.shape(), *known);
  }
  values_[tensor] = value;
  return absl::OkStatus();
}

absl::Status Scope::Run(int index) {
  const Node& node = subgraph_.nodes[index];
  RETURN_IF_ERROR(CheckNode(subgraph_, node));
  g_.SetLabel(absl::StrCat(OpName(node), " ", index));
  OpContext op(*this, node);
  op.options.CheckNames(FindOp(node)->format);
  const absl::Status returned = FindOp(node)->lower(op);
  if (!op.options.unknown_name().empty()) {
    g_.TakeError().IgnoreError();
    return absl::InternalError(absl::StrCat(
        "its row of the op table has no option ", op.options.unknown_name()));
  }
  // The builder's error came first, and the returned one may follow from it.
  RETURN_IF_ERROR(g_.TakeError());
  return returned;
}

absl::Status Scope::RunAll(absl::Span<const int> nodes) {
  for (const int node : nodes) {
    if (const absl::Status status = Run(node); !status.ok()) {
      return {status.code(),
              absl::StrCat(NodeName(subgraph_, node), ": ", status.message())};
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<const Subgraph*> Scope::Callee(int subgraph) const {
  if (model_.empty()) {
    return absl::UnimplementedError(
        "the interpreter does not show the subgraph that it calls");
  }
  if (subgraph < 0 || static_cast<size_t>(subgraph) >= model_.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("there is no subgraph ", subgraph));
  }
  return &model_[subgraph];
}

// The slices of a write to a list wait for its concatenation.
absl::Status Scope::RunCalled() {
  std::map<int, ListWrite> writes;
  std::set<int> waiting;
  for (const ListWrite& write : FindListWrites(subgraph_)) {
    writes[write.concatenation] = write;
    waiting.insert({write.head, write.tail});
  }
  for (int node = 0; node < static_cast<int>(subgraph_.nodes.size()); ++node) {
    if (const auto found = writes.find(node); found != writes.end()) {
      ASSIGN_OR_RETURN(const bool is_done,
                       LowerListWrite(*this, found->second));
      if (!is_done)
        RETURN_IF_ERROR(RunAll({found->second.head, found->second.tail, node}));
    } else if (waiting.count(node) == 0) {
      RETURN_IF_ERROR(RunAll({node}));
    }
  }
  return absl::OkStatus();
}

std::vector<Value> Scope::GetResources() const {
  std::vector<Value> values;
  for (const auto& [name, tensor] : outermost_->subgraph_.resources)
    values.push_back(outermost_->Get(tensor));
  return values;
}

void Scope::SetResources(const std::vector<Value>& values) const {
  auto next = values.begin();
  for (const auto& [name, tensor] : outermost_->subgraph_.resources)
    outermost_->values_[tensor] = *next++;
}

absl::StatusOr<std::vector<Value>> Scope::Call(
    int subgraph, const std::vector<Value>& inputs) {
  RETURN_IF_ERROR(g_.status());
  RETURN_IF_ERROR(Callee(subgraph).status());
  const Subgraph& callee = model_[subgraph];
  if (callee.inputs.size() != inputs.size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no subgraph ", subgraph, " of ", inputs.size(), " inputs"));
  }
  for (const Scope* scope = this; scope != nullptr; scope = scope->caller_) {
    if (&scope->subgraph_ != &callee) continue;
    return absl::ResourceExhaustedError(
        absl::StrCat("subgraph ", subgraph, " calls itself"));
  }
  outermost_->called_nodes_ += static_cast<int64_t>(callee.nodes.size());
  outermost_->called_tensors_ += static_cast<int64_t>(
      callee.tensors.size() + outermost_->subgraph_.resources.size());
  if (depth_ == kMaxNesting || outermost_->called_nodes_ > kMaxNodes ||
      outermost_->called_tensors_ > kMaxTensors) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "composites, loops and branches are limited to ", kMaxNesting,
        " levels, ", kMaxNodes, " nodes and ", kMaxTensors, " tensors"));
  }
  Scope inner(g_, callee, model_);
  inner.depth_ = depth_ + 1;
  inner.caller_ = this;
  inner.outermost_ = outermost_;
  for (size_t i = 0; i < inputs.size(); ++i) {
    RETURN_IF_ERROR(inner.Set(callee.inputs[i], inputs[i]));
  }
  RETURN_IF_ERROR(inner.RunCalled());
  std::vector<Value> outputs;
  outputs.reserve(callee.outputs.size());
  for (const int output : callee.outputs) outputs.push_back(inner.Get(output));
  return outputs;
}

}  // namespace glinfer::ops
