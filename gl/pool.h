// Reuse of textures and buffers.

#ifndef GLINFER_GL_POOL_H_
#define GLINFER_GL_POOL_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "gl/buffer.h"
#include "gl/context.h"
#include "gl/texture.h"

namespace glinfer::gl {

// An object returns to the pool when its last pointer goes, which may be after
// the pool has gone. A reused object keeps its old contents. Thread-safe.
class Pool {
 public:
  // Past `max_idle_bytes`, the objects that have waited longest are deleted.
  explicit Pool(Context& context, int64_t max_idle_bytes = int64_t{64} << 20);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  absl::StatusOr<std::shared_ptr<const GlBuffer>> AcquireBuffer(int64_t bytes);
  absl::StatusOr<std::shared_ptr<const GlTexture>> AcquireTexture(
      const TextureSpec& spec);

  int64_t used_bytes() const;  // Handed out.
  int64_t idle_bytes() const;  // Waiting for reuse.

  // Deletes idle objects until no more than `keep_bytes` remain.
  void Trim(int64_t keep_bytes = 0);

 private:
  class Store;

  std::shared_ptr<Store> store_;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_POOL_H_
