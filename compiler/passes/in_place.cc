#include "compiler/passes/in_place.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/builder.h"

namespace glinfer::compiler {
namespace {

NodeId BeforeReshapes(const Graph& graph, NodeId id) {
  while (IsReshape(graph, graph[id]) && graph.updates.count(id) == 0)
    id = graph[id].operands[0];
  return id;
}

// For each node, a number that is equal for nodes that compute the same.
std::vector<uint64_t> ValueNumbers(const Graph& graph) {
  std::vector<uint64_t> numbers(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    numbers[id] = MixHash(HashOf(node),
                          node.op == Op::kInput
                              ? id
                              : reinterpret_cast<uintptr_t>(node.data.get()));
    for (const NodeId x : node.operands)
      numbers[id] = MixHash(numbers[id], numbers[x]);
  }
  return numbers;
}

struct Candidate {
  Carried ends;
  NodeId old;      // The input.
  NodeId updated;  // The update's result.
  Graph::Update update;
};

// What the nodes depend on, once each candidate's result is an input.
class Dependencies {
 public:
  enum Trait : uint8_t {
    kOld = 1,      // The old value of a candidate.
    kUpdated = 2,  // The updated value of one.
    kFloat = 4,    // A float that is not known beforehand.
  };

  Dependencies(const Graph& graph, const std::vector<Candidate>& candidates)
      : traits_(graph.size()), is_live_(graph.size()) {
    for (const NodeId id : graph.outputs) is_live_[id] = true;
    for (const Graph::Check& check : graph.checks)
      is_live_[check.failed] = true;
    for (const Candidate& candidate : candidates) {
      traits_[candidate.old] = kOld;
      traits_[candidate.updated] = kUpdated;
      is_live_[candidate.update.values] = true;
      is_live_[candidate.update.positions] = true;
    }
    for (NodeId id = graph.size(); id-- > 0;) {
      if (!is_live_[id] || traits_[id] != 0) continue;
      for (const NodeId x : graph[id].operands) is_live_[x] = true;
    }
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      if (traits_[id] == 0) {
        for (const NodeId x : node.operands) traits_[id] |= traits_[x];
      }
      if (IsFloat(node.type) && !node.is_static) traits_[id] |= kFloat;
      mixes_ |= is_live_[id] && Has(id, kOld) && Has(id, kUpdated);
    }
    for (const Candidate& candidate : candidates) {
      mixes_ |= Has(candidate.update, kOld) && Has(candidate.update, kUpdated);
    }
  }

  bool IsLive(NodeId id) const { return is_live_[id]; }
  bool Has(NodeId id, int traits) const { return (traits_[id] & traits) != 0; }
  bool Has(const Graph::Update& update, int traits) const {
    return Has(update.values, traits) || Has(update.positions, traits);
  }
  // Whether some node needs both an old value and an updated one. If none
  // does, every read of an old value can come before every write.
  bool mixes() const { return mixes_; }

 private:
  std::vector<uint8_t> traits_;
  std::vector<bool> is_live_;
  bool mixes_ = false;
};

// Shaders cannot store an element narrower than 32 bits on its own.
std::vector<Candidate> FindCandidates(const Graph& graph,
                                      const std::vector<Carried>& carried) {
  std::vector<Candidate> candidates;
  for (const Carried& ends : carried) {
    const NodeId old = graph.inputs[ends.input];
    const NodeId updated = BeforeReshapes(graph, graph.outputs[ends.output]);
    const auto found = graph.updates.find(updated);
    if (found == graph.updates.end() || DeviceBits(graph[old].type) != 32 ||
        BeforeReshapes(graph, found->second.base) != old ||
        Elements(graph[found->second.values].shape) == 0) {
      continue;
    }
    candidates.push_back({ends, old, updated, found->second});
  }
  // An old value that is read elsewhere too must be read before it is written.
  // That takes a stage of its own, which an input does not have.
  std::set<NodeId> written_as_they_are;
  for (const Candidate& candidate : candidates) {
    written_as_they_are.insert(
        {candidate.update.values, candidate.update.positions});
  }
  for (;;) {
    const Dependencies needs(graph, candidates);
    const auto end = std::remove_if(
        candidates.begin(), candidates.end(), [&](const Candidate& candidate) {
          return written_as_they_are.count(candidate.old) > 0 ||
                 (needs.mixes() && needs.IsLive(candidate.old));
        });
    if (end == candidates.end()) return candidates;
    candidates.erase(end, candidates.end());
  }
}

}  // namespace

