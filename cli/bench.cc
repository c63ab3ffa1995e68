// glinfer bench and glinfer tune.

#include <algorithm>
#include <numeric>

#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/formats/files.h"
#include "cli/open_model.h"
#include "cli/report.h"
#include "cli/tensors.h"
#include "common/status_macros.h"
#include "runtime/executable.h"
#include "runtime/tuning/peaks.h"

namespace glinfer::cli {
namespace {

// Long enough for a GPU to leave its idle clock.
constexpr double kWarmUpMilliseconds = 300;
constexpr double kDefaultMilliseconds = 1000;
constexpr int kResidentBatches = 5;

double Median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

// Sends each output to the input of its name, as for a language model's cache.
absl::Status CarryByName(Model& model) {
  ASSIGN_OR_RETURN(const auto outputs, model.outputs());
  bool has_carried = false;
  for (int output = 0; output < static_cast<int>(outputs.size()); ++output) {
    const std::string& name = outputs[output].name;
    const absl::StatusOr<int> input = model.InputIndex(name);
    if (!input.ok()) continue;
    RETURN_IF_ERROR(model.CarryInput(*input, name));
    RETURN_IF_ERROR(model.CarryOutput(output, name));
    has_carried = true;
  }
  if (has_carried) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "--carry needs an output that has the name of an input");
}

// A model that has run once, on random inputs.
struct Subject {
  static absl::StatusOr<Subject> Open(const Arguments& arguments) {
    const absl::Time start = absl::Now();
    ASSIGN_OR_RETURN(Model model, OpenModel(arguments));
    NoteSlowDevice(model);
    NoteOpenSizes(model);
    if (arguments.carry) RETURN_IF_ERROR(CarryByName(model));
    ASSIGN_OR_RETURN(const auto infos, model.outputs());
    Buffers outputs = AllocateOutputs(infos);
    Buffers inputs = RandomInputs(model);
    RETURN_IF_ERROR(model.Run(Pointers(inputs), MutablePointers(outputs)));
    return Subject{std::move(model), std::move(inputs), std::move(outputs),
                   MillisecondsSince(start)};
  }

  // The milliseconds of each run, until both amounts are reached.
  absl::StatusOr<std::vector<double>> Time(size_t runs, double milliseconds) {
    std::vector<double> times;
    while (times.size() < runs || milliseconds > 0) {
      const absl::Time start = absl::Now();
      RETURN_IF_ERROR(model.Run(Pointers(inputs), MutablePointers(outputs)));
      milliseconds -= times.emplace_back(MillisecondsSince(start));
    }
    return times;
  }

  Model model;
  Buffers inputs;
  Buffers outputs;
  double start_up_milliseconds;
};

// Gives the table of kernels, and writes them end to end as a trace in Chrome's
// format, which Perfetto opens. Kernels are timed alone, where they cannot
// overlap and find no weights in a cache. If those times add up to more than
// `run_seconds`, each kernel gets its share of the run.
absl::StatusOr<Table> ProfileKernels(Executable& executable, int runs,
                                     double run_seconds, const Peaks& peaks,
                                     const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::vector<double> times, executable.Profile(runs));
  const std::vector<KernelInfo> kernels = executable.Describe().kernels;
  const double share = std::min(
      1.0, run_seconds / std::accumulate(times.begin(), times.end(), 0.0));
  Table table{{"index", "time_us", "alone_us", "moved_mb", "gb_per_s",
               "gflop_per_s", "limit_percent", "kernel", "ops"}};
  Table events{{"name", "cat", "ph", "pid", "tid", "ts", "dur", "args"}};
  double elapsed = 0;
  for (size_t i = 0; i < kernels.size(); ++i) {
    const KernelInfo& kernel = kernels[i];
    const double seconds = times[i];
    const double in_run = share * seconds;
    const double gb_per_s = kernel.bytes / seconds / 1e9;
    const double gflop_per_s = kernel.flops / seconds / 1e9;
    const double floor = peaks.dispatch_seconds +
                         std::max(kernel.bytes / peaks.bytes_per_second,
                                  kernel.flops / peaks.flops_per_second);
    const double limit_percent = 100 * floor / seconds;
    const std::string ops = absl::StrJoin(kernel.labels, ", ");
    table.rows.push_back({int64_t(i), 1e6 * in_run, 1e6 * seconds,
                          kernel.bytes / 1e6, gb_per_s, gflop_per_s,
                          limit_percent, kernel.name, ops});
    events.rows.push_back({kernel.name, ops, "X", int64_t{1}, int64_t{1},
                           1e6 * elapsed, 1e6 * in_run,
                           NamedNumbers{{"bytes", kernel.bytes},
                                        {"GB/s", gb_per_s},
                                        {"GFLOP/s", gflop_per_s},
                                        {"percent of limit", limit_percent}}});
    elapsed += in_run;
  }
  if (!arguments.trace.empty()) {
    Report trace;
    trace.Add("traceEvents", std::move(events));
    RETURN_IF_ERROR(WriteFiles({{arguments.trace, trace.Json()}},
                               Originals({arguments.model})));
  }
  return table;
}

}  // namespace

