// The runner's commands, and their arguments as main.cc parses them.

#ifndef GLINFER_CLI_COMMANDS_H_
#define GLINFER_CLI_COMMANDS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cli/formats/metadata.h"
#include "image/frame.h"
#include "runtime/options.h"

namespace glinfer::cli {

// Each command reads the fields that it has flags for.
struct Arguments {
  Options options;
  bool json = false;

  std::string model;
  std::string signature;
  std::vector<std::string> shapes;  // Each is "[NAME=]1,256,256,3".
  std::vector<std::string> inputs;  // Each is "[NAME=]PATH".

  // How a photo or a sound becomes an input.
  Fit fit = Fit::kStretch;
  std::optional<Normalization> range;
  std::vector<float> mean;
  std::vector<float> std;
  int sample_rate = 0;  // 0 for the metadata's, or else the file's.

  // run
  std::string out;
  std::string kind;
  std::string labels;
  std::optional<Normalization> out_range;
  int top = 5;
  float threshold = 0.5;

  bool carry = false;  // bench and tune

  // bench
  int runs = 0;  // 0 for as many as fit in a second or two.
  std::string trace;

  // tune
  double seconds = 30;

  // inspect
  bool all_ops = false;
  std::string glsl;
  std::string dot;

  // verify
  double tolerance = 0;  // 0 for one that suits the model and the precision.
};

absl::Status Run(const Arguments& arguments);
absl::Status Bench(const Arguments& arguments);
absl::Status Tune(const Arguments& arguments);
absl::Status Inspect(const Arguments& arguments);
absl::Status Devices(const Arguments& arguments);
// In these two, a departure is kAborted.
absl::Status ReportDevice(const Arguments& arguments);
absl::Status Verify(const Arguments& arguments);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_COMMANDS_H_
