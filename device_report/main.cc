// `glinfer report` by itself, which needs none of the runner's libraries.
//
//   glinfer_report [KEY=VALUE...] > report.json

#include <iostream>
#include <string>
#include <vector>

#include "device_report/device_report.h"
#include "runtime/options.h"

int main(int argc, char** argv) {
  const auto options =
      glinfer::ParseOptions(std::vector<std::string>(argv + 1, argv + argc));
  const absl::Status status = options.ok()
                                  ? glinfer::PrintDeviceReport(options->device)
                                  : options.status();
  if (!status.ok()) std::cerr << "glinfer: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
