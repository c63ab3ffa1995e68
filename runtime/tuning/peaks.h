// What a device can do at best, as a yardstick for profiles and benchmarks.

#ifndef GLINFER_RUNTIME_TUNING_PEAKS_H_
#define GLINFER_RUNTIME_TUNING_PEAKS_H_

#include <memory>

#include "absl/status/statusor.h"

namespace glinfer {

class Device;

struct Peaks {
  double dispatch_seconds = 0;  // Of one dependent dispatch that does nothing.
  double bytes_per_second = 0;  // Of a plain copy, read plus written.
  double flops_per_second = 0;  // Of fp32 multiply-adds, which count as two.
};

// Measures them, in a few tenths of a second.
absl::StatusOr<Peaks> MeasurePeaks(const std::shared_ptr<Device>& device);

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_TUNING_PEAKS_H_
