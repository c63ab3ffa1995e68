#include "device_report/device_report.h"

#include <sys/utsname.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/evaluate.h"
#include "common/status_macros.h"
#include "common/version.h"
#include "device_report/checks.h"
#include "runtime/executor.h"
#include "runtime/tuning/peaks.h"
#include "testing/sample_graphs.h"

namespace glinfer {
namespace {

using Json = nlohmann::ordered_json;

void Say(absl::string_view step) { std::cerr << "glinfer: " << step << '\n'; }

std::string DescribeSystem() {
  utsname system = {};
  uname(&system);
  return absl::StrCat(system.sysname, " ", system.release, " ", system.machine);
}

Json Describe(const gl::Capabilities& capabilities) {
  const DeviceInfo& info = capabilities.info;
  return {{"name", info.name},
          {"driver", info.driver},
          {"software", info.software},
          {"threads", info.max_threads},
          {"shared_bytes", info.max_shared_bytes},
          {"storage_blocks", info.max_storage_blocks},
          {"images", info.max_images},
          {"block_bytes", info.max_block_bytes},
          {"texture_size", info.max_texture_size},
          {"compute_units", info.compute_units},
          {"subgroup_size", info.subgroup_size},
          {"persistent_mapping", capabilities.persistent_mapping},
          {"timer_queries", capabilities.timer_queries},
          {"external_textures", capabilities.external_textures}};
}

// The layers of MobileNet v1 at half its width, on 160x160 pixels.
void SmallMobileNet(Builder& g) {
  Value x = Convolve(g.Input(kFloat, {1, 160, 160, 3}), 3, 2, 16);
  constexpr std::pair<int, int> kStridesAndChannels[] = {
      {1, 32},  {2, 64},  {1, 64},  {2, 128}, {1, 128}, {2, 256}, {1, 256},
      {1, 256}, {1, 256}, {1, 256}, {1, 256}, {2, 512}, {1, 512}};
  for (const auto& [stride, channels] : kStridesAndChannels) {
    x = Convolve(Convolve(x, 3, stride, 0), 1, 1, channels);
  }
  g.Output(g.Reduce(Function::kAdd, x, {1, 2}));
}

absl::StatusOr<double> Milliseconds(absl::FunctionRef<absl::Status()> work) {
  const auto start = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(work());
  return std::chrono::duration<double, std::milli>(
             std::chrono::steady_clock::now() - start)
      .count();
}

absl::StatusOr<Json> TimeNetwork(const std::shared_ptr<Device>& device,
                                 Precision precision) {
  constexpr int kRuns = 11;
  const Graph graph = Make(SmallMobileNet);
  const std::shared_ptr<const void> input =
      Encode(kFloat, Noise(kFloat, Elements(graph[graph.inputs[0]].shape)));
  Executor executor(device, {precision}, graph);
  const auto run = [&] { return executor.Run({input.get()}, {}); };
  ASSIGN_OR_RETURN(const double first, Milliseconds(run));
  std::vector<double> times(kRuns);
  for (double& time : times) {
    ASSIGN_OR_RETURN(time, Milliseconds(run));
  }
  std::sort(times.begin(), times.end());
  ASSIGN_OR_RETURN(const double resident, executor.TimeResident(kRuns));
  return Json{{"first_run_ms", first},
              {"host_to_host_ms", times[kRuns / 2]},
              {"resident_ms", resident * 1e3},
              {"dispatches", executor.Describe().kernels.size()}};
}

absl::StatusOr<Json> TimePeaks(const std::shared_ptr<Device>& device) {
  ASSIGN_OR_RETURN(const Peaks peaks, MeasurePeaks(device));
  return Json{{"dispatch_us", peaks.dispatch_seconds * 1e6},
              {"copy_gb_per_s", peaks.bytes_per_second / 1e9},
              {"gflops", peaks.flops_per_second / 1e9}};
}

absl::Status Examine(const DeviceOptions& options, Json& report) {
  ASSIGN_OR_RETURN(const auto device, Device::Create(options));
  report["device"] = Describe(device->context().capabilities());

  int passed = 0;
  Json failed = Json::object();
  const auto note = [&](const CheckResult& result) {
    if (result.fault.empty()) {
      ++passed;
    } else {
      failed[result.name] = result.fault;
    }
  };
  for (const auto check : {CheckNetworks, CheckEdgeValues}) {
    for (const CheckResult& result : check(device, Say)) note(result);
  }

  Say("speed");
  const auto add_speed = [&](const char* name, absl::StatusOr<Json> times) {
    report["speed"][name] = times.value_or(nullptr);
    if (!times.ok()) note({name, std::string(times.status().message())});
  };
  add_speed("peaks", TimePeaks(device));
  add_speed("mobilenet_fp32", TimeNetwork(device, Precision::kFp32));
  add_speed("mobilenet_fp16", TimeNetwork(device, Precision::kFp16));

  report["passed"] = passed;
  report["failed"] = failed;
  if (failed.empty()) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat(
      failed.size(), " of ", passed + failed.size(), " checks failed"));
}

}  // namespace

absl::Status PrintDeviceReport(DeviceOptions options) {
  options.cache_dir = "";  // A first run then includes the compiler's time.
  Json report = {{"glinfer", kVersion}, {"system", DescribeSystem()}};
  if (!options.quirks.empty()) report["forced_quirks"] = options.quirks;
  const absl::Status status = Examine(options, report);
  report["result"] = status.ok() ? "ok" : std::string(status.message());
  std::cout << report.dump(2, ' ', false, Json::error_handler_t::replace)
            << std::endl;
  if (!std::cout) return absl::DataLossError("cannot write the report");
  return status;
}

}  // namespace glinfer
