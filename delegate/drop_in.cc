// The entry points of Google's GPU delegate, so that an app switches by linking
// this instead. The app keeps Google's header; the layout here matches it.

#include <cstdint>

#include "absl/strings/str_cat.h"
#include "delegate/c_support.h"
#include "delegate/system_log.h"
#include "delegate/tflite_abi.h"

extern "C" {

struct TfLiteGpuDelegateOptionsV2 {
  int32_t precision_loss = -1;  // Neither allowed nor forbidden.
  int32_t preference = 0;
  int32_t priorities[3] = {1, 0, 0};  // Precision first.
  int64_t flags = 1;                  // Quantized models are allowed.
  int32_t max_partitions = 1;
  const char* serialization_dir = nullptr;
  const char* model_token = nullptr;
};
static_assert(sizeof(void*) != 8 || sizeof(TfLiteGpuDelegateOptionsV2) == 56);

// NOLINTNEXTLINE: with or without its defaults, the struct is returned in
// memory.
GLINFER_API TfLiteGpuDelegateOptionsV2 TfLiteGpuDelegateOptionsV2Default() {
  return {};
}

GLINFER_API TfLiteDelegate* TfLiteGpuDelegateV2Create(
    const TfLiteGpuDelegateOptionsV2* given) {
  const auto options = given ? *given : TfLiteGpuDelegateOptionsV2();
  TfLiteDelegate* const delegate = glinfer::NewDelegate([&] {
    // Google reads any value but -1 and 0 as true.
    const int loss = options.precision_loss;
    std::vector<std::string> words = {
        absl::StrCat("is_precision_loss_allowed=",
                     loss == -1 || loss == 0 ? loss : 1),
        absl::StrCat("inference_preference=", options.preference),
        absl::StrCat("inference_priority1=", options.priorities[0]),
        absl::StrCat("inference_priority2=", options.priorities[1]),
        absl::StrCat("inference_priority3=", options.priorities[2]),
        absl::StrCat("experimental_flags=", options.flags),
        absl::StrCat("max_delegated_partitions=", options.max_partitions)};
    if (options.serialization_dir != nullptr) {
      words.push_back(
          absl::StrCat("serialization_dir=", options.serialization_dir));
    }
    return words;
  });
  if (delegate == nullptr) {
    glinfer::WriteToSystemLog(glinfer_last_error());
    return nullptr;
  }
  // An interpreter allocates its tensors when it applies a delegate that lacks
  // this flag, as Google's does. Apps rely on that, and never ask for it.
  reinterpret_cast<glinfer::abi::Delegate*>(delegate)->flags &=
      ~glinfer::abi::kAllowDynamicTensors;
  return delegate;
}

GLINFER_API void TfLiteGpuDelegateV2Delete(TfLiteDelegate* delegate) {
  glinfer_delegate_destroy(delegate);
}

}  // extern "C"
