// Keeps the variable tensors of a Runner on the GPU.

#ifndef GLINFER_RUNTIME_VARIABLES_H_
#define GLINFER_RUNTIME_VARIABLES_H_

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "gl/buffer.h"
#include "runtime/runner.h"

namespace glinfer {

// Each variable has two buffers. A run reads one and writes the other, and then
// they change places.
class Variables {
 public:
  // Call before a run. The first call, and the first after Reset, makes the
  // buffers and fills them with the tensors' zero points.
  absl::Status Bind(Device& device, Runner& runner);

  // Call after a run has started.
  void Advance();

  void Reset() { pairs_.clear(); }

 private:
  struct Pair {
    std::shared_ptr<const gl::GlBuffer> read;
    std::shared_ptr<const gl::GlBuffer> written;
  };

  std::vector<Pair> pairs_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_VARIABLES_H_
