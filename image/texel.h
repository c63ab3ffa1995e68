// The element types of the image layer's textures.

#ifndef GLINFER_IMAGE_TEXEL_H_
#define GLINFER_IMAGE_TEXEL_H_

#include "common/builder.h"
#include "common/storage.h"
#include "image/texel_type.h"

namespace glinfer {

DType ElementOf(Texel texel);
Storage TextureStorage(Texel texel, int width);

// The float32 `x` as `type`; for an integer type, the nearest that it holds.
Value Saturate(Value x, DType type);

}  // namespace glinfer

#endif  // GLINFER_IMAGE_TEXEL_H_
