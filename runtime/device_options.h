// How to open a Device.

#ifndef GLINFER_RUNTIME_DEVICE_OPTIONS_H_
#define GLINFER_RUNTIME_DEVICE_OPTIONS_H_

#include <optional>
#include <string>

#include "gl/context_options.h"

namespace glinfer {

// Also has `context`, `device`, `limits` and `quirks`.
struct DeviceOptions : gl::ContextOptions {
  // Where compiled programs and tuned schedules are kept. Unset, it is
  // "glinfer" in the user's cache folder. Empty turns the cache off.
  std::optional<std::string> cache_dir;
  // Whether helper threads share large transfers. They only get in the way in a
  // process that keeps every core busy.
  bool parallel_copies = true;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_DEVICE_OPTIONS_H_
