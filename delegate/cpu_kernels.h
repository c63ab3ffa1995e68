// Runs the interpreter's own CPU kernels for nodes that it has handed to us.
//
// An interpreter cannot take nodes back, and it allocates nothing inside a
// partition. But a kernel reaches tensors only through the context that it is
// given. So this class is a context of its own: it shares the interpreter's
// constants, inputs and variables, and owns all that the kernels write. Each
// kernel is made, prepared, invoked and freed in turn, and keeps no state.
//
// A custom op for which the interpreter has no kernel of its own, as where only
// XNNPACK runs it, goes through the host evaluator.

#ifndef GLINFER_DELEGATE_CPU_KERNELS_H_
#define GLINFER_DELEGATE_CPU_KERNELS_H_

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "common/types.h"
#include "delegate/host_graph.h"
#include "delegate/tflite_abi.h"

namespace glinfer {

// Nodes are positions in `host.subgraph`. Control flow and other ops that
// reach past their context must not be among them.
class CpuKernels : abi::Context {
 public:
  CpuKernels(const abi::Context& context, const HostGraph& host);
  CpuKernels(const CpuKernels&) = delete;
  CpuKernels& operator=(const CpuKernels&) = delete;
  ~CpuKernels();

  // Gives a tensor this shape and no data, for Prepare.
  void SetDims(int tensor, const Shape& dims);

  // Infers the shapes of the nodes' outputs. False if one depends on data.
  absl::StatusOr<bool> Prepare(absl::Span<const int> nodes);

  // Runs the nodes. Results other than `outputs` are freed once they are read.
  absl::Status Invoke(absl::Span<const int> nodes,
                      absl::Span<const int> outputs);

  const abi::Tensor& tensor(int index) const { return tensors_[index]; }

 private:
  struct Ownership {
    bool owned = false;
    bool is_temporary = false;
    // Stands in for the interpreter's arena. A tensor on the heap owns its
    // data itself, since kernels may free or reallocate that.
    std::unique_ptr<void, decltype(&std::free)> arena = {nullptr, &std::free};
  };

  static abi::Result Resize(abi::Context* self, abi::Tensor* tensor,
                            abi::Ints* dims);
  static abi::Result AddTensors(abi::Context* self, int count, int* first);
  static void ReportError(abi::Context* self, const char* format, ...);

  // Returns whether the shapes of the outputs were known before the run.
  absl::StatusOr<bool> RunNode(int position, bool invoke);
  absl::Status EvaluateNode(int position, bool invoke);
  void Own(int index);
  bool Allocate(size_t index);
  void FreeData(size_t index);
  // Frees all that the tensors from `first` on own, and drops them.
  void DropFrom(size_t first);

  // Members that later releases add to the context read as null.
  [[maybe_unused]] void* later_members_[16] = {};
  const HostGraph& host_;
  std::vector<abi::Tensor> tensors_;
  std::vector<Ownership> ownership_;
  std::string error_;  // The first that a kernel has reported.
};

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_CPU_KERNELS_H_
