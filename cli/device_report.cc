// glinfer report.

#include "device_report/device_report.h"

#include "cli/commands.h"

namespace glinfer::cli {

absl::Status ReportDevice(const Arguments& arguments) {
  return PrintDeviceReport(arguments.options.device);
}

}  // namespace glinfer::cli
