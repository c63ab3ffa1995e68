// Knows which packed weights are on the device, so that modules can share them.

#ifndef GLINFER_RUNTIME_WEIGHT_STORE_H_
#define GLINFER_RUNTIME_WEIGHT_STORE_H_

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "absl/types/span.h"
#include "gl/buffer.h"

namespace glinfer {

// Modules own the buffers, and the store forgets one when its last module goes.
// Thread-safe.
class WeightStore {
 public:
  // A hash of a weight's source bytes, layout and type. Addresses would not do:
  // lowering makes some weights anew for each shape, and one model's file may
  // be mapped where another's was.
  using Key = std::pair<uint64_t, uint64_t>;
  using KeyAndOffset = std::pair<Key, int64_t>;

  struct Place {
    std::shared_ptr<const gl::GlBuffer> buffer;
    int64_t offset = 0;
  };

  // A shader reads the weights of a slot at fixed offsets from the first. This
  // finds a place where they all lie so, at a multiple of `alignment`. Its
  // buffer is null if there is none.
  Place Find(absl::Span<const KeyAndOffset> slot, int alignment) const;

  void Add(const std::shared_ptr<const gl::GlBuffer>& buffer,
           std::set<KeyAndOffset> contents);

 private:
  struct Entry {
    std::weak_ptr<const gl::GlBuffer> buffer;
    std::set<KeyAndOffset> contents;
  };

  mutable std::mutex mutex_;
  std::list<Entry> entries_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_WEIGHT_STORE_H_
