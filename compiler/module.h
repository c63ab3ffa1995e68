// The compiler's result: all that a device needs to run a graph, as plain data.

#ifndef GLINFER_COMPILER_MODULE_H_
#define GLINFER_COMPILER_MODULE_H_

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/graph.h"
#include "common/kernel.h"
#include "common/kernel_info.h"
#include "compiler/schedule/memory.h"
#include "compiler/schedule/search.h"

namespace glinfer::compiler {

struct CompiledKernel {
  int shader = 0;  // In Module::shaders.
  std::array<int, 3> groups = {1, 1, 1};
  std::vector<Slot> slots;
  // Whether it must wait for the kernels before it.
  bool starts_wave = false;
  KernelInfo info;  // Its `glsl` is left empty.
};

struct Module {
  // The first tensors are the ends: the inputs, the outputs, and a bool for
  // each of the graph's checks.
  std::vector<Tensor> tensors;
  int inputs = 0;
  std::vector<int64_t> end_bytes;  // For each end, its size on the host.

  // For each constant tensor that a kernel reads, the node to pack into it.
  std::map<int, Node> weights;
  int64_t weight_bytes = 0;

  std::vector<CompiledKernel> kernels;  // In the order in which they run.
  std::vector<std::string> shaders;     // Kernels that are alike share one.
  MemoryPlan memory;
  // Whether a shader may increment atomic counter 0, to say that a value was
  // out of the range of a fast form.
  bool is_guarded = false;

  // The choices that were made. Given again, they make the same module.
  Memory activations = Memory::kBuffer;
  Plan plan;
  bool has_given_plan = false;  // And not one that the cost model chose.
};

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_MODULE_H_
