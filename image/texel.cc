#include "image/texel.h"

#include <algorithm>

namespace glinfer {

DType ElementOf(Texel texel) {
  if (texel == Texel::kFloat32) return DType::kFloat32;
  return texel == Texel::kFloat16 ? DType::kFloat16 : DType::kUint8;
}

Storage TextureStorage(Texel texel, int width) {
  return {Memory::kTexture, width, texel == Texel::kUnorm8};
}

Value Saturate(Value x, DType type) {
  if (!x) return x;
  if (!IsFloat(type)) {
    constexpr double kLargestBelow2To31 = 2147483520;  // In float32.
    x = Clamp(Apply(Function::kRoundEven, {x}), Lowest(type),
              std::min(Highest(type), kLargestBelow2To31));
  }
  return x.builder().Cast(x, type);
}

}  // namespace glinfer
