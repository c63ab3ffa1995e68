#include "common/extract.h"

#include <map>
#include <set>
#include <utility>

namespace glinfer {

Extracted Extract(const Graph& graph, const std::vector<NodeId>& inputs,
                  const std::vector<NodeId>& outputs,
                  absl::FunctionRef<bool(NodeId)> is_source) {
  Extracted result = {{}, inputs};
  std::set<NodeId> sources(inputs.begin(), inputs.end());
  std::map<NodeId, NodeId> copies;
  for (const NodeId id : inputs) copies[id] = -1;
  for (std::vector<NodeId> pending = outputs; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!copies.emplace(id, -1).second) continue;
    if (graph[id].op == Op::kInput || is_source(id)) {
      sources.insert(id);
      result.sources.push_back(id);
      continue;
    }
    const std::vector<NodeId>& operands = graph[id].operands;
    pending.insert(pending.end(), operands.begin(), operands.end());
    if (const auto found = graph.updates.find(id);
        found != graph.updates.end()) {
      const Graph::Update& update = found->second;
      pending.insert(pending.end(),
                     {update.base, update.values, update.positions});
    }
  }

  Graph& part = result.graph;
  for (auto& [id, copy] : copies) {
    Node node = graph[id];
    if (sources.count(id) > 0) node = InputLike(node);
    for (NodeId& x : node.operands) x = copies.at(x);
    copy = part.Add(std::move(node));
  }
  for (const auto& [id, copy] : copies) {
    const auto found = graph.updates.find(id);
    if (found == graph.updates.end() || sources.count(id) > 0) continue;
    const Graph::Update& update = found->second;
    part.updates[copy] = {copies.at(update.base), copies.at(update.values),
                          copies.at(update.positions)};
  }
  for (const NodeId id : result.sources) part.inputs.push_back(copies.at(id));
  for (const NodeId id : outputs) part.outputs.push_back(copies.at(id));
  return result;
}

Extracted Extract(const Graph& graph, const std::vector<NodeId>& outputs) {
  return Extract(graph, {}, outputs, [](NodeId) { return false; });
}

}  // namespace glinfer