absl::Status Bench(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Subject subject, Subject::Open(arguments));
  RETURN_IF_ERROR(subject.Time(0, kWarmUpMilliseconds).status());
  ASSIGN_OR_RETURN(const std::vector<double> times,
                   arguments.runs > 0
                       ? subject.Time(arguments.runs, 0)
                       : subject.Time(kResidentBatches, kDefaultMilliseconds));
  const int batch = CeilDiv<int>(times.size(), kResidentBatches);
  ASSIGN_OR_RETURN(Executable* const executable, subject.model.executable());
  std::vector<double> resident(kResidentBatches);
  for (double& seconds : resident) {
    ASSIGN_OR_RETURN(seconds, executable->TimeResident(batch));
  }
  ASSIGN_OR_RETURN(const Peaks peaks, MeasurePeaks(subject.model.device()));
  ASSIGN_OR_RETURN(
      Table kernels,
      ProfileKernels(*executable, batch, Median(resident), peaks, arguments));

  Report report;
  report.Add("kernels", std::move(kernels));
  report.Add("device", DeviceName(subject.model));
  report.Add("dispatch_us", 1e6 * peaks.dispatch_seconds);
  report.Add("peak_gb_per_s", peaks.bytes_per_second / 1e9);
  report.Add("peak_gflop_per_s", peaks.flops_per_second / 1e9);
  report.Add("tuned_for_seconds", executable->Describe().tuned_seconds);
  report.Add("form", ToString(executable->Describe().form));
  report.Add("start_up_ms", subject.start_up_milliseconds);
  report.Add("runs", int64_t(times.size()));
  report.Add("host_to_host_ms", Median(times));
  report.Add("gpu_resident_ms", 1e3 * Median(resident));
  return report.Print(arguments.json);
}

absl::Status Tune(const Arguments& arguments) {
  const bool has_cache = arguments.options.device.cache_dir != "";
  if (!has_cache) Note("the cache is off, so the result will not be kept");
  ASSIGN_OR_RETURN(Subject subject, Subject::Open(arguments));
  ASSIGN_OR_RETURN(Executable* const executable, subject.model.executable());
  ASSIGN_OR_RETURN(const TuneResult result,
                   executable->Tune(arguments.seconds, [](double fraction) {
                     ShowProgress(fraction, "tuning");
                   }));
  if (has_cache && !result.is_stored) {
    return absl::FailedPreconditionError(
        "cannot store the result in the cache; give --cache-dir a folder that "
        "can be written");
  }
  Report report;
  report.Add("device", DeviceName(subject.model));
  report.Add("candidates", int64_t{result.candidates});
  report.Add("before_ms", 1e3 * result.before);
  report.Add("after_ms", 1e3 * result.after);
  report.Add("speedup", result.before / result.after);
  return report.Print(arguments.json);
}

}  // namespace glinfer::cli
