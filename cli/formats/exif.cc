#include "cli/formats/exif.h"

#include <libexif/exif-data.h>
#include <libexif/exif-loader.h>
#include <webp/demux.h>

#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace glinfer::cli {
namespace {

using Exif = std::unique_ptr<ExifData, void (*)(ExifData*)>;

const uint8_t* Data(absl::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

Exif InJpeg(absl::string_view file) {
  const std::unique_ptr<ExifLoader, void (*)(ExifLoader*)> loader(
      exif_loader_new(), exif_loader_unref);
  exif_loader_write(loader.get(), const_cast<uint8_t*>(Data(file)),
                    file.size());
  return {exif_loader_get_data(loader.get()), exif_data_unref};
}

// The library wants the header that JPEG has, which a chunk may lack.
Exif InChunk(absl::string_view chunk) {
  constexpr absl::string_view kHeader("Exif\0\0", 6);
  const std::string data =
      absl::StrCat(kHeader, absl::StripPrefix(chunk, kHeader));
  return {exif_data_new_from_data(Data(data), data.size()), exif_data_unref};
}

// After 8 bytes, a PNG file is chunks of a length, a name, data and a checksum.
absl::string_view PngChunk(absl::string_view file) {
  for (size_t at = 8; at + 12 <= file.size();) {
    const size_t length =
        exif_get_long(Data(file) + at, EXIF_BYTE_ORDER_MOTOROLA);
    if (file.substr(at + 4, 4) == "eXIf") return file.substr(at + 8, length);
    at += length + 12;
  }
  return "";
}

absl::string_view WebpChunk(absl::string_view file) {
  const WebPData data = {Data(file), file.size()};
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> webp(
      WebPDemux(&data), WebPDemuxDelete);
  WebPChunkIterator found;
  if (!WebPDemuxGetChunk(webp.get(), "EXIF", 1, &found)) return "";
  return {reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size};
}

}  // namespace

int Orientation(absl::string_view file, FileType type) {
  if (type == FileType::kBmp) return 1;
  const Exif exif = type == FileType::kJpeg  ? InJpeg(file)
                    : type == FileType::kPng ? InChunk(PngChunk(file))
                                             : InChunk(WebpChunk(file));
  if (exif == nullptr) return 1;
  const ExifEntry* tag =
      exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (tag == nullptr || tag->size < 2) return 1;
  const int value =
      exif_get_short(tag->data, exif_data_get_byte_order(exif.get()));
  return value >= 1 && value <= 8 ? value : 1;
}

}  // namespace glinfer::cli
