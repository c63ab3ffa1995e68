#include "cli/photo.h"

#include <libexif/exif-data.h>
#include <libexif/exif-loader.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <cstring>
#include <memory>

#include "absl/strings/str_cat.h"

namespace glinfer::cli {
namespace {

// The value of the EXIF orientation tag, 1 to 8. 1 is upright.
int Orientation(const uint8_t* file, int size) {
  const std::unique_ptr<ExifLoader, void (*)(ExifLoader*)> loader(
      exif_loader_new(), exif_loader_unref);
  exif_loader_write(loader.get(), const_cast<uint8_t*>(file), size);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_loader_get_data(loader.get()), exif_data_unref);
  if (exif == nullptr) return 1;
  const ExifEntry* tag =
      exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (tag == nullptr || tag->size < 2) return 1;
  const int value =
      exif_get_short(tag->data, exif_data_get_byte_order(exif.get()));
  return value >= 1 && value <= 8 ? value : 1;
}

Photo Upright(Photo stored, int orientation) {
  if (orientation == 1) return stored;
  // Orientations 5 to 8 are 1 to 4 of the transposed image.
  const bool transposed = orientation > 4;
  const int turn = (orientation - 1) % 4;
  const bool flip_x = turn == 1 || turn == 2;
  const bool flip_y = turn >= 2;
  Photo photo = transposed ? Photo(stored.height, stored.width)
                           : Photo(stored.width, stored.height);
  for (int y = 0; y < photo.height; ++y) {
    for (int x = 0; x < photo.width; ++x) {
      const int u = flip_x ? photo.width - 1 - x : x;
      const int v = flip_y ? photo.height - 1 - y : y;
      photo.at(x, y) = transposed ? stored.at(v, u) : stored.at(u, v);
    }
  }
  return photo;
}

}  // namespace

absl::StatusOr<Photo> DecodePhoto(absl::string_view file) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(file.data());
  const int size = std::min<size_t>(file.size(), INT32_MAX);
  int width = 0, height = 0, channels = 0;
  if (!stbi_info_from_memory(bytes, size, &width, &height, &channels)) {
    return absl::InvalidArgumentError("not a PNG, JPEG, BMP or .npy file");
  }
  height = std::abs(height);  // Negative in a BMP file stored from the top.
  if (std::max(width, height) > kMaxPhotoSide) {
    return absl::InvalidArgumentError(absl::StrCat("the image is ", width, "x",
                                                   height, "; the limit is ",
                                                   kMaxPhotoSide, " a side"));
  }
  const std::unique_ptr<uint8_t, void (*)(void*)> pixels(
      stbi_load_from_memory(bytes, size, &width, &height, &channels, 3),
      stbi_image_free);
  if (pixels == nullptr || width < 1 || height < 1) {
    return absl::InvalidArgumentError("the image is damaged or cut off");
  }
  Photo photo(width, height);
  std::memcpy(photo.pixels.data(), pixels.get(),
              photo.pixels.size() * sizeof(Rgb));
  return Upright(std::move(photo), Orientation(bytes, size));
}

std::string EncodePng(const Photo& photo) {
  std::string file;
  stbi_write_png_to_func(
      [](void* file, void* bytes, int size) {
        static_cast<std::string*>(file)->append(static_cast<char*>(bytes),
                                                size);
      },
      &file, photo.width, photo.height, sizeof(Rgb), photo.pixels.data(), 0);
  return file;
}

}  // namespace glinfer::cli
