// The report that a user sends about a GPU: what it is, whether it gives the
// right answers, and how fast. It needs no model file.

#ifndef GLINFER_DEVICE_REPORT_DEVICE_REPORT_H_
#define GLINFER_DEVICE_REPORT_DEVICE_REPORT_H_

#include "absl/status/status.h"
#include "runtime/device_options.h"

namespace glinfer {

// Writes the report to stdout as JSON, and the progress to stderr. It is
// kAborted if a check failed. If no device opens, the report says why.
absl::Status PrintDeviceReport(DeviceOptions options);

}  // namespace glinfer

#endif  // GLINFER_DEVICE_REPORT_DEVICE_REPORT_H_
