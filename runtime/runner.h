// Runs some nodes of a model at whatever shapes and bindings they are given.
// Model and the delegate are both thin layers over this.

#ifndef GLINFER_RUNTIME_RUNNER_H_
#define GLINFER_RUNTIME_RUNNER_H_

#include <list>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/binding.h"
#include "runtime/executable.h"
#include "runtime/variant.h"

namespace glinfer {

class FrameFeeder;

// Inputs and outputs are numbered as in the part, variables included. Changing
// them is cheap: lowering and compiling wait until their results are needed.
class Runner {
 public:
  static constexpr size_t kMaxPlans = 8;

  // Starts with the declared shapes, and everything in host memory.
  Runner(std::shared_ptr<Device> device, CompileOptions options,
         ops::Part part);
  ~Runner();

  const ops::Part& part() const { return part_; }

  void Resize(int input, const Shape& dims);
  void SetImageInput(int input, const ImageInput& image);
  absl::Status BindInput(int input, const Binding& binding);
  absl::Status BindOutput(int output, const Binding& binding,
                          const std::optional<TextureOutput>& mask = {});
  // Whether a run gives the host nothing to wait for.
  bool outputs_stay_on_gpu() const;

  // The result's graph moves away when it is compiled.
  absl::StatusOr<const LoweredVariant*> Lower();
  // Compiles, and leaves the bindings for Compile to apply and check.
  absl::Status Precompile();
  absl::StatusOr<Executable*> Compile();

  absl::StatusOr<absl::Span<char>> LendInput(int input);
  absl::StatusOr<FrameMatrix> SetFrame(int input, const Frame& frame);

  // As in Executable, but a list may stop short, and pointers for images and
  // for tensors that are bound are ignored.
  absl::Status Run(absl::Span<const void* const> inputs,
                   absl::Span<void* const> outputs);
  absl::Status Start(absl::Span<const void* const> inputs,
                     bool defer_guard = false);
  absl::Status Wait(absl::Span<void* const> outputs);
  // Whether a run has started and has not been waited for.
  bool running() const { return running_; }

 private:
  struct Plan {
    Variant variant;
    LoweredVariant lowered;
    std::unique_ptr<Executable> executable;
  };

  // Lets go of the plan if `value` differs from `setting`.
  template <typename T>
  void Change(T& setting, const T& value);
  absl::StatusOr<Storage> StorageFor(const Binding& binding,
                                     const Storage& present) const;
  absl::Status TakeInputs(absl::Span<const void* const> inputs);
  void TakeOutputs(absl::Span<void* const> outputs);

  const std::shared_ptr<Device> device_;
  const CompileOptions options_;
  const ops::Part part_;
  Variant variant_;
  std::vector<Binding> inputs_;
  std::vector<Binding> outputs_;

  std::list<Plan> plans_;  // The last used first.
  // Both are null once the variant has changed, until they are needed again.
  Plan* plan_ = nullptr;
  Executable* bound_ = nullptr;  // The plan's, with the bindings applied.
  bool running_ = false;
  // For each image input that has given `bound_` a frame.
  std::vector<std::unique_ptr<FrameFeeder>> feeders_;

  // For the graph's ends. They are kept so that a run allocates nothing.
  std::vector<const void*> sources_;
  std::vector<void*> targets_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_RUNNER_H_
