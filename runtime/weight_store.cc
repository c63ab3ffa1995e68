#include "runtime/weight_store.h"

#include <algorithm>

#include "absl/algorithm/container.h"

namespace glinfer {

std::optional<WeightStore::Place> WeightStore::Find(
    absl::Span<const KeyAndOffset> slot, int alignment) const {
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
        return Place{std::move(buffer), start};
      }
    }
  }
  return std::nullopt;
}

void WeightStore::Add(const std::shared_ptr<const gl::GlBuffer>& buffer,
                      std::set<KeyAndOffset> contents) {
  const std::lock_guard lock(mutex_);
  const auto is_gone = [](const Entry& entry) {
    return entry.buffer.expired();
  };
  entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_gone),
                 entries_.end());
  entries_.push_back({buffer, std::move(contents)});
}

}  // namespace glinfer
