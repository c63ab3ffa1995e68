#include "runtime/loaded_module.h"

#include <algorithm>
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
                            : Elements(node.shape) * HostBytes(node.type);
  const XXH128_hash_t hash =
      XXH3_128bits_withSeed(node.data.get(), bytes, form);
  return {hash.high64, hash.low64};
}

// Finds a module's weights on the device, and packs the missing ones for one
// new buffer. They keep their order there, so that a module whose kernels are
// cut at other stages also finds its slots.
class WeightLoader {
 public:
  WeightLoader(Device& device, const Module& module)
      : device_(device), module_(module), keys_(module.tensors.size()) {}

  bool is_large() const { return module_.weight_bytes > kLargeWeights; }

  // Makes no GL call, so any thread may do it.
  void Prepare() {
    std::vector<int> all;
    for (const auto& [tensor, node] : module_.weights) all.push_back(tensor);
    // The largest tend to come last, and should start first.
    ParallelFor(all.size(), is_large(), [&](size_t i) {
      const int tensor = all.rbegin()[static_cast<int>(i)];
      keys_[tensor] =
          KeyOf(module_.tensors[tensor], module_.weights.at(tensor));
    });
    for (const auto& [offset, slot] : SlotsByOffset()) Place(*slot);

    // Not a vector, which would first write every byte from one thread.
    packed_.reset(new char[bytes_]);
    ParallelFor(missing_.size(), bytes_ > kLargeWeights, [&](size_t i) {
      const auto [tensor, offset] = missing_.rbegin()[static_cast<int>(i)];
      compiler::PackConstant(module_.tensors[tensor],
                             module_.weights.at(tensor), &packed_[offset]);
    });
  }

  // Returns the place of each slot, by its first tensor.
  absl::StatusOr<std::map<int, WeightStore::Place>> Upload() {
    if (missing_.empty()) return places_;
    ASSIGN_OR_RETURN(const auto buffer, device_.pool().AcquireBuffer(bytes_));
    RETURN_IF_ERROR(UploadOnce(
        device_, absl::MakeConstSpan(packed_.get(), bytes_), *buffer));
    std::set<WeightStore::KeyAndOffset> contents;
    for (const auto& [tensor, offset] : missing_) {
      contents.emplace(keys_[tensor], offset);
    }
    device_.resources().weights.Add(buffer, std::move(contents));
    for (auto& [tensor, place] : places_) {
      if (place.buffer == nullptr) place.buffer = buffer;
    }
    return places_;
  }

 private:
  // Each slot of weights once, by where the compiler laid it.
  std::map<int64_t, const Slot*> SlotsByOffset() const {
    std::map<int64_t, const Slot*> slots;
    for (const compiler::CompiledKernel& kernel : module_.kernels) {
      for (const Slot& slot : kernel.slots) {
        const Tensor& first = module_.tensors[slot.tensors[0]];
        if (first.role == Tensor::kConstant) slots[first.offset] = &slot;
      }
    }
    return slots;
  }

  void Place(const Slot& slot) {
    const int first = slot.tensors[0];
    std::vector<WeightStore::KeyAndOffset> wanted;
    for (const int tensor : slot.tensors) {
      wanted.emplace_back(keys_[tensor], module_.tensors[tensor].offset -
                                             module_.tensors[first].offset);
    }
    const int alignment = std::max(128, device_.info().buffer_alignment);
    if (auto found = device_.resources().weights.Find(wanted, alignment)) {
      places_[first] = *std::move(found);
      return;
    }
    const int64_t start = RoundUp<int64_t>(bytes_, alignment);
    places_[first].offset = start;
    for (size_t i = 0; i < wanted.size(); ++i) {
      missing_.emplace_back(slot.tensors[i], start + wanted[i].second);
    }
    bytes_ = start + WeightBytes(module_, slot);
  }

  Device& device_;
  const Module& module_;
  std::vector<WeightStore::Key> keys_;  // For each tensor.
  std::map<int, WeightStore::Place> places_;

  // The tensors of the new buffer, each with its offset.
  std::vector<std::pair<int, int64_t>> missing_;
  int64_t bytes_ = 0;
  std::unique_ptr<char[]> packed_;
};

}  // namespace

absl::StatusOr<SharedModule> Load(Device& device, Module module, Disk disk) {
  const auto loaded = std::make_shared<LoadedModule>();
  WeightLoader weights(device, module);
  std::future<void> prepared =
      std::async(weights.is_large() ? std::launch::async | std::launch::deferred
                                    : std::launch::deferred,
                 [&] { weights.Prepare(); });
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
