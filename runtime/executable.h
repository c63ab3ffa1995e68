// Describing, timing and tuning a compiled model.

#ifndef GLINFER_RUNTIME_EXECUTABLE_H_
#define GLINFER_RUNTIME_EXECUTABLE_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "common/kernel_info.h"

namespace glinfer {

// fp16 and Winograd layers are fast forms, which hold only within a range.
enum class Form : uint8_t {
  kPlain,          // The kernels need no guard.
  kFast,           // Some kernels watch for values out of their range.
  kPlainTookOver,  // They met one, and fp32 with no Winograd replaced them.
};

inline const char* ToString(Form form) {
  constexpr const char* kWords[] = {"plain", "fast, with a guard on its range",
                                    "plain, since a value was out of range"};
  return kWords[static_cast<int>(form)];
}

struct Summary {
  std::vector<KernelInfo> kernels;  // In the order in which they run.
  int64_t weight_bytes = 0;  // Other shapes and signatures may share them.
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

// What Model::executable gives. None of this changes an output or a variable.
class Executable {
 public:
  virtual Summary Describe() const = 0;

  // The next two run on copies of whatever the inputs last held.

  // Seconds for each of `runs` queued runs whose ends stay on the GPU.
  virtual absl::StatusOr<double> TimeResident(int runs) = 0;
  // Seconds for each kernel of Describe().
  virtual absl::StatusOr<std::vector<double>> Profile(int runs) = 0;

  // Times other schedules and fusions for about `seconds`, keeps the best, and
  // stores them in the device's cache. `progress` hears of fractions up to 1.
  virtual absl::StatusOr<TuneResult> Tune(
      double seconds,
      const std::function<void(double)>& progress = nullptr) = 0;

 protected:
  ~Executable() = default;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_EXECUTABLE_H_
