// Each layout as a view of an [n, h, w, c] value, and back.

#ifndef GLINFER_IMAGE_LAYOUT_GRAPH_H_
#define GLINFER_IMAGE_LAYOUT_GRAPH_H_

#include "common/builder.h"
#include "image/layout.h"

namespace glinfer {

// The result has the elements of BufferShape, with some axes merged.
Value ToBuffer(Value image, BufferLayout layout);
Value FromBuffer(Value buffer, BufferLayout layout, const ImageShape& shape);

// A texture is [texture_height, texture_width, 4].
Value ToTexture(Value image, const Tiling& tiling);
Value FromTexture(Value texture, const Tiling& tiling);

}  // namespace glinfer

#endif  // GLINFER_IMAGE_LAYOUT_GRAPH_H_
