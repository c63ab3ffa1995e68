// The one table of what particular drivers and GPUs need. No other code names
// a vendor.

#ifndef GLINFER_GL_QUIRKS_H_
#define GLINFER_GL_QUIRKS_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gl/capabilities.h"

namespace glinfer::gl {

struct Quirk {
  const char* name;       // Its switch.
  const char* renderers;  // On where GL_RENDERER holds one of "these|words".
  const char* symptom;    // What goes wrong there without it.
  void (*apply)(Capabilities&);
  const char* drivers = nullptr;  // If set, GL_VERSION must hold one of these.
};

absl::Span<const Quirk> Quirks();

// Applies the quirks of the renderer in `capabilities`. `switches` is a list,
// split by commas or spaces, in which "name" forces a quirk on and "-name" off.
absl::Status ApplyQuirks(absl::string_view switches,
                         Capabilities& capabilities);

}  // namespace glinfer::gl

#endif  // GLINFER_GL_QUIRKS_H_
