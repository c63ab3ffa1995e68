// The options of the C++ API, the C API, the plug-in and the command line.

#ifndef GLINFER_RUNTIME_OPTIONS_H_
#define GLINFER_RUNTIME_OPTIONS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "common/compile_options.h"
#include "runtime/device_options.h"

namespace glinfer {

// These matter only to the delegate.
struct DelegateOptions {
  bool strict = false;  // A node that stays on the CPU is an error.
  bool quiet = false;   // Nothing is written to stderr.
  // Invoke waits even where all of a partition's outputs stay on the GPU.
  bool wait = true;
  // In a mixed model, partitions with little work stay on the CPU.
  bool small_partitions = false;
  int max_partitions = 0;  // In a subgraph; 0 for any number.
};

struct Options {
  DeviceOptions device;
  CompileOptions compile;
  DelegateOptions delegate;
  // Lets Model::Start return before it knows whether a value was out of the
  // range of fp16 or of a Winograd layer. Such a run's results are wrong unless
  // Wait follows it. The plain form takes over once the run has finished.
  bool defer_guard = false;
  // A Model's run fails if a loop in it is still going after this many seconds.
  double time_limit = 0;  // 0 for no limit.
  // The model that Model opens, where a bundle holds several.
  std::string member;
};

// Reads words of the form "key=value". A later one overrides an earlier one of
// the same key. An error lists the valid keys, or the key's valid values.
absl::StatusOr<Options> ParseOptions(absl::Span<const std::string> words);

struct OptionInfo {
  enum Scope {
    kAll,
    kDelegate,
    kGoogle,  // A key of Google's GPU delegate.
  };

  const char* key;
  const char* values;  // Such as "fp32|fp16" or "SECONDS".
  Scope scope;
  const char* help;
};

std::vector<OptionInfo> ListOptions();

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_OPTIONS_H_
