// The kernel that stands in an interpreter for the nodes of one partition.

#ifndef GLINFER_DELEGATE_PARTITION_H_
#define GLINFER_DELEGATE_PARTITION_H_

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "delegate/tflite_abi.h"
#include "runtime/runner.h"

namespace glinfer {

class Partition {
 public:
  // Without `wait`, Invoke waits only for outputs in host memory.
  Partition(std::shared_ptr<Runner> runner, bool wait);

  // Compiles for the inputs' present shapes, and resizes the outputs.
  absl::Status Prepare(abi::Context& context);

  // The interpreter resets variables by writing to its own memory, so they
  // travel both ways in each run, like any input and output.
  absl::Status Invoke(abi::Context& context);

 private:
  const std::shared_ptr<Runner> runner_;
  const bool wait_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
};

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_PARTITION_H_
