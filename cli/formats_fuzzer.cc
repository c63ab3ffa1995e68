// Feeds the same bytes to each parser of the runner's own.

#include <cstddef>
#include <cstdint>

#include "cli/labels.h"
#include "cli/metadata.h"
#include "cli/npy.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using glinfer::cli::Labels;
  const absl::string_view file(reinterpret_cast<const char*>(data), size);
  glinfer::cli::DecodeNpy(file).IgnoreError();
  glinfer::cli::ReadMetadata({data, size}, "").IgnoreError();
  if (const absl::StatusOr<Labels> labels = Labels::Parse(file); labels.ok()) {
    labels->ForClasses(2).IgnoreError();
  }
  return 0;
}
