// Reads lines as options, and applies the switches of the quirk table in them.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "gl/quirks.h"
#include "runtime/options.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::vector<std::string> words = absl::StrSplit(
      absl::string_view(reinterpret_cast<const char*>(data), size), '\n');
  const absl::StatusOr<glinfer::Options> options = glinfer::ParseOptions(words);
  if (!options.ok()) {
    // Whatever was given, the error is one line.
    if (absl::StrContains(options.status().message(), '\r')) std::abort();
    return 0;
  }
  if (!(options->compile.tune_seconds >= 0)) std::abort();
  glinfer::gl::Capabilities capabilities;
  glinfer::gl::ApplyQuirks(options->device.quirks, capabilities).IgnoreError();
  return 0;
}
