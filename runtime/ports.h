// The ends of a compiled graph: where each input, output and check is during a
// run, and its way to or from the host.

#ifndef GLINFER_RUNTIME_PORTS_H_
#define GLINFER_RUNTIME_PORTS_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "common/plan.h"
#include "gl/texture.h"
#include "runtime/device.h"
#include "runtime/guard_flag.h"
#include "runtime/transfer.h"

namespace glinfer {

gl::TextureSpec SpecOf(const Tensor& tensor);
// The format of a texture that holds four such elements in a texel.
gl::TextureFormat FormatOf(DType element);

// Ports are numbered as the program's first tensors are.
class Ports {
 public:
  Ports(Device& device, const Program& program);

  gl::Context& context() const { return device_.context(); }
  int inputs() const { return inputs_; }
  int size() const { return static_cast<int>(ports_.size()); }
  // The bytes of a port's elements on the host.
  int64_t bytes(int port) const { return ports_[port].bytes; }

  // The id 0 goes back to host memory.
  absl::Status Bind(int port, uint32_t id, int64_t offset);
  // What kernels use: the caller's object, or else one of ours, which is made
  // now if it is the first time. Only `id` has a meaning for a texture.
  absl::StatusOr<gl::BufferRange> Find(int port);
  absl::StatusOr<uint8_t*> Lend(int port);

  bool has_bindings() const;
  // Fails if an output is bound to memory that another port is bound to.
  absl::Status CheckDisjoint() const;

  // What guarded kernels raise. Linking makes one if there is none.
  std::optional<GuardFlag> guard;

  // A null or missing pointer stands for the lent memory. Download waits.
  absl::Status Upload(absl::Span<const void* const> from);
  absl::Status Download(absl::Span<void* const> to);

 private:
  struct Port {
    Tensor tensor;
    int64_t bytes = 0;
    std::optional<gl::BufferRange> bound;
    std::optional<InputChannel> input;
    std::optional<OutputChannel> output;
    std::shared_ptr<const gl::GlTexture> texture;
  };

  std::string NameOf(int port) const;
  absl::Status Refuse(int port, absl::string_view why) const;

  Device& device_;
  const int inputs_;
  std::vector<Port> ports_;
  // Kept between runs, so that a run allocates nothing.
  std::vector<InputChannel::Transfer> uploads_;
  std::vector<OutputChannel::Transfer> downloads_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_PORTS_H_
