// The orders in which a batch of images lies in a buffer or a texture.

#ifndef GLINFER_IMAGE_LAYOUT_H_
#define GLINFER_IMAGE_LAYOUT_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

namespace glinfer {

struct ImageShape {
  int batch = 1;
  int height = 1;
  int width = 1;
  int channels = 1;

  // Weights are images too. With kNhwc a filter is OHWI and with kNchw OIHW.
  static ImageShape Filter(int outputs, int height, int width, int inputs) {
    return {outputs, height, width, inputs};
  }
  static ImageShape PointwiseFilter(int outputs, int inputs) {
    return {outputs, 1, 1, inputs};
  }
  static ImageShape DepthwiseFilter(int height, int width, int channels) {
    return {1, height, width, channels};
  }
  static ImageShape Bias(int channels) { return {1, 1, 1, channels}; }

  int slices() const { return channels / 4 + (channels % 4 != 0); }
  std::vector<int> nhwc() const { return {batch, height, width, channels}; }
};

enum class BufferLayout {
  kNhwc,
  kNchw,
  kNc4hw4,  // [n, slices, h, w, 4], with zeros past the last channel.
};

// The array that a buffer holds.
std::vector<int> BufferShape(const ImageShape& shape, BufferLayout layout);

// In a texture, each slice of four channels is a tile of width x height texels.
// Slice s of image n is tile n * slices + s, and tiles run across and then
// down. All that no channel fills is zero.
struct Tiling {
  // Uses as few columns of tiles as fit a texture of `max_size` a side, and
  // pads its rows to a multiple of `row_alignment` texels.
  static absl::StatusOr<Tiling> Create(const ImageShape& shape, int max_size,
                                       int row_alignment = 1);

  ImageShape shape;
  int tiles_across = 1;
  int texture_width = 1;
  int texture_height = 1;
};

}  // namespace glinfer

#endif  // GLINFER_IMAGE_LAYOUT_H_
