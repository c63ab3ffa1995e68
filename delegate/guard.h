// Keeps exceptions, such as a failed allocation, from crossing into C.

#ifndef GLINFER_DELEGATE_GUARD_H_
#define GLINFER_DELEGATE_GUARD_H_

#include <exception>
#include <new>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace glinfer {

// Calls `work`, and `report` with the message if it fails. Returns success.
inline bool Guard(absl::FunctionRef<absl::Status()> work,
                  absl::FunctionRef<void(absl::string_view)> report) noexcept {
  try {
    const absl::Status status = work();
    if (!status.ok()) report(status.message());
    return status.ok();
  } catch (const std::bad_alloc&) {
    report("out of memory");
  } catch (const std::exception& error) {
    report(error.what());
  }
  return false;
}

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_GUARD_H_
