// The graph that turns a frame into a model's input.

#ifndef GLINFER_IMAGE_FRAME_GRAPH_H_
#define GLINFER_IMAGE_FRAME_GRAPH_H_

#include <vector>

#include "common/builder.h"
#include "common/storage.h"
#include "image/frame.h"
#include "image/placement.h"

namespace glinfer {

// The tensor that a model takes: [1, h, w, c] or [h, w, c], or with channels
// first, and with 1, 3 or 4 channels.
struct ModelInput {
  DType type = DType::kFloat32;
  Shape shape;
  // An integer holds value / scale + zero_point, or with no scale, the value.
  float scale = 0;
  int zero_point = 0;
};

// Adds inputs to `g`, one for each plane and then one for Placement::axes, and
// returns the model's input.
Value BuildImageInput(Builder& g, const ImageInput& input,
                      const ModelInput& model);

// How those inputs are held.
std::vector<Storage> StoragesOf(const ImageInput& input);

// The width and height in a shape that BuildImageInput accepts.
Extent ModelExtent(const Shape& shape, bool nchw);

}  // namespace glinfer

#endif  // GLINFER_IMAGE_FRAME_GRAPH_H_
