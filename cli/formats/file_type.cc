#include "cli/formats/file_type.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace glinfer::cli {
namespace {

using std::string_view_literals::operator""sv;

// In the patterns of first bytes, a question mark stands for any byte.
constexpr std::pair<std::string_view, FileType> kReadable[] = {
    {"\xFF\xD8\xFF", FileType::kJpeg},
    {"\x89PNG", FileType::kPng},
    {"BM", FileType::kBmp},
    {"RIFF????WEBP", FileType::kWebp},
    {"RIFF????WAVE", FileType::kWav},
    {"RF64????WAVE", FileType::kWav},
    {"\x93NUMPY", FileType::kNpy},
    {"PK\3\4", FileType::kNpz},
};

constexpr char kToPhoto[] = "convert it to JPEG or PNG";
constexpr char kToWav[] = "convert it to WAV";
constexpr char kToGstreamer[] =
    "run the model on it with the GStreamer element glinfer "
    "(docs/gstreamer.md)";

constexpr struct {
  std::string_view pattern;
  const char* name;
  const char* advice;
} kUnreadable[] = {
    {"????ftyphe", "a HEIC photo", kToPhoto},
    {"????ftypmif1", "a HEIF photo", kToPhoto},
    {"????ftypavi", "an AVIF photo", kToPhoto},
    {"????ftypcrx", "a raw photo", kToPhoto},
    {"????ftypM4A", "M4A audio", kToWav},
    {"????ftyp", "an MP4 or QuickTime video", kToGstreamer},
    {"\x1A\x45\xDF\xA3", "a Matroska or WebM video", kToGstreamer},
    {"RIFF????AVI", "an AVI video", kToGstreamer},
    {"\0\0\1\xBA"sv, "an MPEG video", kToGstreamer},
    {"\0\0\0\1"sv, "an H.264 or H.265 video", kToGstreamer},
    {"YUV4MPEG", "a Y4M video", kToGstreamer},
    {"GIF8", "a GIF image", kToPhoto},
    {"II*\0"sv, "a TIFF or raw photo", kToPhoto},
    {"MM\0*"sv, "a TIFF or raw photo", kToPhoto},
    {"\xFF\x0A", "a JPEG XL photo", kToPhoto},
    {"????JXL ", "a JPEG XL photo", kToPhoto},
    {"%PDF", "a PDF document", kToPhoto},
    {"ID3", "MP3 audio", kToWav},
    {"\xFF\xFB", "MP3 audio", kToWav},
    {"fLaC", "FLAC audio", kToWav},
    {"OggS", "Ogg audio", kToWav},
    {"????TFL3", "a model", "give one model, and then its inputs"},
};

bool Matches(absl::string_view start, std::string_view pattern) {
  return start.size() >= pattern.size() &&
         std::equal(
             pattern.begin(), pattern.end(), start.begin(),
             [](char wanted, char c) { return wanted == '?' || wanted == c; });
}

}  // namespace

absl::StatusOr<FileType> TypeOfFile(absl::string_view start) {
  if (start.empty()) return absl::InvalidArgumentError("the file is empty");
  for (const auto& [pattern, type] : kReadable) {
    if (Matches(start, pattern)) return type;
  }
  for (const auto& [pattern, name, advice] : kUnreadable) {
    if (!Matches(start, pattern)) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "this is ", name, ", which is not read as an input; ", advice));
  }
  return absl::InvalidArgumentError(
      "not a JPEG, PNG, WebP, BMP, WAV, .npy or .npz file");
}

}  // namespace glinfer::cli
