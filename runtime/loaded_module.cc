#include "runtime/loaded_module.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <future>
#include <set>
#include <utility>

#include "common/parallel.h"
#include "common/status_macros.h"
#include "compiler/passes/layout.h"
#include "runtime/transfer.h"
#include "xxhash.h"

namespace glinfer {
namespace {

using compiler::Module;

// Below this many bytes of weights, starting threads costs more than it saves.
constexpr int64_t kLargeWeights = 1 << 20;

WeightStore::Key KeyOf(const Tensor& tensor, const Node& node) {
  uint64_t form = XXH3_64bits(node.expand.name, std::strlen(node.expand.name));
  for (const uint64_t part : {HashOf(node), tensor.position.hash(),
                              static_cast<uint64_t>(tensor.size),
                              static_cast<uint64_t>(tensor.element)}) {
    form = MixHash(form, part);
  }
  const int64_t bytes = node.expand.make
                            ? node.expand.source_bytes
                            : HostBytes(node.type, Elements(node.shape));
  const XXH128_hash_t hash =
      XXH3_128bits_withSeed(node.data.get(), bytes, form);
  return {hash.high64, hash.low64};
}

std::launch Policy(int64_t weight_bytes) {
  return weight_bytes > kLargeWeights
             ? std::launch::async | std::launch::deferred
             : std::launch::deferred;
}

// Finds a module's weights on the device, and packs the missing ones for one
// new buffer. They keep their order there, so that a module whose kernels are
// cut at other stages also finds its slots.
class WeightLoader {
 public:
  WeightLoader(Device& device, const Module& module)
      : device_(device),
        module_(module),
        alignment_(std::max(128, device.info().buffer_alignment)),
        keys_(module.tensors.size()) {}

  // Starts the packing. It makes no GL call, so any thread may do it.
  void Prepare() {
    HashWeights();
    const std::vector<const Slot*> slots = SlotsInOrder();
    for (const Slot* slot : slots) {
      places_[slot->tensors[0]] =
          device_.resources().weights.Find(KeysOf(*slot), alignment_);
    }
    RepeatSmallNeighbours(slots.begin(), slots.end());
    RepeatSmallNeighbours(slots.rbegin(), slots.rend());
    for (const Slot* slot : slots) {
      if (places_[slot->tensors[0]].buffer == nullptr) Append(*slot);
    }
    // Not a vector, which would first write every byte from one thread.
    packed_.reset(new char[bytes_]);
    packing_ = std::async(Policy(bytes_), [this] {
      // The largest tend to come last, and should start first.
      ParallelFor(tasks_.size(), bytes_ > kLargeWeights,
                  [&](size_t i) { tasks_[tasks_.size() - 1 - i](); });
    });
  }

  // Returns the place of each slot, by its first tensor.
  absl::StatusOr<std::map<int, WeightStore::Place>> Upload() {
    if (bytes_ == 0) return places_;
    ASSIGN_OR_RETURN(const auto buffer, device_.pool().AcquireBuffer(bytes_));
    const auto now = std::chrono::seconds(0);
    if (packing_.wait_for(now) == std::future_status::deferred) packing_.get();
    const auto await = [&](int64_t from) {
      for (; !pending_.empty() && pending_.back().end > from;
           pending_.pop_back()) {
        pending_.back().packed.get();
      }
    };
    RETURN_IF_ERROR(UploadOnce(device_, packed_.get(), *buffer, await));
    device_.resources().weights.Add(buffer, std::move(contents_));
    for (auto& [tensor, place] : places_) {
      if (place.buffer == nullptr) place.buffer = buffer;
    }
    return places_;
  }

 private:
  struct Pending {
    int64_t end;  // Of a weight in the new buffer.
    std::future<void> packed;
  };

  void HashWeights() {
    std::vector<int> tensors;
    for (const auto& [tensor, node] : module_.weights)
      tensors.push_back(tensor);
    const bool is_large = module_.weight_bytes > kLargeWeights;
    ParallelFor(tensors.size(), is_large, [&](size_t i) {
      const int index = tensors[tensors.size() - 1 - i];
      keys_[index] = KeyOf(module_.tensors[index], module_.weights.at(index));
    });
  }

