#include "cli/formats/photo.h"

#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <turbojpeg.h>
#include <webp/decode.h>

#include <cstring>
#include <memory>
#include <new>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "cli/formats/exif.h"
#include "cli/formats/file_type.h"
#include "common/status_macros.h"
#include "common/types.h"

namespace glinfer::cli {
namespace {

constexpr int kJpegQuality = 90;

using Jpeg = std::unique_ptr<void, int (*)(tjhandle)>;

const uint8_t* Data(absl::string_view file) {
  return reinterpret_cast<const uint8_t*>(file.data());
}

int Size(absl::string_view file) {
  return std::min<size_t>(file.size(), INT32_MAX);
}

absl::Status Damaged() {
  return absl::InvalidArgumentError("the image is damaged or cut off");
}

// Orientations 5 to 8 are 1 to 4 of the transposed image.
bool IsTransposed(int orientation) { return orientation > 4; }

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

// Hands a file to stb, which would go on with zeros past its end.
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

// Each decoder fills a photo of the stored size, and says whether it could.
bool DecodePngOrBmp(absl::string_view file, Photo& photo) {
  int width = 0, height = 0;
  const stbi_io_callbacks callbacks = {Source::Read, Source::Skip,
                                       Source::AtEnd};
  Source source = {file};
  const std::unique_ptr<uint8_t, void (*)(void*)> pixels(
      stbi_load_from_callbacks(&callbacks, &source, &width, &height, nullptr,
                               3),
      stbi_image_free);
  if (pixels == nullptr || source.cut_off) return false;
  std::memcpy(photo.bytes(), pixels.get(), photo.pixels.size() * sizeof(Rgb));
  return true;
}

bool DecodeWebp(absl::string_view file, Photo& photo) {
  return WebPDecodeRGBInto(Data(file), file.size(), photo.bytes(),
                           photo.pixels.size() * sizeof(Rgb),
                           photo.width * sizeof(Rgb)) != nullptr;
}

bool DecodeJpeg(absl::string_view file, bool is_cmyk, Photo& photo) {
  const Jpeg jpeg(tjInitDecompress(), tjDestroy);
  std::vector<uint8_t> inks(is_cmyk ? 4 * photo.pixels.size() : 0);
  if (tjDecompress2(jpeg.get(), Data(file), file.size(),
                    is_cmyk ? inks.data() : photo.bytes(), photo.width, 0,
                    photo.height, is_cmyk ? TJPF_CMYK : TJPF_RGB,
                    TJFLAG_LIMITSCANS) != 0) {
    // Cameras write files with these flaws, which spoil no pixel.
    const absl::string_view flaw = tjGetErrorStr2(jpeg.get());
    if (!absl::StrContains(flaw, "extraneous bytes") &&
        !absl::StrContains(flaw, "Invalid SOS parameters") &&
        !absl::StrContains(flaw, "unknown JFIF revision")) {
      return false;
    }
  }
  // Each ink is stored as the share of light that it lets through.
  for (size_t i = 0; i < inks.size(); i += 4) {
    for (int c = 0; c < 3; ++c) {
      photo.pixels[i / 4][c] = (inks[i + c] * inks[i + 3] + 127) / 255;
    }
  }
  return true;
}

struct Header {
  FileType type;
  int width = 0;  // As stored.
  int height = 0;
  bool is_cmyk = false;
  int orientation = 1;
};

absl::StatusOr<Header> ReadHeader(absl::string_view file) {
  ASSIGN_OR_RETURN(const FileType type, TypeOfFile(file));
  Header header = {type};
  int width = 0, height = 0;
  if (type == FileType::kJpeg) {
    int subsampling = 0, colours = 0;
    tjDecompressHeader3(Jpeg(tjInitDecompress(), tjDestroy).get(), Data(file),
                        file.size(), &width, &height, &subsampling, &colours);
    header.is_cmyk = colours == TJCS_CMYK || colours == TJCS_YCCK;
  } else if (type == FileType::kWebp) {
    WebPBitstreamFeatures webp = {};
    WebPGetFeatures(Data(file), file.size(), &webp);
    if (webp.has_animation) {
      return absl::InvalidArgumentError(
          "this is an animated WebP; convert one frame to JPEG or PNG");
    }
    width = webp.width;
    height = webp.height;
  } else if (type == FileType::kPng || type == FileType::kBmp) {
    stbi_info_from_memory(Data(file), Size(file), &width, &height, nullptr);
  } else {
    return absl::InvalidArgumentError(
        "not a photo; only photos can be given several at a time");
  }
  if (width < 1 || height == 0) return Damaged();
  // The height is negative in a BMP file that is stored from the top.
  const int64_t rows = std::abs(int64_t{height});
  if (width > kMaxPhotoSide || rows > kMaxPhotoSide) {
    return absl::InvalidArgumentError(absl::StrCat("the image is ", width, "x",
                                                   rows, "; the limit is ",
                                                   kMaxPhotoSide, " a side"));
  }
  header.width = width;
  header.height = rows;
  header.orientation = Orientation(file, type);
  return header;
}

std::string EncodeJpeg(const Photo& photo) {
  uint8_t* bytes = nullptr;
  unsigned long size = 0;  // NOLINT(google-runtime-int): the library's type.
  const int result =
      tjCompress2(Jpeg(tjInitCompress(), tjDestroy).get(),
                  photo.pixels[0].data(), photo.width, 0, photo.height,
                  TJPF_RGB, &bytes, &size, TJSAMP_420, kJpegQuality, 0);
  const std::unique_ptr<uint8_t, void (*)(uint8_t*)> owner(bytes, tjFree);
  if (result != 0) throw std::bad_alloc();  // Nothing else can go wrong.
  return {bytes, bytes + size};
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

}  // namespace

absl::StatusOr<std::array<int, 2>> PhotoSize(absl::string_view file) {
  ASSIGN_OR_RETURN(const Header header, ReadHeader(file));
  return IsTransposed(header.orientation)
             ? std::array{header.height, header.width}
             : std::array{header.width, header.height};
}

absl::StatusOr<Photo> DecodePhoto(absl::string_view file) {
  ASSIGN_OR_RETURN(const Header header, ReadHeader(file));
  Photo stored(header.width, header.height);
  const bool is_jpeg = header.type == FileType::kJpeg;
  const bool decoded = is_jpeg ? DecodeJpeg(file, header.is_cmyk, stored)
                       : header.type == FileType::kWebp
                           ? DecodeWebp(file, stored)
                           : DecodePngOrBmp(file, stored);
  if (!decoded) return Damaged();
  Photo photo = Upright(std::move(stored), header.orientation);
  photo.is_jpeg = is_jpeg;
  return photo;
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

File EncodePhoto(const Photo& photo, const std::string& stem) {
  return photo.is_jpeg ? File{stem + ".jpg", EncodeJpeg(photo)}
                       : File{stem + ".png", EncodePng(photo)};
}

}  // namespace glinfer::cli
