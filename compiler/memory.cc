#include "compiler/memory.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace glinfer::compiler {
namespace {

struct Life {
  int tensor = -1;
  int first = INT32_MAX;
  int last = -1;
  int64_t bytes = 0;
};

// Largest first, each at the lowest offset that is free for all its life.
void PlaceBuffers(std::vector<Life> lives, int waves, MemoryPlan& plan) {
  std::stable_sort(
      lives.begin(), lives.end(),
      [](const Life& a, const Life& b) { return a.bytes > b.bytes; });
  // For each wave, the stretches that are taken: from each start to its end.
  std::vector<std::map<int64_t, int64_t>> taken(waves);
  for (const Life& life : lives) {
    int64_t offset = 0;
    for (int wave = life.first; wave <= life.last; ++wave) {
      const auto after = taken[wave].lower_bound(offset + life.bytes);
      if (after == taken[wave].begin() || std::prev(after)->second <= offset)
        continue;
      offset = std::prev(after)->second;
      wave = life.first - 1;
    }
    for (int wave = life.first; wave <= life.last; ++wave) {
      const auto own = taken[wave].emplace(offset, offset + life.bytes).first;
      if (own == taken[wave].begin() || std::prev(own)->second != offset)
        continue;
      std::prev(own)->second = own->second;
      taken[wave].erase(own);
    }
    plan.place[life.tensor] = offset;
    plan.arena_bytes = std::max(plan.arena_bytes, offset + life.bytes);
  }
}

// A texture passes on to a later tensor of the same size and format.
void PlaceTextures(const Staged& program, std::vector<Life> lives,
                   MemoryPlan& plan) {
  std::stable_sort(
      lives.begin(), lives.end(),
      [](const Life& a, const Life& b) { return a.first < b.first; });
  std::map<std::tuple<int, int, DType>, std::multimap<int, int64_t>> busy_until;
  for (const Life& life : lives) {
    const Tensor& tensor = program.tensors[life.tensor];
    auto& alike =
        busy_until[{tensor.storage.width, tensor.height(), tensor.element}];
    if (!alike.empty() && alike.begin()->first < life.first) {
      plan.place[life.tensor] = alike.extract(alike.begin()).mapped();
    } else {
      plan.place[life.tensor] = static_cast<int64_t>(plan.textures.size());
      plan.textures.push_back(life.tensor);
      plan.texture_bytes += life.bytes;
    }
    alike.emplace(life.last, plan.place[life.tensor]);
  }
}

}  // namespace

MemoryPlan PlanMemory(const Staged& program,
                      const std::vector<Kernel>& kernels) {
  MemoryPlan plan;
  plan.place.assign(program.tensors.size(), -1);
  std::vector<int> ready(program.tensors.size());
  std::vector<Life> lives(program.tensors.size());
  int waves = 0;
  for (const Kernel& kernel : kernels) {
    int wave = 0;
    for (const Kernel::Binding& binding : kernel.bindings) {
      if (!binding.writes) wave = std::max(wave, ready[binding.tensors[0]]);
    }
    for (const Kernel::Binding& binding : kernel.bindings) {
      const int index = binding.tensors[0];
      if (binding.writes) ready[index] = std::max(ready[index], wave + 1);
      lives[index] = {
          index, std::min(lives[index].first, wave),
          std::max(lives[index].last, wave),
          RoundUp<int64_t>(program.tensors[index].bytes(),
                           std::max(128, program.device.buffer_alignment))};
    }
    plan.wave.push_back(wave);
    waves = std::max(waves, wave + 1);
  }

  std::vector<Life> buffers;
  std::vector<Life> textures;
  std::vector<int64_t> growth(waves + 1);
  for (const Life& life : lives) {
    if (life.tensor < 0 ||
        program.tensors[life.tensor].role != Tensor::kActivation)
      continue;
    (program.tensors[life.tensor].storage.memory == Memory::kBuffer ? buffers
                                                                    : textures)
        .push_back(life);
    growth[life.first] += life.bytes;
    growth[life.last + 1] -= life.bytes;
  }
  int64_t live = 0;
  for (const int64_t bytes : growth)
    plan.live_bytes = std::max(plan.live_bytes, live += bytes);
  PlaceBuffers(std::move(buffers), waves, plan);
  PlaceTextures(program, std::move(textures), plan);
  return plan;
}

}  // namespace glinfer::compiler
