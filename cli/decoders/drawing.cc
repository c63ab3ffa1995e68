#include "cli/decoders/drawing.h"

#include <stb/stb_truetype.h>

#include <algorithm>
#include <cmath>
#include <codecvt>
#include <locale>
#include <map>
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

// A row of an overlay at the photo's width. For each of the photo's bytes, it
// has what the tint adds, and how many 256ths of the byte it hides.
struct Stripe {
  std::vector<uint8_t> added;
  std::vector<uint8_t> hidden;
};

Stripe Stretch(const Overlay& overlay, int row,
               const std::vector<Taps>& columns) {
  const Overlay::Tint* tints = &overlay.tints[size_t{1} * row * overlay.width];
  Stripe stripe = {std::vector<uint8_t>(3 * columns.size()),
                   std::vector<uint8_t>(3 * columns.size())};
  for (size_t x = 0; x < columns.size(); ++x) {
    const auto& [cells, weight] = columns[x];
    const Overlay::Tint &a = tints[cells[0]], &b = tints[cells[1]];
    if (std::max(a.opacity, b.opacity) < 1 / 255.f) continue;
    const float of_a = (1 - weight) * a.opacity, of_b = weight * b.opacity;
    for (int c = 0; c < 3; ++c) {
      stripe.added[3 * x + c] = of_a * a.colour[c] + of_b * b.colour[c];
      stripe.hidden[3 * x + c] = 255 * (of_a + of_b);
    }
  }
  return stripe;
}

// `weight` is that of `below`, in 256ths. All fits in 16 bits, which is quick.
void Blend(const Stripe& above, const Stripe& below, uint16_t weight,
           uint8_t* bytes) {
  const auto mix = [weight](uint8_t a, uint8_t b) {
    return static_cast<uint16_t>(a * (256 - weight) + b * weight) >> 8;
  };
  // A write to a byte could change anything, so the loop reads only locals.
  const uint8_t* added[] = {above.added.data(), below.added.data()};
  const uint8_t* hidden[] = {above.hidden.data(), below.hidden.data()};
  for (size_t i = 0, size = above.added.size(); i < size; ++i) {
    const uint16_t kept = bytes[i] * (256 - mix(hidden[0][i], hidden[1][i]));
    bytes[i] =
        std::min<int16_t>(255, mix(added[0][i], added[1][i]) + (kept >> 8));
  }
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
  if (columns.empty()) return;
  std::map<int, Stripe> stripes;  // By row of the overlay.
  for (int y = Snap(area.top, photo.height);
       y < Snap(area.bottom, photo.height); ++y) {
    const Taps down = FindTaps(y, area.top, area.bottom, overlay.height);
    stripes.erase(stripes.begin(), stripes.lower_bound(down.cells[0]));
    for (const int row : down.cells) {
      if (stripes.count(row) == 0)
        stripes[row] = Stretch(overlay, row, columns);
    }
    Blend(stripes[down.cells[0]], stripes[down.cells[1]], 256 * down.weight,
          photo.bytes() + sizeof(Rgb) * (size_t{1} * y * photo.width + left));
  }
}

void DrawLine(std::array<float, 2> from, std::array<float, 2> to,
              float half_width, Rgb colour, Photo& photo) {
  const float dx = to[0] - from[0], dy = to[1] - from[1];
  const float squared = std::max(dx * dx + dy * dy, 1e-6f);
  const float reach = half_width + 1;
  const Box bounds = {
      std::min(from[0], to[0]) - reach, std::min(from[1], to[1]) - reach,
      std::max(from[0], to[0]) + reach, std::max(from[1], to[1]) + reach};
  ForEachPixel(bounds, photo, [&](int x, int y, Rgb& pixel) {
    const float u = x + 0.5f - from[0], v = y + 0.5f - from[1];
    const float along = std::clamp((u * dx + v * dy) / squared, 0.f, 1.f);
    const float off_x = u - along * dx, off_y = v - along * dy;
    const float cover =
        half_width + 0.5f - std::sqrt(off_x * off_x + off_y * off_y);
    if (!(cover > 0)) return;
    for (int c = 0; c < 3; ++c) {
      pixel[c] = pixel[c] + std::min(cover, 1.f) * (colour[c] - pixel[c]);
    }
  });
}

void DrawOutline(const Box& box, Rgb colour, Photo& photo) {
  const float line = TagHeight(photo) / 8.0f;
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
  return std::max(18, std::max(photo.width, photo.height) / 36);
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
