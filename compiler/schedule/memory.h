// Orders kernels into waves with a barrier between them, and lets activations
// whose lifetimes do not meet share memory.

#ifndef GLINFER_COMPILER_SCHEDULE_MEMORY_H_
#define GLINFER_COMPILER_SCHEDULE_MEMORY_H_

#include <cstdint>
#include <vector>

#include "compiler/passes/stages.h"

namespace glinfer::compiler {

struct MemoryPlan {
  struct Texture {
    DType element;
    int width;
    int height;

    int64_t bytes() const {
      return int64_t{4} * width * height * HostBytes(element);
    }
  };

  // For each kernel. Those of one wave are independent, and may overlap.
  std::vector<int> wave;
  // For each tensor that some kernel stores: its offset in the arena, or else
  // its index in `textures`. The rest have -1.
  std::vector<int64_t> place;
  std::vector<Texture> textures;
  int64_t arena_bytes = 0;
  int64_t texture_bytes = 0;
  int64_t live_bytes = 0;  // The most that are alive in one wave.
};

MemoryPlan PlanMemory(const StagedGraph& staged,
                      const std::vector<Kernel>& kernels);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_SCHEDULE_MEMORY_H_
