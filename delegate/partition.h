// The kernel that stands in an interpreter for the nodes of one partition.

#ifndef GLINFER_DELEGATE_PARTITION_H_
#define GLINFER_DELEGATE_PARTITION_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "delegate/claim.h"
#include "delegate/log.h"
#include "delegate/tflite_abi.h"

namespace glinfer {

// Whenever the GPU fails, the interpreter's CPU kernels run the nodes instead,
// until the shapes change. With strict=1, or once one of its tensors is bound
// to a GL object, the failure is an error.
class Partition {
 public:
  // `executor` is one of the claim's.
  Partition(std::shared_ptr<const Claim> claim, Executor& executor,
            const DelegateOptions& options, std::shared_ptr<Log> log);

  // Compiles for the inputs' present shapes, and resizes the outputs.
  absl::Status Prepare(abi::Context& context, abi::Node& node);

  // The interpreter resets variables by writing to its own memory, so they
  // travel both ways in each run, like any input and output.
  absl::Status Invoke(abi::Context& context, abi::Node& node);

 private:
  absl::Span<const int> results() const;  // The outputs, less the variables.
  absl::Span<const int> variables() const;
  std::vector<Shape> InputDims(const abi::Context& context) const;

  enum Processor { kCpu, kGpu };
  absl::Status InvokeOn(Processor processor, abi::Context& context);

  absl::Status PrepareOnGpu(abi::Context& context);
  absl::Status InvokeOnGpu(abi::Context& context);
  absl::Status PrepareOnCpu(abi::Context& context) const;
  absl::Status InvokeOnCpu(abi::Context& context) const;

  bool MayUseCpu() const;
  void MoveToCpu(const abi::Context& context, const absl::Status& reason);

  const std::shared_ptr<const Claim> claim_;
  Executor& executor_;
  const ops::Part& part_;
  const DelegateOptions options_;
  const std::shared_ptr<Log> log_;

  // The shapes of the inputs, if the GPU has failed at them.
  std::optional<std::vector<Shape>> failed_dims_;
  std::string last_reason_;

  // These are kept so that a run allocates nothing.
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  std::vector<std::vector<char>> saved_variables_;
};

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_PARTITION_H_
