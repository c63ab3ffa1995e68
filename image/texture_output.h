// How a model's output becomes a mask in the caller's texture.

#ifndef GLINFER_IMAGE_TEXTURE_OUTPUT_H_
#define GLINFER_IMAGE_TEXTURE_OUTPUT_H_

#include "image/texel_type.h"

namespace glinfer {

enum class MaskKind {
  kChannel,  // One channel, as it is.
  kSigmoid,  // The logistic of one channel.
  kSoftmax,  // One channel's share of the softmax over all.
  kArgmax,   // The number of the greatest channel; in RGBA8, as the byte.
};

// The mask is stretched over the texture, bilinearly or for kArgmax to the
// nearest, and written to all four of its channels.
struct TextureOutput {
  int width = 0;
  int height = 0;
  Texel texel = Texel::kUnorm8;
  MaskKind kind = MaskKind::kChannel;
  int channel = 0;
  bool nchw = false;    // The model gives channels before rows.
  bool mirror = false;  // Swaps left and right.
  bool flip = false;    // Swaps top and bottom.
};

}  // namespace glinfer

#endif  // GLINFER_IMAGE_TEXTURE_OUTPUT_H_
