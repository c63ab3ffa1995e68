// Where a model's input comes from, or where its output goes.

#ifndef GLINFER_RUNTIME_BINDING_H_
#define GLINFER_RUNTIME_BINDING_H_

#include <cstddef>
#include <cstdint>

namespace glinfer {

// The caller's GL objects must be visible in the device's context, and are
// never deleted here. They hold the tensor's elements in row-major order.
struct Binding {
  enum Kind : uint8_t { kHost, kBuffer, kTexture };

  static Binding Host() { return {}; }
  // A storage buffer, from `offset` on. Elements narrower than 32 bits need
  // room for a multiple of four.
  static Binding Buffer(uint32_t id, size_t offset = 0) {
    return {kBuffer, id, offset};
  }
  // A 2D RGBA texture of the tensor's type, with four elements in each texel.
  static Binding Texture(uint32_t id) { return {kTexture, id, 0}; }

  Kind kind = kHost;
  uint32_t id = 0;
  size_t offset = 0;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_BINDING_H_
