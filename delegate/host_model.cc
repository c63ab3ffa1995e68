#include "delegate/host_model.h"

#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "ops/model_file.h"
#include "ops/op_table.h"

namespace glinfer {
namespace {

// Null if there is no such subgraph. Its tensors can be read at any time.
const abi::Context* ContextOf(abi::Context& context, int subgraph) {
  abi::Context* other = nullptr;
  if (context.acquire_subgraph(&context, subgraph, &other) != abi::kOk) {
    return nullptr;
  }
  context.release_subgraph(&context, subgraph);
  return other;
}

// Whether `subgraph` shares a constant with `context`, and so is its source.
bool IsSourceOf(const ops::Subgraph& subgraph, const abi::Context& context) {
  if (subgraph.tensors.size() > context.tensor_count) return false;
  for (size_t i = 0; i < subgraph.tensors.size(); ++i) {
    const std::optional<ops::Bytes>& data = subgraph.tensors[i].data;
    if (data && data->data() == context.tensors[i].data) return true;
  }
  return false;
}

std::vector<ops::Subgraph> ReadFileOf(const abi::Context& context) {
  const auto tensors = absl::MakeSpan(context.tensors, context.tensor_count);
  const auto constant = absl::c_find_if(tensors, [](const abi::Tensor& tensor) {
    return tensor.allocation_kind == abi::kReadOnlyMapping &&
           tensor.allocation != nullptr;
  });
  if (constant == tensors.end()) return {};
  const auto* memory =
      static_cast<const abi::ModelMemory*>(constant->allocation);
  absl::StatusOr<ops::ModelFile> file = ops::ReadModelFile(
      {static_cast<const uint8_t*>(memory->methods->start(memory)),
       memory->methods->size(memory)});
  const auto is_source = [&](const ops::Subgraph& subgraph) {
    return IsSourceOf(subgraph, context);
  };
  if (!file.ok() || absl::c_none_of(file->subgraphs, is_source)) return {};
  absl::c_for_each(file->subgraphs, LeaveControlToHost);
  return std::move(file->subgraphs);
}

}  // namespace

void LeaveControlToHost(ops::Subgraph& subgraph) {
  constexpr int kIf = 118;
  constexpr int kWhile = 119;
  constexpr int kCallOnce = 129;
  constexpr int kVarHandle = 142;
  constexpr int kAssignVariable = 144;
  for (ops::Node& node : subgraph.nodes) {
    if (node.code == kIf || node.code == kWhile || node.code == kCallOnce) {
      node.options = absl::UnimplementedError("it is control flow");
    } else if (node.code >= kVarHandle && node.code <= kAssignVariable) {
      node.options =
          absl::UnimplementedError("it works on a resource that the host owns");
    }
  }
}

std::vector<ops::Subgraph> ReadHostModel(abi::Context& context,
                                         const ops::Subgraph& subgraph) {
  std::set<int> callees;
  for (const ops::Node& node : subgraph.nodes) {
    if (const auto callee = ops::CalleeOf(node)) callees.insert(*callee);
  }
  if (callees.empty()) return {};
  std::vector<ops::Subgraph> model = ReadFileOf(context);
  // A subgraph with no constant may call one that has.
  for (const int callee : callees) {
    if (!model.empty()) break;
    if (const abi::Context* other = ContextOf(context, callee)) {
      model = ReadFileOf(*other);
    }
  }
  return model;
}

std::vector<const abi::Context*> CalledContexts(
    abi::Context& context, const HostGraph& host,
    absl::Span<const int> node_ids) {
  if (host.callable.empty()) return {};
  const std::set<int> wanted(node_ids.begin(), node_ids.end());
  std::vector<const ops::Node*> pending;
  for (size_t i = 0; i < host.node_ids.size(); ++i) {
    if (wanted.count(host.node_ids[i]) > 0) {
      pending.push_back(&host.subgraph.nodes[i]);
    }
  }
  std::set<size_t> seen;
  std::vector<const abi::Context*> contexts;
  while (!pending.empty()) {
    const int callee = ops::CalleeOf(*pending.back()).value_or(-1);
    pending.pop_back();
    if (callee < 0 || static_cast<size_t>(callee) >= host.callable.size() ||
        !seen.insert(callee).second) {
      continue;
    }
    contexts.push_back(ContextOf(context, callee));
    for (const ops::Node& node : host.callable[callee].nodes) {
      pending.push_back(&node);
    }
  }
  return contexts;
}

}  // namespace glinfer
