// What each channel of an RGBA texture holds.

#ifndef GLINFER_IMAGE_TEXEL_TYPE_H_
#define GLINFER_IMAGE_TEXEL_TYPE_H_

namespace glinfer {

enum class Texel {
  kFloat32,  // RGBA32F
  kFloat16,  // RGBA16F
  kUnorm8,   // RGBA8, whose bytes stand for 0 to 1.
  kUint8,    // RGBA8UI
};

}  // namespace glinfer

#endif  // GLINFER_IMAGE_TEXEL_TYPE_H_
