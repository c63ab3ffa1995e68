// The graph that turns a model's output into a mask.

#ifndef GLINFER_IMAGE_MASK_GRAPH_H_
#define GLINFER_IMAGE_MASK_GRAPH_H_

#include "common/builder.h"
#include "common/storage.h"
#include "image/texture_output.h"

namespace glinfer {

// `x` is [1, h, w, c], [1, h, w] or [h, w], and already dequantized. The result
// is the texture's [height, width, 4] elements, held as StorageOf(output).
Value BuildTextureOutput(Builder& g, Value x, const TextureOutput& output);

Storage StorageOf(const TextureOutput& output);

}  // namespace glinfer

#endif  // GLINFER_IMAGE_MASK_GRAPH_H_
