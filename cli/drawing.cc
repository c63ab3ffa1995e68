#include "cli/drawing.h"

#include <stb/stb_truetype.h>

#include <algorithm>
#include <cmath>
#include <codecvt>
#include <locale>
#include <string>

// The standard library's UTF-8 decoder has no successor in C++17.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// DejaVu Sans, from //third_party:font.
extern "C" const unsigned char glinfer_font[];

namespace glinfer::cli {
namespace {

// The nearest whole number from 0 to `size`. NaN gives 0.
int Snap(float position, int size) {
  return position > 0 ? std::lround(std::min<float>(position, size)) : 0;
}

template <typename Visit>
void ForEachPixel(const Box& box, Photo& photo, Visit visit) {
  const int left = Snap(box.left, photo.width);
  const int right = Snap(box.right, photo.width);
  const int bottom = Snap(box.bottom, photo.height);
  for (int y = Snap(box.top, photo.height); y < bottom; ++y) {
    for (int x = left; x < right; ++x) visit(x, y, photo.at(x, y));
  }
}

void Fill(const Box& box, Rgb colour, Photo& photo) {
  ForEachPixel(box, photo, [&](int, int, Rgb& pixel) { pixel = colour; });
}

// The two cells around a position on one axis, and the second one's weight.
struct Taps {
  int cells[2];
  float weight;
};

Taps FindTaps(int pixel, float begin, float end, int cells) {
  const float position =
      std::clamp((pixel + 0.5f - begin) / (end - begin) * cells - 0.5f, 0.0f,
                 cells - 1.0f);
  const int cell = position;
  return {{cell, std::min(cell + 1, cells - 1)}, position - cell};
}

// What a tint adds to red, green and blue, with a half for rounding, and then
// the share of the photo that shows through.
using Layer = std::array<float, 4>;

Layer LayerOf(const Overlay::Tint& tint) {
  const auto added = [&](int c) {
    return tint.opacity * tint.colour[c] + 0.5f;
  };
  return {added(0), added(1), added(2), 1 - tint.opacity};
}

Layer Mix(Layer a, const Layer& b, float weight) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += weight * (b[i] - a[i]);
  return a;
}

}  // namespace

Rgb ClassColour(int64_t index) {
  // Hues step by the golden ratio, which never comes back near a recent one.
  const double hue = 0.58 + 0.618034 * index;
  Rgb colour;
  for (int c = 0; c < 3; ++c) {
    colour[c] = 160 + 95 * std::cos(2 * M_PI * (hue - c / 3.0));
  }
  return colour;
}

void DrawOverlay(const Overlay& overlay, const Box& area, Photo& photo) {
  const int left = Snap(area.left, photo.width);
  std::vector<Taps> columns;
  for (int x = left; x < Snap(area.right, photo.width); ++x) {
    columns.push_back(FindTaps(x, area.left, area.right, overlay.width));
  }
  std::vector<Layer> row(overlay.width);
  for (int y = Snap(area.top, photo.height);
       y < Snap(area.bottom, photo.height); ++y) {
    const Taps down = FindTaps(y, area.top, area.bottom, overlay.height);
    const Overlay::Tint* above =
        &overlay.tints[size_t{1} * down.cells[0] * overlay.width];
    const Overlay::Tint* below =
        &overlay.tints[size_t{1} * down.cells[1] * overlay.width];
    for (int x = 0; x < overlay.width; ++x)
      row[x] = Mix(LayerOf(above[x]), LayerOf(below[x]), down.weight);
    for (size_t i = 0; i < columns.size(); ++i) {
      const Taps& across = columns[i];
      const Layer layer =
          Mix(row[across.cells[0]], row[across.cells[1]], across.weight);
      Rgb& pixel = photo.at(left + i, y);
      for (int c = 0; c < 3; ++c) pixel[c] = layer[c] + layer[3] * pixel[c];
    }
  }
}

void DrawOutline(const Box& box, Rgb colour, Photo& photo) {
  const float line = TagHeight(photo) / 6.0f;
  const float left = Snap(box.left, photo.width);
  const float right = Snap(box.right, photo.width);
  const float top = Snap(box.top, photo.height);
  const float bottom = Snap(box.bottom, photo.height);
  Fill({left, top, right, top + line}, colour, photo);
  Fill({left, bottom - line, right, bottom}, colour, photo);
  Fill({left, top, left + line, bottom}, colour, photo);
  Fill({right - line, top, right, bottom}, colour, photo);
}

int TagHeight(const Photo& photo) {
  return std::max(18, std::max(photo.width, photo.height) / 32);
}

void DrawTag(absl::string_view text, float x, float y, Rgb colour,
             Photo& photo) {
  stbtt_fontinfo font;
  stbtt_InitFont(&font, glinfer_font, 0);
  const int height = TagHeight(photo);
  const float scale = stbtt_ScaleForPixelHeight(&font, 0.85f * height);
  const auto advance = [&](char32_t letter) {
    int units = 0;
    stbtt_GetCodepointHMetrics(&font, letter, &units, nullptr);
    return scale * units;
  };
  const std::u32string letters =
      std::wstring_convert<std::codecvt_utf8<char32_t>, char32_t>("?", U"?")
          .from_bytes(text.begin(), text.end());
  const float margin = 0.25f * height;
  float width = 2 * margin;
  for (const char32_t letter : letters) width += advance(letter);

  x = Snap(std::min(x, photo.width - width), photo.width);
  y = Snap(std::min<float>(y, photo.height - height), photo.height);
  Fill({x, y, x + width, y + height}, colour, photo);

  const float baseline = std::round(y + 0.75f * height);
  x += margin;
  for (size_t i = 0; i < letters.size() && x < photo.width; ++i) {
    int w = 0, h = 0, dx = 0, dy = 0;
    uint8_t* ink =
        stbtt_GetCodepointBitmapSubpixel(&font, scale, scale, x - std::floor(x),
                                         0, letters[i], &w, &h, &dx, &dy);
    const float left = std::floor(x) + dx, top = baseline + dy;
    ForEachPixel(
        {left, top, left + w, top + h}, photo, [&](int u, int v, Rgb& pixel) {
          const int paper = 255 - ink[int(v - top) * w + int(u - left)];
          for (uint8_t& channel : pixel) channel = channel * paper / 255;
        });
    stbtt_FreeBitmap(ink, nullptr);
    x += advance(letters[i]);
  }
}

}  // namespace glinfer::cli
