#include "compiler/describe.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "compiler/passes/precision.h"

namespace glinfer::compiler {
namespace {

bool Contracts(const Graph& graph, const Stage& stage) {
  return stage.reduce >= 0 && IsContraction(graph, graph[stage.reduce]);
}

// Such as "map" or "dot(3x3)".
std::string NameOf(const StagedGraph& staged, const Step& step) {
  const Graph& graph = staged.graph;
  const Stage& stage = staged.stages[step.stage];
  if (TakesRows(graph, step))
    return graph[step.node].op == Op::kSort ? "sort" : "fourier";
  if (stage.reduce < 0) return "map";
  return absl::StrCat(
      Contracts(graph, stage) ? "dot" : Info(graph[stage.reduce].function).name,
      "(", absl::StrJoin(staged.reads[step.stage].reduced, "x"), ")");
}

// The bytes of its tensors that a kernel touches, each once. A gather touches
// no more of a table than it has results.
int64_t BytesMoved(const StagedGraph& staged, const Kernel& kernel) {
  std::map<int, double> touched;  // Elements, by tensor.
  for (const Step& step : kernel.steps) {
    if (step.stage < 0) continue;
    const StageReads& reads = staged.reads[step.stage];
    Shape loops = staged.graph[step.node].shape;
    touched[staged.stages[step.stage].tensor] +=
        static_cast<double>(Elements(loops));
    loops.insert(loops.end(), reads.reduced.begin(), reads.reduced.end());
    for (const Read& read : reads.reads) {
      double count = read.repeats;
      ForEachLoop(read.loops, [&](int loop) { count *= loops[loop]; });
      touched[read.tensor] += count;
    }
  }
  double bytes = 0;
  for (const Slot& slot : kernel.slots) {
    for (const int index : slot.tensors) {
      const Tensor& tensor = staged.tensors[index];
      bytes += std::min(static_cast<double>(tensor.bytes()),
                        touched[index] * DeviceBits(tensor.element) / 8);
    }
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace

KernelInfo Describe(const StagedGraph& staged, const Kernel& kernel,
                    const Schedule& schedule) {
  const Graph& graph = staged.graph;
  KernelInfo info;
  std::vector<std::string> steps;
  std::set<int> labels;
  for (const Step& step : kernel.steps) {
    if (step.stage < 0) continue;
    const Stage& stage = staged.stages[step.stage];
    const StageReads& reads = staged.reads[step.stage];
    steps.push_back(NameOf(staged, step));
    info.flops += Elements(graph[stage.root].shape) * Elements(reads.reduced) *
                  (Contracts(graph, stage) ? 2 : 1);
    labels.insert(reads.labels.begin(), reads.labels.end());
  }
  info.name =
      absl::StrCat(absl::StrJoin(steps, "+"), " ",
                   glinfer::ToString(graph[kernel.steps.back().node].shape));
  for (const int label : labels) info.labels.push_back(graph.labels[label]);
  info.schedule =
      absl::StrCat(Elements(kernel.tiles), " groups, ", ToString(schedule));
  info.bytes = BytesMoved(staged, kernel);
  return info;
}

}  // namespace glinfer::compiler
