// An OpenGL ES 3.1 context that any thread may use.

#ifndef GLINFER_GL_CONTEXT_H_
#define GLINFER_GL_CONTEXT_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/device_info.h"
#include "gl/capabilities.h"
#include "gl/context_options.h"

namespace glinfer::gl {

class EglContext;

// The devices that offer OpenGL ES 3.1, real GPUs first. Fails if none does.
absl::StatusOr<std::vector<DeviceInfo>> ListDevices();

// Whether this process was forked from one that had used the GPU. Every call
// then fails with a message that says so, and destructors leave the driver
// alone.
bool InForkedChild();

// Every object of this folder keeps its context alive and enters it by itself,
// so it may be made, used and destroyed on any thread.
class Context : public std::enable_shared_from_this<Context> {
 public:
  static absl::StatusOr<std::shared_ptr<Context>> Create(
      const ContextOptions& options = {});
  ~Context();

  const Capabilities& capabilities() const { return capabilities_; }
  const DeviceInfo& info() const { return capabilities_.info; }

  // True for the caller's own context, whose bindings must be put back.
  bool borrowed() const;

  // Calls `work` with the context current and other threads locked out, and
  // returns its error or else the GL error that it caused. Afterwards the
  // thread's context and pending GL errors are as they were. Entering costs a
  // few microseconds and nesting nothing, so wrap a sequence of calls in one.
  absl::Status Run(absl::FunctionRef<absl::Status()> work);

  // The same, for work that makes a value.
  template <typename T>
  absl::StatusOr<T> Make(absl::FunctionRef<absl::StatusOr<T>()> work) {
    absl::StatusOr<T> result;
    const absl::Status status = Run([&] { return (result = work()).status(); });
    if (!status.ok()) return status;
    return result;
  }

  // Asks the driver whether the GPU was reset, which drops queued work and may
  // raise no error. The outermost Run ends with this. For use inside Run.
  absl::Status CheckForReset();

  // Starts all the work queued so far.
  absl::Status Flush();

  // Waits for all the work queued so far.
  absl::Status Finish();

  // Whether work that may use mapped memory was queued since the last Finish.
  bool busy() const { return busy_; }
  void MarkBusy() { busy_ = true; }

  // Deletes an object now, or at the next Run if the context is out of reach.
  using Deleter = void (*)(uintptr_t name);
  void Delete(Deleter deleter, uintptr_t name);

  // A sampler with no filtering or mipmaps, under which any texture is
  // complete.
  uint32_t nearest_sampler() const { return nearest_sampler_; }

 private:
  Context(std::unique_ptr<EglContext> egl, Capabilities capabilities);

  absl::Status RunInside(absl::FunctionRef<absl::Status()> work);

  std::unique_ptr<EglContext> egl_;
  Capabilities capabilities_;
  uint32_t (*get_reset_status_)() = nullptr;
  uint32_t nearest_sampler_ = 0;
  std::atomic<bool> busy_ = false;

  std::recursive_mutex mutex_;  // Guards the context and what follows.
  bool inside_ = false;
  bool lost_ = false;
  std::vector<std::pair<Deleter, uintptr_t>> to_delete_;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_CONTEXT_H_
