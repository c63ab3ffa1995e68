// An end of a graph is an input, an output or a check. This says where one is
// during a run.

#ifndef GLINFER_RUNTIME_END_H_
#define GLINFER_RUNTIME_END_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "common/kernel.h"
#include "runtime/binding.h"
#include "runtime/state.h"
#include "runtime/transfer.h"

namespace glinfer {

// An end is in its state or in a buffer that it holds, if it has one of those;
// or else where its binding says, which for host memory is a channel. It
// outlives changes of shape.
class End {
 public:
  // Errors begin with `name`.
  End(Device& device, gl::HostAccess access, std::string name)
      : device_(&device), name_(std::move(name)), channel_(access) {}

  const std::string& name() const { return name_; }

  // Says what the end is in the present module. Call it before those below.
  void SetTensor(const Tensor& tensor, int64_t host_bytes);

  // Fails unless the object exists and can hold the tensor.
  absl::Status Check(const Binding& wanted) const;

  // Where kernels find the tensor now. Of a texture, only the id counts.
  absl::StatusOr<gl::BufferRange> Locate();

  absl::StatusOr<absl::Span<char>> Lend();
  Channel& channel() { return channel_; }
  // Whether the last Locate chose the channel, for a tensor that is not empty.
  bool crossed() const { return crossed_; }
  bool is_on_host() const {
    return !state && !held && binding.kind == Binding::kHost;
  }

  // Makes `held` a new buffer of zeros.
  absl::Status Hold();

  // Fails if both are bound to one texture or to ranges that overlap.
  absl::Status CheckApartFrom(const End& output) const;

  Binding binding;
  std::shared_ptr<State> state;
  // Whether an output takes the buffer that its state is in already.
  bool is_in_place = false;
  std::shared_ptr<const gl::GlBuffer> held;

 private:
  absl::Status CheckObject(const Binding& wanted) const;
  absl::Status Named(const absl::Status& status) const;

  Device* device_;
  std::string name_;
  Tensor tensor_;
  int64_t bytes_ = 0;
  Channel channel_;
  bool crossed_ = false;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_END_H_
