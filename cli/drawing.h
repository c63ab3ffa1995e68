// Draws results over a photo.

#ifndef GLINFER_CLI_DRAWING_H_
#define GLINFER_CLI_DRAWING_H_

#include <array>
#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "cli/photo.h"

namespace glinfer::cli {

// A rectangle in a photo's pixels. It may reach past the photo.
struct Box {
  float left, top, right, bottom;
};

// Colours with opacities from 0 to 1, in rows from the top.
struct Overlay {
  struct Tint {
    Rgb colour;
    float opacity;
  };
  int width;
  int height;
  std::vector<Tint> tints;
};

// A bright colour, well apart from those of nearby indices.
Rgb ClassColour(int64_t index);

// Stretches `overlay` smoothly over `area`.
void DrawOverlay(const Overlay& overlay, const Box& area, Photo& photo);

void DrawOutline(const Box& box, Rgb colour, Photo& photo);

// Writes UTF-8 text on a tag whose top left corner is as near to (x, y) as the
// photo allows.
void DrawTag(absl::string_view text, float x, float y, Rgb colour,
             Photo& photo);
int TagHeight(const Photo& photo);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_DRAWING_H_
