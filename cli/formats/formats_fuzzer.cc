// Feeds the same bytes to each of the runner's parsers.

#include <cstddef>
#include <cstdint>

#include "cli/formats/audio.h"
#include "cli/formats/labels.h"
#include "cli/formats/metadata.h"
#include "cli/formats/npy.h"
#include "cli/formats/photo.h"
#include "cli/formats/yolo_notes.h"
#include "cli/formats/zip.h"

namespace glinfer::cli {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view file(reinterpret_cast<const char*>(data), size);
  DecodeNpy(file).IgnoreError();
  DecodeWav(file, 16000).IgnoreError();
  Unzip(file, 1 << 20).IgnoreError();
  ParseYoloNotes(file).IgnoreError();
  ReadMetadata({data, size}, file).IgnoreError();
  if (const absl::StatusOr<Labels> labels = Labels::Parse(file); labels.ok()) {
    labels->ForClasses(2).IgnoreError();
  }
  // Large photos are legal, and only slow.
  if (const auto sides = PhotoSize(file);
      sides.ok() && (*sides)[0] * (*sides)[1] < 1 << 18) {
    DecodePhoto(file).IgnoreError();
  }
  return 0;
}

}  // namespace glinfer::cli
