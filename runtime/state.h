// A tensor that stays on the GPU from one run to the next.

#ifndef GLINFER_RUNTIME_STATE_H_
#define GLINFER_RUNTIME_STATE_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "gl/buffer.h"
#include "runtime/device.h"

namespace glinfer {

// A run reads the current buffer and writes the next one, and the two change
// places once the run has succeeded. A run that updates the state in place uses
// only the current one. The lock of the device's context protects all of this.
class State {
 public:
  // The state starts as `initial`, repeated until it fills `bytes`. An empty
  // string stands for zeros.
  State(Device& device, std::string name, int64_t bytes, std::string initial)
      : device_(device),
        name_(std::move(name)),
        bytes_(bytes),
        initial_(std::move(initial)) {}

  const std::string& name() const { return name_; }  // Quoted, for messages.

  absl::StatusOr<gl::BufferRange> Current();
  absl::StatusOr<gl::BufferRange> Next();
  void Advance();
  // Queue a copy of the current buffer to the next one, and back again.
  absl::Status Save();
  absl::Status Restore();

  // Both move all of the state's bytes.
  absl::Status Read(void* to);
  absl::Status Write(const void* from);
  void Reset();

  // Makes Current and Read fail until the state is written or reset, since a
  // run that changed it in place has failed.
  void Spoil() { contents_ = Contents::kSpoilt; }

 private:
  enum class Contents { kInitial, kInBuffer, kSpoilt };
  using Buffer = std::shared_ptr<const gl::GlBuffer>;

  absl::Status Allocate(Buffer& buffer);
  absl::Status WriteInitial();

  Device& device_;
  const std::string name_;
  const int64_t bytes_;
  const std::string initial_;
  Contents contents_ = Contents::kInitial;
  Buffer current_;  // Both are null until they are needed.
  Buffer next_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_STATE_H_
