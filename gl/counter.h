// Atomic counters, by which shaders can tell the host that something happened.

#ifndef GLINFER_GL_COUNTER_H_
#define GLINFER_GL_COUNTER_H_

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "gl/buffer.h"

namespace glinfer::gl {

// It starts at zero. Give its id to Dispatch::counter.
class GlCounter {
 public:
  // It is in GPU memory, where shaders increment it fastest.
  static absl::StatusOr<GlCounter> Create(Context& context);
  // It is in mapped memory if the driver has that, so Read takes no GL call.
  static absl::StatusOr<GlCounter> CreateMapped(Context& context);

  uint32_t id() const { return buffer_.id(); }

  // Sees all the work that has finished, and perhaps more.
  absl::StatusOr<uint32_t> Read() const;

 private:
  explicit GlCounter(GlBuffer buffer) : buffer_(std::move(buffer)) {}

  GlBuffer buffer_;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_COUNTER_H_
