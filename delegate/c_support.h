// What the files that implement C functions share.

#ifndef GLINFER_DELEGATE_C_SUPPORT_H_
#define GLINFER_DELEGATE_C_SUPPORT_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "delegate/c_api.h"
#include "runtime/model.h"

struct GlinferModel {
  glinfer::Model model;
};

namespace glinfer {

// The strings of an array that ends with a null, or is null.
std::vector<std::string> OptionWords(const char* const* options);

// Returns 1, or else 0 after keeping the error for glinfer_last_error. It is an
// error if one of `required` is null.
int Try(std::initializer_list<const void*> required,
        absl::FunctionRef<absl::Status()> work) noexcept;

// Null after a failure, as in Try.
TfLiteDelegate* NewDelegate(
    absl::FunctionRef<std::vector<std::string>()> options) noexcept;

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_C_SUPPORT_H_
