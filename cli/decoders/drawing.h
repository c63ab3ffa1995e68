// Draws results over a photo.

#ifndef GLINFER_CLI_DECODERS_DRAWING_H_
#define GLINFER_CLI_DECODERS_DRAWING_H_

#include <array>
#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "cli/formats/photo.h"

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

  Overlay(int width, int height)
      : width(width), height(height), tints(size_t{1} * width * height) {}

  Tint& at(int x, int y) { return tints[size_t{1} * y * width + x]; }

  int width;
  int height;
  std::vector<Tint> tints;
};

inline constexpr float kMaskOpacity = 0.6;

// A bright colour, well apart from those of nearby indices.
Rgb ClassColour(int64_t index);

// Stretches `overlay` smoothly over `area`.
void DrawOverlay(const Overlay& overlay, const Box& area, Photo& photo);

void DrawOutline(const Box& box, Rgb colour, Photo& photo);

// A line with round ends, which is a dot if they are the same.
void DrawLine(std::array<float, 2> from, std::array<float, 2> to,
              float half_width, Rgb colour, Photo& photo);

// Writes UTF-8 text on a tag whose top left corner is as near to (x, y) as the
// photo allows.
void DrawTag(absl::string_view text, float x, float y, Rgb colour,
             Photo& photo);
int TagHeight(const Photo& photo);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_DECODERS_DRAWING_H_
