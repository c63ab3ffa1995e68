// Image files.

#ifndef GLINFER_CLI_FORMATS_PHOTO_H_
#define GLINFER_CLI_FORMATS_PHOTO_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "cli/formats/files.h"

namespace glinfer::cli {

using Rgb = std::array<uint8_t, 3>;

// Pixels in rows from the top, with no padding.
struct Photo {
  Photo(int width, int height)
      : width(width), height(height), pixels(size_t{1} * width * height) {}

  uint8_t* bytes() { return reinterpret_cast<uint8_t*>(pixels.data()); }
  Rgb& at(int x, int y) { return pixels[size_t{1} * y * width + x]; }
  const Rgb& at(int x, int y) const {
    return pixels[size_t{1} * y * width + x];
  }

  int width;
  int height;
  std::vector<Rgb> pixels;
  bool is_jpeg = false;  // Whether the pixels came from a JPEG file.
};

inline constexpr int kMaxPhotoSide = 16384;

// Decodes a JPEG, PNG, WebP or BMP file and turns it upright as its EXIF data
// says. Alpha is dropped.
absl::StatusOr<Photo> DecodePhoto(absl::string_view file);

// The width and height that DecodePhoto would give, from the headers alone.
absl::StatusOr<std::array<int, 2>> PhotoSize(absl::string_view file);

// The means of blocks of `factor` x `factor` pixels. The last row and column
// repeat to fill their blocks.
Photo Shrink(const Photo& photo, int factor);

// A JPEG file if the pixels came from one, which is ten times quicker to write,
// and otherwise a PNG file. The path is `stem` and the extension.
File EncodePhoto(const Photo& photo, const std::string& stem);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_PHOTO_H_
