// Orders kernels into waves with a barrier between them, and lets activations
// whose lifetimes do not meet share memory.

#ifndef GLINFER_COMPILER_MEMORY_H_
#define GLINFER_COMPILER_MEMORY_H_

#include <cstdint>
#include <vector>

#include "compiler/stages.h"

namespace glinfer::compiler {

struct MemoryPlan {
  // For each kernel. Those of one wave are independent, and may overlap.
  std::vector<int> wave;
  // For each tensor that some kernel stores: its offset in the arena, or else
  // its index in `textures`. The rest have -1.
  std::vector<int64_t> place;
  std::vector<int>
      textures;  // A tensor that tells the size and format of each.
  int64_t arena_bytes = 0;
  int64_t texture_bytes = 0;
  int64_t live_bytes = 0;  // The most that are alive in one wave.
};

MemoryPlan PlanMemory(const Staged& program,
                      const std::vector<Kernel>& kernels);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_MEMORY_H_
