// Lets a host keep inputs and outputs in buffers of its own, outside the
// interpreter's tensors, as LiteRT's CompiledModel does.

#ifndef GLINFER_DELEGATE_TENSOR_BUFFERS_H_
#define GLINFER_DELEGATE_TENSOR_BUFFERS_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "delegate/tflite_abi.h"
#include "runtime/executor.h"

namespace glinfer {

class TensorBuffers {
 public:
  virtual ~TensorBuffers() = default;

  // Says that no CPU node uses this input or output of a partition.
  virtual absl::Status Offer(abi::Context& context, int tensor) = 0;

  // Calls `run`, which runs the executor's part. Meanwhile each of its tensors
  // that is in a buffer has host memory or, only if `on_gpu`, a binding.
  virtual absl::Status Lend(abi::Context& context, Executor& executor,
                            bool on_gpu,
                            absl::FunctionRef<absl::Status()> run) = 0;
};

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_TENSOR_BUFFERS_H_
