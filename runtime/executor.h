// Runs a graph on a device, at whatever shapes and bindings it is given. Model,
// the delegate and ImageProcessor are thin layers over this.

#ifndef GLINFER_RUNTIME_EXECUTOR_H_
#define GLINFER_RUNTIME_EXECUTOR_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gl/counter.h"
#include "runtime/command_tree.h"
#include "runtime/end.h"
#include "runtime/executable.h"
#include "runtime/image/frame_feeder.h"
#include "runtime/module_cache.h"

namespace glinfer {

// Changing an input or an output is cheap: lowering and compiling wait until
// their results are needed. One thread at a time may use an executor. Indices
// must be in range.
class Executor final : public Executable {
 public:
  // Runs nodes of a model, and lowers them again for each new shape. Inputs and
  // outputs are numbered as in the part, variables included. They start at
  // their declared shapes, in host memory.
  Executor(std::shared_ptr<Device> device, const CompileOptions& options,
           ops::Part part);
  // Runs a finished graph, which takes no other shapes, no frames and no masks.
  Executor(std::shared_ptr<Device> device, const CompileOptions& options,
           const Graph& graph);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const ops::Part& part() const { return part_; }

  // ---- Shapes, bindings and state.

  void Resize(int input, const Shape& dims);
  void SetImageInput(int input, const ImageInput& image);
  absl::Status BindInput(int input, const Binding& binding);
  absl::Status BindOutput(int output, const Binding& binding,
                          const std::optional<TextureOutput>& mask = {});
  // Whether a run gives the host nothing to wait for.
  bool outputs_stay_on_gpu() const;
  // Fails if an output is bound to memory that another tensor of `other` is
  // bound to. Both run parts of one subgraph. A run checks its own tensors.
  absl::Status CheckApartFrom(const Executor& other) const;

  // Each run reads `input` from the state, or leaves `output` in it, until the
  // end is bound to something else. The sizes must agree.
  void CarryInput(int input, std::shared_ptr<State> state);
  absl::Status CarryOutput(int output, std::shared_ptr<State> state);

  // ---- Compiling. Each of these does nothing if it is done already.

  // The result loses its nodes when it is compiled.
  absl::StatusOr<const LoweredVariant*> Lower();
  // Whether Compile would accept the graph, at a small part of its cost.
  absl::Status CheckCompilable();
  absl::Status Compile();
  // Compiles, and fails as a run would if a bound object is unfit.
  absl::Status CheckBindings();

  // ---- Running.

  absl::StatusOr<absl::Span<char>> LendInput(int input);
  absl::StatusOr<absl::Span<const char>> LendOutput(int output);
  absl::StatusOr<FrameMatrix> SetFrame(int input, const Frame& frame);

  // Runs and waits. A list may stop short. A null or missing pointer stands for
  // the lent memory, and one for a tensor that is not on the host is ignored.
  absl::Status Run(absl::Span<const void* const> inputs,
                   absl::Span<void* const> outputs);

  // The two halves of Run. Start copies the inputs and submits the work. Wait
  // copies the outputs, and reports a failed check of the graph.
  //
  // A guarded run may have to be repeated, and the caller's GL objects could
  // have changed or been read by then. So with any of those, Start waits to
  // see, unless `defer_guard`. With state it always does, and then also waits
  // for the checks, since a run that fails must not advance the state.
  absl::Status Start(absl::Span<const void* const> inputs,
                     bool defer_guard = false);
  absl::Status Wait(absl::Span<void* const> outputs);
  // Whether a run has started and has not been waited for.
  bool running() const { return running_; }
  Watchdog& watchdog() { return watchdog_; }

  // ---- Measuring, in tuning/measure.cc.

  Summary Describe() const override;  // Empty unless it is compiled.
  absl::StatusOr<double> TimeResident(int runs) override;
  absl::StatusOr<std::vector<double>> Profile(int runs) override;
  absl::StatusOr<TuneResult> Tune(
      double seconds,
      const std::function<void(double)>& progress = nullptr) override;

 private:
  // Whether a run that nobody has looked at may have raised the guard, and when
  // somebody will look.
  enum class Doubt { kNone, kUntilWait, kUntilNextRun };

  void AddInput(const Shape& dims, absl::string_view name);
  void AddOutput(absl::string_view name);
  // Lets go of the module if `wanted` differs from `setting`.
  template <typename Setting>
  void Change(Setting& setting, const Setting& wanted);
  template <typename Setting>
  absl::Status Bind(End& end, const Binding& binding, Setting& setting,
                    const Setting& wanted);
  void ForgetModule();
  void SetState(End& end, std::shared_ptr<State> state);
  std::vector<compiler::Carried> FindCarried() const;
  absl::Status MakeCommands();
  void ListEnds();
  const compiler::Routine& routine() const { return entry_->lowered.routine; }

  absl::Status PrepareRun();
  absl::Status CheckOutputsApart() const;
  absl::Status Submit(absl::Span<const void* const> inputs);
  absl::Status SubmitCommands();
  absl::Status Collect(absl::Span<void* const> outputs);
  absl::Status CollectChecks();
  absl::Status ReportChecks();
  bool HasState() const;
  // Advances the states if the run has succeeded, and otherwise says what has
  // become of them.
  absl::Status EndRun(const absl::Status& status);
  absl::StatusOr<bool> HeedGuard();
  absl::StatusOr<bool> RepeatIfOutOfRange();

  // For measuring. A frame's texture that has not been given has the id 0.
  absl::StatusOr<CommandTree> LocateInputs();

  const std::shared_ptr<Device> device_;
  const ops::Part part_;
  ModuleCache modules_;

  // What the caller has set.
  Variant variant_;
  std::vector<End> inputs_;
  std::vector<End> outputs_;
  std::vector<std::unique_ptr<FrameFeeder>> feeders_;  // Null until needed.

  // For the present variant. The first two are empty until they are needed.
  ModuleCache::Entry* entry_ = nullptr;
  std::optional<CommandTree> commands_;
  std::vector<End> checks_;
  std::vector<End*> ends_;  // In the order of the graph's.
  size_t first_output_ = 0;
  std::vector<std::shared_ptr<State>> updated_;  // The states written in place.

  // The last run. The lists are kept, so that a run allocates nothing.
  bool running_ = false;
  bool has_written_state_ = false;
  bool has_saved_state_ = false;
  Watchdog watchdog_;
  Doubt doubt_ = Doubt::kNone;
  std::optional<gl::GlCounter> guard_;   // Above zero, it is raised.
  std::vector<gl::BufferRange> places_;  // Where each of `ends_` was.
  std::vector<Channel::Input> uploads_;
  std::vector<Channel::Output> downloads_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_EXECUTOR_H_
