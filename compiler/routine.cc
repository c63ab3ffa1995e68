#include "compiler/routine.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "common/extract.h"

namespace glinfer::compiler {
namespace {

// The outputs, and then the checks.
std::vector<NodeId> ResultsOf(const Graph& graph) {
  std::vector<NodeId> results = graph.outputs;
  for (const Graph::Check& check : graph.checks)
    results.push_back(check.failed);
  return results;
}

// The graph's loops without the variables that nothing needs, and without the
// loops that are then empty.
std::vector<Graph::Loop> LiveLoops(const Graph& graph) {
  std::map<NodeId, std::vector<NodeId>> needs;
  for (const Graph::Loop& loop : graph.loops) {
    for (const auto& [initial, now, next, result] : loop.variables) {
      needs[now] = {initial, next, result};
      needs[result] = {now};
      if (!loop.turns) needs[result].push_back(loop.variables[0].now);
    }
  }
  for (const auto& [result, update] : graph.updates)
    needs[result] = {update.base, update.values, update.positions};
  std::vector<bool> is_live(graph.size());
  for (std::vector<NodeId> pending = ResultsOf(graph); !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (is_live[id]) continue;
    is_live[id] = true;
    const std::vector<NodeId>& operands = graph[id].operands;
    pending.insert(pending.end(), operands.begin(), operands.end());
    if (const auto found = needs.find(id); found != needs.end())
      pending.insert(pending.end(), found->second.begin(), found->second.end());
  }
  std::vector<Graph::Loop> loops;
  for (const Graph::Loop& loop : graph.loops) {
    Graph::Loop live = {{}, loop.turns, loop.first_node};
    for (const Graph::LoopVariable& variable : loop.variables) {
      if (is_live[variable.now]) live.variables.push_back(variable);
    }
    if (!live.variables.empty()) loops.push_back(std::move(live));
  }
  return loops;
}

// Cuts the graph where each loop begins and ends. A node belongs to the first
// block that can compute it, so work that a loop does not change is done once.
class Cutter {
 public:
  Cutter(const Graph& graph, const CompileOptions& options,
         std::vector<Graph::Loop> loops)
      : graph_(graph),
        options_(options),
        loops_(std::move(loops)),
        ends_(static_cast<int>(graph.inputs.size() + ResultsOf(graph).size())),
        block_of_(graph.size()),
        exports_(2 * loops_.size() + 1) {
    routine_.blocks.resize(exports_.size());
    routine_.loops.resize(loops_.size());
  }

  Routine Run() && {
    NumberBlocks();
    for (size_t i = 0; i < graph_.inputs.size(); ++i)
      cell_of_[graph_.inputs[i]] = static_cast<int>(i);
    int cell = static_cast<int>(graph_.inputs.size());
    for (const NodeId id : ResultsOf(graph_))
      exports_.back().push_back({id, cell++});
    for (size_t i = 0; i < loops_.size(); ++i) AddVariables(i);
    // A block learns what to export from the blocks after it.
    for (int i = static_cast<int>(exports_.size()); i-- > 0;) MakeBlock(i);
    return std::move(routine_);
  }

 private:
  struct Export {
    NodeId node;
    int cell;
    int replaces = -1;  // The cell of a loop's variable.
  };

  // Nodes are numbered as the builder made them, so loops nest like brackets.
  void NumberBlocks() {
    std::map<NodeId, int> brackets;
    for (int i = 0; i < static_cast<int>(loops_.size()); ++i) {
      brackets[loops_[i].first_node] = i;
      brackets[loops_[i].variables[0].result] = i;
    }
    int block = 0;
    for (const auto& [id, index] : brackets) {
      const bool begins = id == loops_[index].first_node;
      routine_.blocks[block].loop = index;
      BlockLoop& loop = routine_.loops[index];
      (begins ? loop.first : loop.last) = begins ? block + 1 : block;
      ++block;
      for (const Graph::LoopVariable& variable : loops_[index].variables)
        block_of_[begins ? variable.now : variable.result] = block;
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      for (const NodeId x : graph_[id].operands)
        block_of_[id] = std::max(block_of_[id], block_of_[x]);
    }
  }

  int AddCell(NodeId id) {
    const Node& node = graph_[id];
    routine_.buffer_bytes.push_back(Elements(node.shape) *
                                    HostBytes(node.type));
    return ends_ + static_cast<int>(routine_.buffer_bytes.size()) - 1;
  }

  void AddVariables(size_t index) {
    BlockLoop& loop = routine_.loops[index];
    for (const auto& [initial, now, next, result] : loops_[index].variables) {
      const int cell = cell_of_[now] = cell_of_[result] = AddCell(now);
      exports_[loop.first - 1].push_back({initial, cell});
      exports_[loop.last].push_back({next, -1, cell});
    }
    loop.turns = loops_[index].turns;
    loop.flag = cell_of_[loops_[index].variables[0].now];
    for (int i = loop.first; i <= loop.last; ++i)
      routine_.blocks[i].runs *= static_cast<double>(loop.turns.value_or(1));
  }

