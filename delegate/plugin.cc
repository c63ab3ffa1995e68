// The two functions that TFLite looks for in an external delegate.

#include "absl/strings/str_cat.h"
#include "delegate/c_support.h"
#include "delegate/system_log.h"

extern "C" {

// Python passes `count` as an int, which leaves the upper half of a size_t
// undefined. Reading an int is right for both kinds of caller.
GLINFER_API TfLiteDelegate* tflite_plugin_create_delegate(
    const char* const* keys, const char* const* values, int count,
    void (*report_error)(const char*)) {
  TfLiteDelegate* const delegate = glinfer::NewDelegate([&] {
    std::vector<std::string> words(count);
    for (int i = 0; i < count; ++i) {
      words[i] = absl::StrCat(absl::NullSafeStringView(keys[i]), "=",
                              absl::NullSafeStringView(values[i]));
    }
    return words;
  });
  if (delegate != nullptr) return delegate;
  if (report_error != nullptr) {
    report_error(glinfer_last_error());
  } else {
    glinfer::WriteToSystemLog(glinfer_last_error());
  }
  return nullptr;
}

GLINFER_API void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  glinfer_delegate_destroy(delegate);
}

}  // extern "C"
