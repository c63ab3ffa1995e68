#include "compiler/schedule/memory.h"

#include <algorithm>
#include <map>
#include <utility>

namespace glinfer::compiler {
namespace {

struct Life {
  int tensor = -1;
  int first = INT32_MAX;
  int last = -1;
  int64_t bytes = 0;
};

// Gives each kernel the first wave in which it may run: after those that write
// what it reads, and after those that read what it overwrites in place.
class WaveCounter {
 public:
  WaveCounter(const StagedGraph& staged, const std::vector<int>& owners)
      : tensors_(staged.tensors),
        owners_(owners),
        written_by_(tensors_.size()),
        read_by_(tensors_.size()) {}

  int Add(const Kernel& kernel) {
    int wave = 0;
    for (const Slot& slot : kernel.slots) {
      if (slot.writes && tensors_[slot.tensors[0]].memory_of < 0) continue;
      const std::vector<int>& waits = slot.writes ? read_by_ : written_by_;
      wave = std::max(wave, waits[MemoryOf(slot)]);
    }
    for (const Slot& slot : kernel.slots) {
      int& done = (slot.writes ? written_by_ : read_by_)[MemoryOf(slot)];
      done = std::max(done, wave + 1);
    }
    return wave;
  }

 private:
  int MemoryOf(const Slot& slot) const {
    const int shared = tensors_[slot.tensors[0]].memory_of;
    return shared < 0 ? owners_[slot.tensors[0]] : shared;
  }

  const std::vector<Tensor>& tensors_;
  const std::vector<int>& owners_;
  // For each tensor, the wave before which all writes, or reads, so far are
  // done.
  std::vector<int> written_by_;
  std::vector<int> read_by_;
};

void PutLargestFirst(std::vector<Life>& lives) {
  std::stable_sort(
      lives.begin(), lives.end(),
      [](const Life& a, const Life& b) { return a.bytes > b.bytes; });
}

// Each in turn, at the lowest offset that is free for all its life.
void PlaceInOrder(const std::vector<Life>& lives, int waves, MemoryPlan& plan) {
  plan.arena_bytes = 0;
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

// Largest first is usually perfect. If not, the one that sticks out furthest
// goes first in another attempt.
void PlaceBuffers(std::vector<Life> lives, int waves, MemoryPlan& plan) {
  constexpr int kAttempts = 16;
  PutLargestFirst(lives);
  PlaceInOrder(lives, waves, plan);
  MemoryPlan tried = plan;
  for (int i = 1; i < kAttempts && plan.arena_bytes > plan.live_bytes; ++i) {
    const auto highest =
        std::find_if(lives.begin(), lives.end(), [&](const Life& life) {
          return tried.place[life.tensor] + life.bytes == tried.arena_bytes;
        });
    std::rotate(lives.begin(), highest, highest + 1);
    PlaceInOrder(lives, waves, tried);
    if (tried.arena_bytes < plan.arena_bytes) plan = tried;
  }
}

// A tensor takes the corner of a texture of its format. Largest first, each
// goes to the free one that must grow least, unless one of its own is smaller.
void PlaceTextures(const StagedGraph& staged, std::vector<Life> lives,
                   MemoryPlan& plan) {
  PutLargestFirst(lives);
  // For each texture, the first wave of each life in it, by the last.
  std::vector<std::map<int, int>> busy;
  for (const Life& life : lives) {
    const Tensor& tensor = staged.tensors[life.tensor];
    const MemoryPlan::Texture own = {tensor.element, tensor.storage.width,
                                     tensor.height()};
    const auto grown = [&](const MemoryPlan::Texture& texture) {
      return MemoryPlan::Texture{own.element,
                                 std::max(own.width, texture.width),
                                 std::max(own.height, texture.height)};
    };
    size_t best = busy.size();
    int64_t least = own.bytes();
    for (size_t i = 0; i < busy.size(); ++i) {
      const MemoryPlan::Texture& texture = plan.textures[i];
      const int64_t growth = grown(texture).bytes() - texture.bytes();
      if (texture.element != own.element || growth > least) continue;
      const auto next = busy[i].lower_bound(life.first);
      if (next != busy[i].end() && next->second <= life.last) continue;
      best = i;
      least = growth;
    }
    if (best == busy.size()) {
      plan.textures.push_back(own);
      busy.emplace_back();
    }
    plan.textures[best] = grown(plan.textures[best]);
    plan.texture_bytes += least;
    plan.place[life.tensor] = static_cast<int64_t>(best);
    busy[best][life.last] = life.first;
  }
}

// For each tensor, the outermost one that it lies in. Containers come first.
std::vector<int> Owners(const StagedGraph& staged) {
  std::vector<int> owners;
  for (const int container : staged.container) {
    owners.push_back(container < 0 ? static_cast<int>(owners.size())
                                   : owners[container]);
  }
  return owners;
}

}  // namespace

MemoryPlan PlanMemory(const StagedGraph& staged,
                      const std::vector<Kernel>& kernels) {
  MemoryPlan plan;
  plan.place.assign(staged.tensors.size(), -1);
  const std::vector<int> owners = Owners(staged);
  std::vector<Life> lives(staged.tensors.size());
  WaveCounter waves_of(staged, owners);
  int waves = 0;
  for (const Kernel& kernel : kernels) {
    const int wave = waves_of.Add(kernel);
    for (const Slot& slot : kernel.slots) {
      const int index = owners[slot.tensors[0]];
      lives[index] = {
          index, std::min(lives[index].first, wave),
          std::max(lives[index].last, wave),
          RoundUp<int64_t>(staged.tensors[index].bytes(),
                           std::max(128, staged.device.buffer_alignment))};
    }
    plan.wave.push_back(wave);
    waves = std::max(waves, wave + 1);
  }

  std::vector<Life> buffers;
  std::vector<Life> textures;
  std::vector<int64_t> growth(waves + 1);
  for (const Life& life : lives) {
    if (life.tensor < 0 ||
        staged.tensors[life.tensor].role != Tensor::kActivation)
      continue;
    (staged.tensors[life.tensor].storage.memory == Memory::kBuffer ? buffers
                                                                   : textures)
        .push_back(life);
    growth[life.first] += life.bytes;
    growth[life.last + 1] -= life.bytes;
  }
  int64_t live = 0;
  for (const int64_t bytes : growth)
    plan.live_bytes = std::max(plan.live_bytes, live += bytes);
  PlaceBuffers(std::move(buffers), waves, plan);
  PlaceTextures(staged, std::move(textures), plan);
  for (size_t i = 0; i < owners.size(); ++i)
    plan.place[i] = plan.place[owners[i]];
  return plan;
}

}  // namespace glinfer::compiler
