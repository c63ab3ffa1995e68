// glinfer devices.

#include "cli/commands.h"
#include "cli/report.h"
#include "common/status_macros.h"
#include "gl/context.h"

namespace glinfer::cli {

absl::Status Devices(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::vector<DeviceInfo> devices, gl::ListDevices());
  Table table{{"index", "name", "kind", "threads", "shared_bytes", "driver"}};
  for (const DeviceInfo& device : devices) {
    table.rows.push_back({int64_t(table.rows.size()), device.name,
                          device.software ? "software" : "GPU",
                          int64_t{device.max_threads},
                          int64_t{device.max_shared_bytes}, device.driver});
  }
  Report report;
  report.Add("devices", std::move(table));
  return report.Print(arguments.json);
}

}  // namespace glinfer::cli
