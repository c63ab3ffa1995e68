#include "cli/photo.h"

#include <libexif/exif-data.h>
#include <libexif/exif-loader.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <cstring>
#include <memory>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "common/types.h"

namespace glinfer::cli {
namespace {

const uint8_t* Data(absl::string_view file) {
  return reinterpret_cast<const uint8_t*>(file.data());
}

int Size(absl::string_view file) {
  return std::min<size_t>(file.size(), INT32_MAX);
}

// Orientations 5 to 8 are 1 to 4 of the transposed image.
bool IsTransposed(int orientation) { return orientation > 4; }

// The value of the EXIF orientation tag, 1 to 8. 1 is upright.
int Orientation(absl::string_view file) {
  const std::unique_ptr<ExifLoader, void (*)(ExifLoader*)> loader(
      exif_loader_new(), exif_loader_unref);
  exif_loader_write(loader.get(), const_cast<uint8_t*>(Data(file)), Size(file));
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
  const bool transposed = IsTransposed(orientation);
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

// Hands a file to the decoder, which would go on with zeros past its end.
struct Source {
  static int Read(void* self, char* bytes, int size) {
    Source& source = *static_cast<Source*>(self);
    const int count = source.rest.copy(bytes, size);
    source.rest.remove_prefix(count);
    source.cut_off |= count == 0 && size > 0;
    return count;
  }
  static void Skip(void* self, int size) {
    absl::string_view& rest = static_cast<Source*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(size, rest.size()));
  }
  static int AtEnd(void* self) {
    return static_cast<Source*>(self)->rest.empty();
  }

  absl::string_view rest;
  bool cut_off = false;
};

}  // namespace

absl::StatusOr<std::array<int, 2>> PhotoSize(absl::string_view file) {
  int width = 0, height = 0;
  if (!stbi_info_from_memory(Data(file), Size(file), &width, &height,
                             nullptr) ||
      width < 1 || height == 0) {
    return absl::InvalidArgumentError(
        "not a PNG, JPEG or BMP image, or a damaged one");
  }
  // The height is negative in a BMP file that is stored from the top.
  const int64_t rows = std::abs(int64_t{height});
  if (width > kMaxPhotoSide || rows > kMaxPhotoSide) {
    return absl::InvalidArgumentError(absl::StrCat("the image is ", width, "x",
                                                   rows, "; the limit is ",
                                                   kMaxPhotoSide, " a side"));
  }
  height = rows;
  if (IsTransposed(Orientation(file))) std::swap(width, height);
  return std::array{width, height};
}

absl::StatusOr<Photo> DecodePhoto(absl::string_view file) {
  RETURN_IF_ERROR(PhotoSize(file).status());
  int width = 0, height = 0;
  const stbi_io_callbacks callbacks = {Source::Read, Source::Skip,
                                       Source::AtEnd};
  Source source = {file};
  const std::unique_ptr<uint8_t, void (*)(void*)> pixels(
      stbi_load_from_callbacks(&callbacks, &source, &width, &height, nullptr,
                               3),
      stbi_image_free);
  if (pixels == nullptr || source.cut_off) {
    return absl::InvalidArgumentError("the image is damaged or cut off");
  }
  Photo photo(width, height);
  std::memcpy(photo.pixels.data(), pixels.get(),
              photo.pixels.size() * sizeof(Rgb));
  return Upright(std::move(photo), Orientation(file));
}

Photo Shrink(const Photo& photo, int factor) {
  Photo small(CeilDiv(photo.width, factor), CeilDiv(photo.height, factor));
  const int count = factor * factor;
  for (int y = 0; y < small.height; ++y) {
    for (int x = 0; x < small.width; ++x) {
      int sums[3] = {};
      for (int i = 0; i < count; ++i) {
        const Rgb& pixel =
            photo.at(std::min(x * factor + i % factor, photo.width - 1),
                     std::min(y * factor + i / factor, photo.height - 1));
        for (int c = 0; c < 3; ++c) sums[c] += pixel[c];
      }
      for (int c = 0; c < 3; ++c)
        small.at(x, y)[c] = (sums[c] + count / 2) / count;
    }
  }
  return small;
}

std::string EncodePng(const Photo& photo) {
  // Differences from the row above, in place of trying every filter on each
  // row.
  [[maybe_unused]] static const int kFilter = stbi_write_force_png_filter = 2;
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
