#include "device_report/checks.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/evaluate.h"
#include "common/status_macros.h"
#include "runtime/executor.h"
#include "testing/sample_graphs.h"

namespace glinfer {
namespace {

using Values = std::vector<double>;

// A graph with its inputs, and the host's outputs for them.
class Case {
 public:
  Case(Graph graph, const std::vector<Values>& inputs)
      : graph_(std::move(graph)) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      owned_.push_back(Encode(graph_[graph_.inputs[i]].type, inputs[i]));
      inputs_.push_back(owned_.back().get());
    }
    expected_ = Evaluate(graph_, inputs_, graph_.outputs);
  }

  const std::vector<Values>& expected() const { return expected_; }

  absl::StatusOr<std::vector<Values>> Run(const std::shared_ptr<Device>& device,
                                          const CompileOptions& options) const {
    // A double has room for an element of any type.
    std::vector<Values> raw = expected_, outputs = expected_;
    std::vector<void*> pointers;
    for (Values& output : raw) {
      std::fill(output.begin(), output.end(), -1.2345);
      pointers.push_back(output.data());
    }
    RETURN_IF_ERROR(Executor(device, options, graph_).Run(inputs_, pointers));
    for (size_t i = 0; i < outputs.size(); ++i) {
      const DType type = graph_[graph_.outputs[i]].type;
      for (size_t j = 0; j < outputs[i].size(); ++j) {
        outputs[i][j] = LoadElement(raw[i].data(), type, j);
      }
    }
    return outputs;
  }

 private:
  const Graph graph_;
  std::vector<std::shared_ptr<const void>> owned_;
  std::vector<const void*> inputs_;
  std::vector<Values> expected_;
};

// ---- Networks.

constexpr std::pair<const char*, void (*)(Builder&)> kNetworks[] = {
    {"residual convolutions", Residuals},
    {"squeeze and excite", SqueezeAndExcite},
    {"attention", Attention},
    {"concatenated heads", Heads},
    {"narrow types", NarrowTypes},
    {"long sums and lookups", LongFoldsAndLookups},
    {"sorting", SortedRows},
    {"wide convolution", WideConvolution}};

// No element may be further off than this share of its output's largest.
std::string CompareOutputs(const std::vector<Values>& expected,
                           const std::vector<Values>& actual,
                           double tolerance) {
  for (size_t i = 0; i < expected.size(); ++i) {
    double largest = 0;
    for (const double x : expected[i]) largest = std::max(largest, std::abs(x));
    for (size_t j = 0; j < expected[i].size(); ++j) {
      const double want = expected[i][j], got = actual[i][j];
      if (std::abs(got - want) <= tolerance * largest) continue;
      return absl::StrFormat("element %d of output %d is %.9g, not %.9g", j, i,
                             got, want);
    }
  }
  return "";
}

// ---- Edge values.

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Values EdgesOf(DType type) {
  if (type == DType::kInt32) {
    return {0, 1, -1, 2, 3, -7, 31, 65537, 16777217, INT32_MAX, INT32_MIN};
  }
  return {0,  -0.0, 1,     -1,    0.5,  -0.5,  1.5,       -2.5,       3,   -7,
          80, -80,  65504, 1e-10, 1e10, -1e10, kInfinity, -kInfinity, kNan};
}

// Whether common/function.h defines the result.
bool IsDefined(Function function, double a, double b) {
  switch (function) {
    case Function::kMin:
    case Function::kMax:
    case Function::kEqual:
    case Function::kNotEqual:
    case Function::kLess:
    case Function::kLessEqual:
      return !std::isnan(a) && !std::isnan(b);
    case Function::kShiftLeft:
    case Function::kShiftRight:
      return b >= 0 && b < 32;
    case Function::kSin:
    case Function::kCos:
      return !(std::abs(a) > 100) || std::isinf(a);
    default:
      return true;
  }
}

bool IsClose(double got, double want, DType type) {
  if (got == want || (std::isnan(got) && std::isnan(want))) return true;
  return IsFloat(type) && std::isfinite(want) &&
         std::abs(got - want) <= 1e-4 * std::abs(want) + 1e-5;
}

std::string CheckFunction(const std::shared_ptr<Device>& device,
                          Function function, DType type) {
  const FunctionInfo& info = Info(function);
  std::vector<Values> operands(2);  // Every pair.
  for (const double a : EdgesOf(type)) {
    for (const double b : info.arity == 2 ? EdgesOf(type) : Values{0}) {
      if (!IsDefined(function, a, b)) continue;
      operands[0].push_back(a);
      operands[1].push_back(b);
    }
  }
  operands.resize(info.arity);
  Builder g;
  std::vector<Operand> inputs;
  for (const Values& values : operands) {
    inputs.emplace_back(g.Input(type, {static_cast<int>(values.size())}));
  }
  g.Output(g.Map(function, inputs));
  absl::StatusOr<Graph> graph = std::move(g).Build();
  if (!graph.ok()) return std::string(graph.status().message());
  const Case test(*std::move(graph), operands);
  const auto outputs = test.Run(device, {});
  if (!outputs.ok()) return std::string(outputs.status().message());

  constexpr int kMostListed = 8;
  std::vector<std::string> faults;
  for (size_t i = 0; i < operands[0].size(); ++i) {
    const double got = (*outputs)[0][i], want = test.expected()[0][i];
    if (IsClose(got, want, type) || faults.size() == kMostListed) continue;
    const std::string second =
        info.arity == 2 ? absl::StrFormat(", %.10g", operands[1][i]) : "";
    faults.push_back(absl::StrFormat("(%.10g%s) gives %.10g, not %.10g",
                                     operands[0][i], second, got, want));
  }
  return absl::StrJoin(faults, "; ");
}

}  // namespace

std::vector<CheckResult> CheckNetworks(const std::shared_ptr<Device>& device,
                                       Announce announce) {
  std::vector<CheckResult> results;
  for (const auto& [name, build] : kNetworks) {
    announce(name);
    const Graph graph = Make(build);
    std::vector<Values> inputs;
    for (const NodeId id : graph.inputs) {
      inputs.push_back(Noise(graph[id].type, Elements(graph[id].shape)));
    }
    const Case test(graph, inputs);
    for (const bool halves : {false, true}) {
      CompileOptions options;
      options.precision = halves ? Precision::kFp16 : Precision::kFp32;
      options.activations = halves ? Memory::kTexture : Memory::kBuffer;
      const auto outputs = test.Run(device, options);
      results.push_back(
          {absl::StrCat(name, halves ? ", fp16 textures" : ", fp32 buffers"),
           outputs.ok()
               ? CompareOutputs(test.expected(), *outputs, halves ? 2e-2 : 1e-3)
               : std::string(outputs.status().message())});
    }
  }
  return results;
}

std::vector<CheckResult> CheckEdgeValues(const std::shared_ptr<Device>& device,
                                         Announce announce) {
  announce("edge values");
  std::vector<CheckResult> results;
  for (int i = 0; i <= static_cast<int>(Function::kLessEqual); ++i) {
    const auto function = static_cast<Function>(i);
    const FunctionInfo& info = Info(function);
    if (info.arity > 2) continue;
    if (info.on_floats != nullptr) {
      results.push_back({absl::StrCat(info.name, " of floats"),
                         CheckFunction(device, function, DType::kFloat32)});
    }
    if (info.on_integers != nullptr) {
      results.push_back({absl::StrCat(info.name, " of integers"),
                         CheckFunction(device, function, DType::kInt32)});
    }
  }
  return results;
}

}  // namespace glinfer
