#include "runtime/weight_store.h"

#include "absl/algorithm/container.h"

namespace glinfer {

WeightStore::Place WeightStore::Find(absl::Span<const KeyAndOffset> slot,
                                     int alignment) const {
  const std::lock_guard lock(mutex_);
  const Key& first = slot.front().first;
  for (const Entry& entry : entries_) {
    for (auto it = entry.contents.lower_bound({first, 0});
         it != entry.contents.end() && it->first == first; ++it) {
      const int64_t start = it->second;
      const auto is_there = [&](const KeyAndOffset& weight) {
        return entry.contents.count({weight.first, start + weight.second}) > 0;
      };
      if (start % alignment != 0 || !absl::c_all_of(slot, is_there)) continue;
      if (auto buffer = entry.buffer.lock()) {
        return {std::move(buffer), start};
      }
    }
  }
  return {};
}

void WeightStore::Add(const std::shared_ptr<const gl::GlBuffer>& buffer,
                      std::set<KeyAndOffset> contents) {
  const std::lock_guard lock(mutex_);
  entries_.remove_if([](const Entry& old) { return old.buffer.expired(); });
  entries_.push_back({buffer, std::move(contents)});
}

}  // namespace glinfer