  // Whether a later block should read the value, and not compute it again. An
  // update stays with its reader, where it may happen in place.
  bool IsWorthACell(NodeId id) const {
    const Node& node = graph_[id];
    return !node.is_static && !node.operands.empty() && node.op != Op::kView &&
           node.type != DType::kInt4 && graph_.updates.count(id) == 0 &&
           Elements(node.shape) <= node.support;
  }

  int CellOf(NodeId id) {
    if (cell_of_.count(id) == 0) {
      cell_of_[id] = AddCell(id);
      exports_[block_of_[id]].push_back({id, cell_of_[id]});
    }
    return cell_of_[id];
  }

  void MakeBlock(int index) {
    Block& block = routine_.blocks[index];
    const bool is_last = block.loop < 0;
    std::vector<NodeId> outputs;
    for (const Export& one : exports_[index]) outputs.push_back(one.node);
    Extracted part = Extract(
        graph_, is_last ? graph_.inputs : std::vector<NodeId>(), outputs,
        [&](NodeId id) { return block_of_[id] < index && IsWorthACell(id); });
    block.graph = std::move(part.graph);
    block.graph.labels = graph_.labels;
    block.options = options_;
    block.options.inputs.clear();
    for (const NodeId id : part.sources) {
      const size_t cell = block.cells.emplace_back(CellOf(id));
      block.options.inputs.push_back(
          cell < options_.inputs.size() ? options_.inputs[cell] : Storage());
    }
    if (is_last) return FinishLast(block);
    block.options.outputs.clear();
    FinishInner(block, exports_[index]);
  }

  void FinishLast(Block& block) const {
    for (const Export& one : exports_.back()) block.cells.push_back(one.cell);
    std::vector<NodeId>& results = block.graph.outputs;
    size_t next = graph_.outputs.size();
    for (const Graph::Check& check : graph_.checks)
      block.graph.checks.push_back({results[next++], check.message});
    results.resize(graph_.outputs.size());
  }

  // A variable that cannot be updated in place takes turns with a second cell.
  void FinishInner(Block& block, const std::vector<Export>& exports) {
    std::vector<Carried> carried;
    for (int i = 0; i < static_cast<int>(exports.size()); ++i) {
      const auto input = std::find(block.cells.begin(), block.cells.end(),
                                   exports[i].replaces);
      if (input == block.cells.end()) continue;
      carried.push_back({static_cast<int>(input - block.cells.begin()), i});
    }
    const InPlacePlan plan = UpdateInPlace(block.graph, block.options, carried);
    for (const InPlace& update : block.options.in_place)
      block.cells.push_back(block.cells[update.input]);
    for (size_t i = 0; i < exports.size(); ++i) {
      const auto& [node, cell, replaces] = exports[i];
      if (replaces < 0 || plan.outputs[i] != InPlacePlan::kCopied) {
        block.cells.push_back(replaces < 0 ? cell : replaces);
      } else {
        block.cells.push_back(AddCell(node));
        routine_.loops[block.loop].swaps.emplace_back(replaces,
                                                      block.cells.back());
      }
    }
  }

  const Graph& graph_;
  const CompileOptions& options_;
  const std::vector<Graph::Loop> loops_;
  const int ends_;
  std::vector<int> block_of_;  // For each node.
  std::map<NodeId, int> cell_of_;
  std::vector<std::vector<Export>> exports_;  // For each block.
  Routine routine_;
};

}  // namespace

Routine MakeRoutine(Graph graph, const CompileOptions& options,
                    const std::vector<Carried>& carried) {
  CheckUpdatesStayInside(graph, carried);
  Routine routine;
  if (graph.loops.empty()) {
    std::vector<int> cells(graph.inputs.size() + ResultsOf(graph).size());
    std::iota(cells.begin(), cells.end(), 0);
    routine.blocks.push_back({std::move(graph), options, std::move(cells)});
  } else {
    routine = Cutter(graph, options, LiveLoops(graph)).Run();
  }

  Block& last = routine.blocks.back();
  auto next_input = static_cast<ptrdiff_t>(last.graph.inputs.size());
  routine.state = UpdateInPlace(last.graph, last.options, carried);
  for (const InPlace& update : last.options.in_place)
    last.cells.insert(last.cells.begin() + next_input++, update.input);
  // An earlier block may read the state, or decide where it is written.
  if (!routine.loops.empty()) routine.state.is_repeatable = false;
  return routine;
}

}  // namespace glinfer::compiler
