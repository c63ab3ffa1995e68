#include "compiler/compile.h"

#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "common/parallel.h"
#include "common/status_macros.h"
#include "compiler/describe.h"
#include "compiler/lower/kernel.h"

namespace glinfer::compiler {
namespace {

absl::StatusOr<std::vector<std::string>> WriteShaders(
    const StagedGraph& staged, const std::vector<Kernel>& kernels) {
  std::vector<absl::StatusOr<std::string>> written(kernels.size());
  ParallelFor(kernels.size(), kernels.size() > 4,
              [&](size_t i) { written[i] = WriteShader(staged, kernels[i]); });
  std::vector<std::string> shaders(kernels.size());
  for (size_t i = 0; i < kernels.size(); ++i) {
    ASSIGN_OR_RETURN(shaders[i], std::move(written[i]));
  }
  return shaders;
}

// The indices of the kernels, wave by wave.
std::vector<int> RunOrder(const MemoryPlan& memory) {
  std::vector<int> order(memory.wave.size());
  std::iota(order.begin(), order.end(), 0);
  absl::c_stable_sort(
      order, [&](int a, int b) { return memory.wave[a] < memory.wave[b]; });
  return order;
}

void AddTensors(const StagedGraph& staged, const std::vector<Kernel>& kernels,
                Module& module) {
  const Graph& graph = staged.graph;
  module.tensors = staged.tensors;
  module.inputs = static_cast<int>(graph.inputs.size());
  for (size_t i = 0; i < graph.inputs.size() + graph.outputs.size(); ++i) {
    const Tensor& end = staged.tensors[i];
    const Tensor& whole =
        end.memory_of < 0 ? end : staged.tensors[end.memory_of];
    module.end_bytes.push_back(Elements(graph[whole.node].shape) *
                               HostBytes(end.element));
  }
  module.weight_bytes = staged.constant_bytes;
  for (const Kernel& kernel : kernels) {
    for (const Slot& slot : kernel.slots) {
      for (const int index : slot.tensors) {
        const Tensor& tensor = staged.tensors[index];
        if (tensor.role != Tensor::kConstant) continue;
        module.weights.emplace(index, graph[tensor.node]);
      }
    }
  }
}

// `kernels` has a kernel for each schedule of `plan`.
absl::StatusOr<Module> MakeModule(const StagedGraph& staged, const Plan& plan,
                                  const std::vector<Kernel>& kernels) {
  ASSIGN_OR_RETURN(const std::vector<std::string> shaders,
                   WriteShaders(staged, kernels));
  Module module;
  module.activations = staged.activations;
  module.plan = plan;
  module.is_guarded = staged.is_guarded;
  module.memory = PlanMemory(staged, kernels);
  AddTensors(staged, kernels, module);

  absl::flat_hash_map<absl::string_view, int> known_shaders;
  int last_wave = -1;
  for (const int i : RunOrder(module.memory)) {
    const auto [shader, is_new] = known_shaders.emplace(
        shaders[i], static_cast<int>(module.shaders.size()));
    if (is_new) module.shaders.push_back(shaders[i]);
    const ir::Grid grid(Elements(kernels[i].tiles), staged.device.max_groups);
    const int wave = module.memory.wave[i];
    module.kernels.push_back({shader->second,
                              {grid.x, grid.y, 1},
                              kernels[i].slots,
                              wave != last_wave,
                              Describe(staged, kernels[i], plan[i])});
    last_wave = wave;
  }
  return module;
}

}  // namespace

absl::StatusOr<Module> Compile(const Graph& graph, const DeviceInfo& device,
                               const CompileOptions& options,
                               const Plan& stored) {
  // The passes rewrite the graph, cut it into stages and lay out its tensors.
  ASSIGN_OR_RETURN(const StagedGraph staged,
                   MakeStages(graph, device, options));

  // A plan groups the stages into kernels, and gives each a schedule.
  Plan plan = stored;
  std::optional<std::vector<Kernel>> kernels = MakeKernels(staged, plan);
  const bool has_given_plan = kernels.has_value();
  if (!has_given_plan) {
    ASSIGN_OR_RETURN(plan, GuessPlan(staged));
    kernels = MakeKernels(staged, plan);
  }
  if (!kernels) return absl::InternalError("the chosen plan is not legal");

  // Each kernel gets a shader, memory and a place in the order.
  ASSIGN_OR_RETURN(Module module, MakeModule(staged, plan, *kernels));
  module.has_given_plan = has_given_plan;
  return module;
}

absl::Status CheckCompilable(const Graph& graph, const DeviceInfo& device,
                             const CompileOptions& options) {
  ASSIGN_OR_RETURN(const StagedGraph staged,
                   MakeStages(graph, device, options));
  return CheckSchedulable(staged);
}

absl::StatusOr<Module> CompilePlan(const StagedGraph& staged, const Plan& plan,
                                   int first) {
  std::vector<Kernel> kernels;
  for (const Schedule& schedule : plan) {
    std::optional<Kernel> kernel = MakeKernel(staged, first, schedule);
    if (!kernel) return absl::InvalidArgumentError("a schedule is not legal");
    kernels.push_back(*std::move(kernel));
    first += schedule.stages;
  }
  return MakeModule(staged, plan, kernels);
}

}  // namespace glinfer::compiler
