#include "runtime/tuning/referee.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/algorithm/container.h"
#include "common/status_macros.h"

namespace glinfer {
namespace {

std::vector<char> SeededInput(DType type, int64_t bytes,
                              std::minstd_rand& random) {
  // Wide integers are likely indices or counts, for which 0 and 1 are safe.
  const bool is_small = type == DType::kInt32 || type == DType::kBool;
  std::vector<char> data(bytes);
  for (int64_t i = 0; i < bytes / HostBytes(type); ++i) {
    const auto n = static_cast<double>(random() % (is_small ? 2 : 256));
    StoreElement(IsFloat(type) ? (n + 1) / 256 : n, type, i, data.data());
  }
  return data;
}

// Another order of summing moves a result by rounding, and further where
// values are rounded to halves or bytes on the way.
double Tolerance(const compiler::Module& module) {
  const bool rounds = absl::c_any_of(module.tensors, [](const Tensor& tensor) {
    return tensor.role != Tensor::kConstant && DeviceBits(tensor.element) < 32;
  });
  return rounds ? 2e-2 : 1e-4;
}

// By relative L2 distance.
bool AreNear(const std::vector<char>& expected, const std::vector<char>& actual,
             DType type, double tolerance) {
  const int64_t count = static_cast<int64_t>(actual.size()) / HostBytes(type);
  double error = 0;
  double size = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double a = LoadElement(expected.data(), type, i);
    const double b = LoadElement(actual.data(), type, i);
    if (!std::isfinite(a) && !std::isfinite(b)) continue;
    error += (a - b) * (a - b);
    size += a * a;
  }
  return error <= tolerance * tolerance * size;
}

}  // namespace

Referee::Referee(Device& device, TestBed& bed, Stopwatch& watch,
                 const compiler::Module& module)
    : device_(device), bed_(bed), watch_(watch) {
  std::minstd_rand random;
  for (int i = 0; i < module.inputs; ++i) {
    inputs_.push_back(
        SeededInput(module.tensors[i].element, module.end_bytes[i], random));
  }
}

absl::StatusOr<Referee::Outcome> Referee::Run(const CommandList& commands) {
  std::vector<const void*> inputs;
  for (const Bytes& input : inputs_) inputs.push_back(input.data());
  Outcome outcome;
  std::vector<void*> outputs;
  for (const int64_t bytes :
       absl::MakeSpan(commands.module().end_bytes).subspan(inputs.size())) {
    outputs.push_back(outcome.outputs.emplace_back(bytes).data());
  }
  ASSIGN_OR_RETURN(outcome.raised_guard, bed_.Run(commands, inputs, outputs));
  return outcome;
}

absl::Status Referee::Expect(const CommandList& commands) {
  ASSIGN_OR_RETURN(expected_, Run(commands));
  return absl::OkStatus();
}

absl::StatusOr<bool> Referee::Agrees(const CommandList& commands) {
  ASSIGN_OR_RETURN(const Outcome outcome, Run(commands));
  if (outcome.raised_guard && !expected_.raised_guard) return false;
  const compiler::Module& module = commands.module();
  for (size_t i = 0; i < outcome.outputs.size(); ++i) {
    const DType type = module.tensors[module.inputs + i].element;
    if (!AreNear(expected_.outputs[i], outcome.outputs[i], type,
                 Tolerance(module))) {
      return false;
    }
  }
  return true;
}

absl::StatusOr<Referee::Times> Referee::Race(const CommandList& first,
                                             const CommandList& second) {
  constexpr double kSecondsOfARound = 5e-3;
  RETURN_IF_ERROR(watch_.WarmUp(first.dispatches()));
  ASSIGN_OR_RETURN(const double once,
                   TimeQueued(device_, first.dispatches(), 1));
  const int runs =
      static_cast<int>(std::clamp(kSecondsOfARound / once, 1.0, 50.0));
  Times least = {INFINITY, INFINITY};
  for (int round = 0; round < (runs > 1 ? 3 : 1); ++round) {
    ASSIGN_OR_RETURN(const double a,
                     TimeQueued(device_, first.dispatches(), runs));
    ASSIGN_OR_RETURN(const double b,
                     TimeQueued(device_, second.dispatches(), runs));
    least = {std::min(least.first, a), std::min(least.second, b)};
  }
  return least;
}

}  // namespace glinfer
