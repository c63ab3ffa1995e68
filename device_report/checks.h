// Built-in graphs, run on a device and compared with the host evaluator.

#ifndef GLINFER_DEVICE_REPORT_CHECKS_H_
#define GLINFER_DEVICE_REPORT_CHECKS_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "runtime/device.h"

namespace glinfer {

struct CheckResult {
  std::string name;
  std::string fault;  // Empty if the check passed.
};

// Is told of each step before it starts, so that a crash can be placed.
using Announce = absl::FunctionRef<void(absl::string_view step)>;

// Small networks, each in fp32 with buffers and in fp16 with textures.
std::vector<CheckResult> CheckNetworks(const std::shared_ptr<Device>& device,
                                       Announce announce);

// Each scalar function, element by element, on zeros, ties, the ends of its
// type's range, infinities and NaN.
std::vector<CheckResult> CheckEdgeValues(const std::shared_ptr<Device>& device,
                                         Announce announce);

}  // namespace glinfer

#endif  // GLINFER_DEVICE_REPORT_CHECKS_H_
