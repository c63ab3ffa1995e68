// An output seen as an image.

#ifndef GLINFER_CLI_DECODERS_PLANE_H_
#define GLINFER_CLI_DECODERS_PLANE_H_

#include <cstdint>
#include <optional>

#include "cli/decoders/kinds.h"

namespace glinfer::cli {

// A rectangle of a plane's cells. The right and bottom lie just outside.
struct Cells {
  int64_t count() const { return int64_t{right - left} * (bottom - top); }

  int left, top, right, bottom;
};

struct Plane {
  // Takes [1, h, w], [1, h, w, c] or, where the input is so, [1, c, h, w].
  static std::optional<Plane> Of(const Output& output, const Scene& scene);

  float at(int x, int y, int channel) const {
    const int64_t cell = int64_t{y} * width + x;
    return data[planar ? int64_t{channel} * height * width + cell
                       : cell * channels + channel];
  }

  // The cells that lie on the photo, and not on a letterbox's bars. There is at
  // least one.
  Cells Visible(const Scene& scene) const;

  const float* data;
  int height, width, channels;
  bool planar;
};

// Whether an output that is a plane has the proportions of the model's input. A
// list of anchors or tokens also has two axes, but far from those.
bool LooksLikeImage(const Evidence& evidence, int output);

// Gives `match` for an image of `channels`, and less for any other output.
Match IfImage(const Evidence& evidence, int output, int channels, Match match);

// A picture of some cells of a plane with one channel or three.
Photo Render(const Plane& plane, const Cells& cells,
             const Normalization& range);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_DECODERS_PLANE_H_
