// The error flags of the current context.

#ifndef GLINFER_GL_ERRORS_H_
#define GLINFER_GL_ERRORS_H_

#include <cstdint>

#include "absl/status/status.h"

namespace glinfer::gl {

// Clears the flags and returns the gravest.
absl::Status TakeError();

absl::Status ContextLostError();

// Clears the flags that the caller left, and raises them again on destruction.
// GL has no way to set a flag but to commit the error.
class SavedErrors {
 public:
  SavedErrors();
  SavedErrors(const SavedErrors&) = delete;
  SavedErrors& operator=(const SavedErrors&) = delete;
  ~SavedErrors();

  bool context_lost() const;

 private:
  uint32_t flags_;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_ERRORS_H_