void CheckUpdatesStayInside(Graph& graph, const std::vector<Carried>& carried) {
  if (graph.updates.empty() || carried.empty()) return;
  std::set<NodeId> states;
  for (const Carried& ends : carried) states.insert(graph.inputs[ends.input]);
  const std::vector<uint64_t> numbers = ValueNumbers(graph);
  // The layers of a model all test the same position, and once is enough.
  std::map<uint64_t, NodeId> tests;
  NodeId example = -1;
  for (const auto& [result, update] : graph.updates) {
    if (states.count(BeforeReshapes(graph, update.base)) == 0) continue;
    states.insert(result);
    if (update.outside < 0) continue;
    tests.emplace(numbers[update.outside], update.outside);
    if (example < 0) example = update.base;
  }
  if (tests.empty()) return;
  std::set<NodeId> in_order;
  for (const auto& [number, id] : tests) in_order.insert(id);
  const std::string shape = ToString(graph[example].shape);
  Builder g(std::move(graph));
  Value outside;
  for (const NodeId id : in_order)
    outside = outside ? Or(outside, g.At(id)) : g.At(id);
  graph = *std::move(g).Build();
  graph.checks.push_back(
      {outside.id(),
       absl::StrCat("a position is past the end of the cache, or below zero: "
                    "an update does not fit inside the state ",
                    shape)});
}

InPlacePlan UpdateInPlace(Graph& graph, CompileOptions& options,
                          const std::vector<Carried>& carried) {
  InPlacePlan plan = {std::vector<InPlacePlan::Kind>(graph.outputs.size()),
                      std::vector<bool>(graph.checks.size())};
  if (carried.empty()) return plan;
  const std::vector<Candidate> candidates = FindCandidates(graph, carried);
  const Dependencies needs(graph, candidates);
  std::map<int, NodeId> outputs;
  Builder g(std::move(graph));

  // The checks that need only integers from the inputs can come first.
  Value failed;
  for (size_t i = 0; i < plan.prevents_updates.size(); ++i) {
    const NodeId check = g.graph().checks[i].failed;
    if (needs.Has(check, ~0)) continue;
    plan.prevents_updates[i] = true;
    failed = failed ? Or(failed, g.At(check)) : g.At(check);
  }
  for (const auto& [input, output] : carried) {
    const Graph& now = g.graph();
    if (BeforeReshapes(now, now.outputs[output]) != now.inputs[input]) continue;
    plan.outputs[output] = InPlacePlan::kUnchanged;
    outputs[output] = g.Fill(now[now.inputs[input]].type, {0}, 0).id();
  }
  int rank = 0;
  for (const Candidate& candidate : candidates)
    rank = std::max(rank, g.At(candidate.update.values).rank());
  for (const auto& [ends, old, updated, update] : candidates) {
    // In the shape in which its values are computed, it can join their kernel.
    Value values = g.At(BeforeReshapes(g.graph(), update.values));
    if (g.graph()[values.id()].operands.empty() ||
        needs.Has(update.values, Dependencies::kOld))
      values = g.At(update.values);
    // Writes of one rank can also share a kernel with each other.
    if (values.id() != update.values && candidates.size() > 1) {
      Shape shape = values.shape();
      shape.insert(shape.begin(), std::max(rank - values.rank(), 0), 1);
      values = g.Reshape(values, shape);
    }
    Value positions = g.Reshape(g.At(update.positions), values.shape());
    if (failed) positions = Select(failed, -1, positions);
    plan.outputs[ends.output] = InPlacePlan::kUpdated;
    plan.is_repeatable &=
        !needs.IsLive(old) && !needs.Has(update.positions, ~0);
    const bool reads_old = needs.Has(update, Dependencies::kOld);
    outputs[ends.output] = g.Write(values, positions, reads_old).id();
  }

  graph = *std::move(g).Build();
  for (const auto& [output, id] : outputs) graph.outputs[output] = id;
  for (const Candidate& candidate : candidates) {
    options.in_place.push_back({candidate.ends.input, candidate.ends.output,
                                static_cast<int>(graph.inputs.size())});
    graph.nodes[candidate.updated] = InputLike(graph[candidate.updated]);
    graph.inputs.push_back(candidate.updated);
  }
  return plan;
}

}  // namespace glinfer::compiler
