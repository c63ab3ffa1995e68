#include "image/layout.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/types.h"

namespace glinfer {

std::vector<int> BufferShape(const ImageShape& shape, BufferLayout layout) {
  const auto [n, h, w, c] = shape;
  if (layout == BufferLayout::kNhwc) return {n, h, w, c};
  if (layout == BufferLayout::kNchw) return {n, c, h, w};
  return {n, shape.slices(), h, w, 4};
}

absl::StatusOr<Tiling> Tiling::Create(const ImageShape& shape, int max_size,
                                      int row_alignment) {
  if (std::min({shape.batch, shape.height, shape.width, shape.channels,
                row_alignment}) < 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        "wanted positive sizes, but was given an image of ",
        ToString(shape.nhwc()), " with rows aligned to ", row_alignment));
  }
  const int64_t tiles = int64_t{shape.batch} * shape.slices();
  if (shape.height <= max_size) {
    const int64_t across = CeilDiv<int64_t>(tiles, max_size / shape.height);
    const int64_t width = RoundUp<int64_t>(
        std::min<int64_t>(across, max_size + 1) * shape.width, row_alignment);
    if (width <= max_size) {
      return Tiling{shape, static_cast<int>(across), static_cast<int>(width),
                    static_cast<int>(CeilDiv(tiles, across)) * shape.height};
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat("wanted an image of ", ToString(shape.nhwc()), ", but its ",
                   tiles, " tiles do not fit the device's largest texture, ",
                   max_size, "x", max_size));
}

}  // namespace glinfer
