// Scopes that change a binding of the current context and then put back what
// was there. Use them inside Context::Run.

#ifndef GLINFER_GL_BINDERS_H_
#define GLINFER_GL_BINDERS_H_

#include <array>
#include <cstdint>

namespace glinfer::gl {

class Binder {
 public:
  Binder(const Binder&) = delete;
  Binder& operator=(const Binder&) = delete;

 protected:
  Binder() = default;
  ~Binder() = default;
};

// `target` is a copy, pixel, shader storage or atomic counter target.
class BufferBinder : Binder {
 public:
  BufferBinder(uint32_t target, uint32_t buffer);
  ~BufferBinder();

 private:
  uint32_t target_;
  uint32_t previous_;
};

// Binds to the active texture unit.
class TextureBinder : Binder {
 public:
  TextureBinder(uint32_t target, uint32_t texture);
  ~TextureBinder();

  // The texture that the active unit has at `target`.
  static uint32_t Bound(uint32_t target);

 private:
  uint32_t target_;
  uint32_t previous_;
};

// A new framebuffer, bound for reading.
class ScratchFramebuffer : Binder {
 public:
  ScratchFramebuffer();
  ~ScratchFramebuffer();

 private:
  uint32_t framebuffer_ = 0;
  uint32_t previous_;
};

// Makes pixel transfers, both ways, use host memory with no gaps.
class TightPixels : Binder {
 public:
  TightPixels();
  ~TightPixels();

 private:
  BufferBinder pack_;
  BufferBinder unpack_;
  std::array<int, 10> previous_;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_BINDERS_H_
