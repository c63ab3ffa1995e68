// A graph compiled for one device. Every front end runs through this class.

#ifndef GLINFER_RUNTIME_EXECUTABLE_H_
#define GLINFER_RUNTIME_EXECUTABLE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "common/compile_options.h"
#include "common/graph.h"

namespace glinfer {

class Device;

// One dispatch, described for people.
struct KernelInfo {
  std::string name;  // Such as "dot(3x3)+dot(96) [1, 56, 56, 24]".
  std::vector<std::string> labels;  // Of the graph's nodes that it computes.
  std::string schedule;
  std::string glsl;
  int64_t bytes = 0;  // Of the tensors that it reads and writes.
  int64_t flops = 0;
};

// fp16 and Winograd layers are fast forms, which hold only within a range.
enum class Form : uint8_t {
  kPlain,          // The kernels need no guard.
  kFast,           // Some kernels watch for values out of their range.
  kPlainTookOver,  // They met one, and fp32 with no Winograd replaced them.
};

// Says it in a few words.
const char* ToString(Form form);

struct Summary {
  std::vector<KernelInfo> kernels;  // In the order in which they run.
  int64_t weight_bytes = 0;
  int64_t activation_bytes = 0;
  int64_t live_bytes = 0;  // The most activation bytes that are alive at once.
  double tuned_seconds = 0;  // The budget behind the schedules; 0 if untuned.
  Form form = Form::kPlain;
};

// Seconds for one GPU-resident run, before and after tuning.
struct TuneResult {
  double before = 0;
  double after = 0;
  int candidates = 0;
  bool is_stored = false;  // Whether the cache took the result.
};

// One thread at a time may use an Executable, and it may be any thread.
class Executable {
 public:
  // Keeps `graph`, so the data that it borrows must outlive the result.
  static absl::StatusOr<std::unique_ptr<Executable>> Compile(
      std::shared_ptr<Device> device, Graph graph,
      const CompileOptions& options);

  // Whether Compile would accept `graph`, at a small part of its cost.
  static absl::Status Supports(const Device& device, const Graph& graph,
                               const CompileOptions& options);

  ~Executable();

  // The graph as it was given, for the types and shapes of its ends.
  const Graph& graph() const;

  // Each input and output starts out in host memory, and stays as it was last
  // bound. A buffer holds the tensor's elements from `offset`, rounded up to a
  // multiple of four if they are narrower than 32 bits. A texture must match
  // the Storage that was compiled for. The id 0 goes back to host memory.
  absl::Status BindInput(int index, uint32_t id, size_t offset = 0);
  absl::Status BindOutput(int index, uint32_t id, size_t offset = 0);

  // Runs and waits. There is a pointer for each input and output, or none at
  // all. It is null where the tensor is bound to a GL object, or where the
  // caller uses the lent memory below.
  absl::Status Run(absl::Span<const void* const> inputs,
                   absl::Span<void* const> outputs);

  // The two halves of Run. Start copies the inputs and submits the work. Wait
  // copies the outputs, and reports a failed check of the graph.
  // Where a run may have to be repeated in the plain form, and uses GL objects
  // that could change by then, Start waits to see, unless `defer_guard`.
  absl::Status Start(absl::Span<const void* const> inputs,
                     bool defer_guard = false);
  absl::Status Wait(absl::Span<void* const> outputs);

  // Host memory that saves a copy: write an input before a run, and read an
  // output after it. Both stay valid as long as the Executable.
  absl::StatusOr<absl::Span<char>> LendInput(int index);
  absl::StatusOr<absl::Span<const char>> LendOutput(int index);

  Summary Describe() const;

  // The next two run on copies of whatever the inputs last held.

  // Seconds for each of `runs` queued runs whose ends stay on the GPU.
  absl::StatusOr<double> TimeResident(int runs);
  // Seconds for each kernel of Describe().
  absl::StatusOr<std::vector<double>> Profile(int runs);
  // Times other schedules and fusions for about `seconds`, keeps the best, and
  // stores them in the device's cache. `progress` hears of fractions up to 1.
  absl::StatusOr<TuneResult> Tune(
      double seconds, const std::function<void(double)>& progress = nullptr);

 private:
  struct State;
  explicit Executable(std::unique_ptr<State> state);

  absl::Status Submit(absl::Span<const void* const> inputs);

  std::unique_ptr<State> state_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_EXECUTABLE_H_
