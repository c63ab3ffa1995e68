#include "runtime/describe.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "compiler/passes/precision.h"
#include "shaders/emit.h"

namespace glinfer {
namespace {

KernelInfo DescribeKernel(const compiler::StagedGraph& program,
                          const Kernel& kernel) {
  const Graph& graph = program.graph;
  KernelInfo info;
  std::vector<std::string> kinds;
  std::set<int> labels;
  for (const Step& step : kernel.steps) {
    if (step.stage < 0) continue;
    const Stage& stage = program.stages[step.stage];
    const compiler::StageReads& reads = program.reads[step.stage];
    const bool contracts = stage.reduce >= 0 &&
                           compiler::IsContraction(graph, graph[stage.reduce]);
    kinds.push_back(
        Sorts(graph, step) ? "sort"
        : stage.reduce < 0
            ? "map"
            : absl::StrCat(
                  contracts ? "dot" : Info(graph[stage.reduce].function).name,
                  "(", absl::StrJoin(reads.reduced, "x"), ")"));
    info.flops += Elements(graph[stage.root].shape) * Elements(reads.reduced) *
                  (contracts ? 2 : 1);
    labels.insert(reads.labels.begin(), reads.labels.end());
  }
  info.name = absl::StrCat(absl::StrJoin(kinds, "+"), " ",
                           ToString(graph[kernel.steps.back().node].shape));
  for (const int label : labels) info.labels.push_back(graph.labels[label]);
  for (const Slot& binding : kernel.slots) {
    for (const int tensor : binding.tensors)
      info.bytes += program.tensors[tensor].bytes();
  }
  info.glsl = shaders::Emit(program, kernel, program.device).value_or("");
  return info;
}

}  // namespace

const char* ToString(Form form) {
  return form == Form::kPlain  ? "plain"
         : form == Form::kFast ? "fast, with a guard on its range"
                               : "plain, since a value was out of range";
}

Summary Summarize(const Pipeline& pipeline, const compiler::Plan& plan) {
  Summary summary;
  for (const int index : pipeline.order()) {
    const Kernel& kernel = pipeline.kernels()[index];
    summary.kernels.push_back(DescribeKernel(*pipeline.program(), kernel));
    summary.kernels.back().schedule = absl::StrCat(
        Elements(kernel.tiles), " groups, ", ToString(plan[index]));
  }
  summary.weight_bytes = pipeline.program()->constant_bytes;
  summary.activation_bytes =
      pipeline.memory().arena_bytes + pipeline.memory().texture_bytes;
  summary.live_bytes = pipeline.memory().live_bytes;
  return summary;
}

}  // namespace glinfer
