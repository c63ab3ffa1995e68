#include "image/layout_graph.h"

namespace glinfer {

Value ToBuffer(Value image, BufferLayout layout) {
  Builder& g = image.builder();
  const auto [n, h, w, c] = image.dims<4>();
  if (layout != BufferLayout::kNc4hw4 && Elements(image.shape()) > INT32_MAX) {
    return g.Fail(absl::InvalidArgumentError("an image of " +
                                             ToString(image.shape()) +
                                             " is too large for a buffer"));
  }
  if (layout == BufferLayout::kNhwc) return image;
  if (layout == BufferLayout::kNchw) {
    // With the planes as rows, a thread fetches each texel once for them all.
    return g.Reshape(g.Transpose(image, {0, 3, 1, 2}), {n, c, h * w});
  }
  const Shape shape = BufferShape({n, h, w, c}, layout);
  const Coords i = Axes(shape);
  return g.View(image, shape, {i[0], i[2], i[3], i[1] * 4 + i[4]}, 0);
}

Value FromBuffer(Value buffer, BufferLayout layout, const ImageShape& shape) {
  Builder& g = buffer.builder();
  if (layout == BufferLayout::kNhwc) return buffer;
  if (layout == BufferLayout::kNchw) return g.Transpose(buffer, {0, 2, 3, 1});
  const Coords i = Axes(shape.nhwc());
  return g.View(buffer, shape.nhwc(), {i[0], i[3] / 4, i[1], i[2], i[3] % 4});
}

Value ToTexture(Value image, const Tiling& tiling) {
  Builder& g = image.builder();
  const auto [n, h, w, c] = tiling.shape;
  const int slices = tiling.shape.slices();
  Shape shape = {tiling.texture_height, tiling.tiles_across * w, 4};
  const Coords i = Axes(shape);
  const Index tile = i[0] / h * tiling.tiles_across + i[1] / w;
  const Value tiles =
      g.View(image, shape,
             {tile / slices, i[0] % h, i[1] % w, tile % slices * 4 + i[2]}, 0);
  shape[1] = tiling.texture_width;
  return g.View(tiles, shape, Axes(shape), 0);
}

Value FromTexture(Value texture, const Tiling& tiling) {
  const ImageShape& shape = tiling.shape;
  const Coords i = Axes(shape.nhwc());
  const Index tile = i[0] * shape.slices() + i[3] / 4;
  return texture.builder().View(
      texture, shape.nhwc(),
      {tile / tiling.tiles_across * shape.height + i[1],
       tile % tiling.tiles_across * shape.width + i[2], i[3] % 4});
}

}  // namespace glinfer