  // Each slot of weights once, as the compiler laid them out.
  std::vector<const Slot*> SlotsInOrder() const {
    std::map<int64_t, const Slot*> by_offset;
    for (const compiler::CompiledKernel& kernel : module_.kernels) {
      for (const Slot& slot : kernel.slots) {
        const Tensor& first = module_.tensors[slot.tensors[0]];
        if (first.role == Tensor::kConstant) by_offset[first.offset] = &slot;
      }
    }
    std::vector<const Slot*> slots;
    for (const auto& [offset, slot] : by_offset) slots.push_back(slot);
    return slots;
  }

  std::vector<WeightStore::KeyAndOffset> KeysOf(const Slot& slot) const {
    std::vector<WeightStore::KeyAndOffset> keys;
    const int64_t start = module_.tensors[slot.tensors[0]].offset;
    for (const int tensor : slot.tensors) {
      keys.emplace_back(keys_[tensor], module_.tensors[tensor].offset - start);
    }
    return keys;
  }

  // A later module may read a large weight in one slot with the small ones
  // beside it. So those go into the new buffer too, wherever else they are.
  template <typename Iterator>
  void RepeatSmallNeighbours(Iterator slot, Iterator end) {
    constexpr int64_t kSmall = 16 << 10;
    for (bool follows_new = false; slot != end; ++slot) {
      WeightStore::Place& place = places_[(*slot)->tensors[0]];
      if (WeightBytes(module_, **slot) > kSmall) {
        follows_new = place.buffer == nullptr;
      } else if (follows_new && place.buffer != nullptr) {
        passed_over_.push_back(std::move(place.buffer));
      }
    }
  }

  // Gives the slot the next place in the new buffer.
  void Append(const Slot& slot) {
    const int64_t start = RoundUp<int64_t>(bytes_, alignment_);
    places_[slot.tensors[0]].offset = start;
    bytes_ = start + WeightBytes(module_, slot);
    for (const int index : slot.tensors) {
      const Tensor& tensor = module_.tensors[index];
      const int64_t offset =
          start + tensor.offset - module_.tensors[slot.tensors[0]].offset;
      contents_.emplace(keys_[index], offset);
      tasks_.emplace_back([this, &tensor, index, offset] {
        compiler::PackConstant(tensor, module_.weights.at(index),
                               &packed_[offset]);
      });
      pending_.push_back({offset + tensor.bytes(), tasks_.back().get_future()});
    }
  }

  Device& device_;
  const Module& module_;
  const int alignment_;
  std::vector<WeightStore::Key> keys_;  // For each tensor.
  std::map<int, WeightStore::Place> places_;
  // Letting go of a buffer may need the context, so Prepare never does.
  std::vector<std::shared_ptr<const gl::GlBuffer>> passed_over_;

  // The new buffer.
  int64_t bytes_ = 0;
  std::set<WeightStore::KeyAndOffset> contents_;
  std::unique_ptr<char[]> packed_;
  std::vector<std::packaged_task<void()>> tasks_;
  std::vector<Pending> pending_;
  std::future<void> packing_;  // Last, since it uses the others until it ends.
};

}  // namespace

absl::StatusOr<SharedModule> Load(Device& device, Module module, Disk disk) {
  const auto loaded = std::make_shared<LoadedModule>();
  WeightLoader weights(device, module);
  std::future<void> prepared =
      std::async(Policy(module.weight_bytes), [&] { weights.Prepare(); });
  ASSIGN_OR_RETURN(loaded->programs,
                   device.resources().programs.Get(module.shaders, disk));
  prepared.get();
  ASSIGN_OR_RETURN(loaded->weights, weights.Upload());
  module.weights.clear();
  loaded->module = std::move(module);
  return loaded;
}

int64_t WeightBytes(const Module& module, const Slot& slot) {
  const Tensor& first = module.tensors[slot.tensors.front()];
  const Tensor& last = module.tensors[slot.tensors.back()];
  return RoundUp<int64_t>(last.offset + last.bytes() - first.offset, 16);
}

}  // namespace glinfer
