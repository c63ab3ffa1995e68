// Image files.

#ifndef GLINFER_CLI_PHOTO_H_
#define GLINFER_CLI_PHOTO_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace glinfer::cli {

using Rgb = std::array<uint8_t, 3>;

// Pixels in rows from the top, with no padding.
struct Photo {
  Photo(int width, int height)
      : width(width), height(height), pixels(size_t{1} * width * height) {}

  Rgb& at(int x, int y) { return pixels[size_t{1} * y * width + x]; }
  const Rgb& at(int x, int y) const {
    return pixels[size_t{1} * y * width + x];
  }

  int width;
  int height;
  std::vector<Rgb> pixels;
};

inline constexpr int kMaxPhotoSide = 16384;

// Decodes a PNG, JPEG or BMP file and turns it upright as its EXIF data says.
// Alpha is dropped.
absl::StatusOr<Photo> DecodePhoto(absl::string_view file);

// The width and height that DecodePhoto would give, from the headers alone.
absl::StatusOr<std::array<int, 2>> PhotoSize(absl::string_view file);

// The means of blocks of `factor` x `factor` pixels. The last row and column
// repeat to fill their blocks.
Photo Shrink(const Photo& photo, int factor);

std::string EncodePng(const Photo& photo);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_PHOTO_H_
