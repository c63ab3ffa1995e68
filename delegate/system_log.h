// Where messages go when the caller has given no callback.

#ifndef GLINFER_DELEGATE_SYSTEM_LOG_H_
#define GLINFER_DELEGATE_SYSTEM_LOG_H_

#include <cstdio>

#include "absl/strings/string_view.h"

#ifdef __ANDROID__
#include <android/log.h>
#endif

namespace glinfer {

// Writes to stderr, and on Android, where an app has none, also to logcat.
inline void WriteToSystemLog(absl::string_view line) {
  const int size = static_cast<int>(line.size());
  std::fprintf(stderr, "glinfer: %.*s\n", size, line.data());
#ifdef __ANDROID__
  __android_log_print(ANDROID_LOG_WARN, "glinfer", "%.*s", size, line.data());
#endif
}

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_SYSTEM_LOG_H_
