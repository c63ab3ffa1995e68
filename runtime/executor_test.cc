#include "runtime/executor.h"

#include <array>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <set>

#include "common/evaluate.h"
#include "compiler/compile.h"
#include "compiler/lower/kernel.h"
#include "compiler/schedule/stored_plan.h"
#include "gl/test_util.h"
#include "runtime/tuning/test_bed.h"
#include "testing/sample_graphs.h"

namespace glinfer {
namespace {

using gl::Must;

std::shared_ptr<Device> NewDevice(gl::Limits limits = gl::Limits::kDevice,
                                  const std::string& cache = "",
                                  const std::string& quirks = "") {
  DeviceOptions options;
  options.limits = limits;
  options.cache_dir = cache;
  options.quirks = quirks;
  return Must(Device::Create(options));
}

std::unique_ptr<Executor> Compile(std::shared_ptr<Device> device,
                                  const Graph& graph,
                                  const CompileOptions& options) {
  auto executor = std::make_unique<Executor>(std::move(device), options, graph);
  EXPECT_OK(executor->Compile());
  return executor;
}

// Seeded inputs, and what the host evaluator makes of them.
class Oracle {
 public:
  explicit Oracle(const Graph& graph) : graph_(graph) {
    for (const NodeId id : graph.inputs) {
      data_.push_back(Encode(graph[id].type,
                             Noise(graph[id].type, Elements(graph[id].shape))));
      inputs.push_back(data_.back().get());
    }
    expected_ = Evaluate(graph, inputs, graph.outputs);
    for (const std::vector<double>& values : expected_) {
      outputs.push_back(results_.emplace_back(values.size()).data());
    }
  }

  // The worst relative L2 distance of an output, which it then spoils.
  double Distance() {
    double worst = 0;
    for (size_t o = 0; o < expected_.size(); ++o) {
      double error = 0;
      double size = 0;
      for (size_t i = 0; i < expected_[o].size(); ++i) {
        const double got =
            LoadElement(outputs[o], graph_[graph_.outputs[o]].type,
                        static_cast<int64_t>(i));
        error += std::pow(got - expected_[o][i], 2);
        size += std::pow(expected_[o][i], 2);
      }
      worst = std::isnan(error) ? INFINITY
                                : std::max(worst, std::sqrt(error / size));
      results_[o].assign(results_[o].size(), NAN);
    }
    return worst;
  }

  std::vector<const void*> inputs;
  std::vector<void*> outputs;

 private:
  const Graph& graph_;
  std::vector<std::shared_ptr<const void>> data_;
  std::vector<std::vector<double>> expected_;
  std::vector<std::vector<float>> results_;
};

// Random cuts, each with a random one of the schedules that the tuner may try.
compiler::Plan RandomPlan(const compiler::StagedGraph& program,
                          std::minstd_rand& random) {
  compiler::Plan plan;
  for (int first = 0, end = static_cast<int>(program.stages.size());
       first < end;) {
    const int last =
        first + static_cast<int>(random() % std::min(compiler::kLongestSegment,
                                                     end - first));
    const auto ranked = RankSchedules(program, first, last, 40);
    if (ranked.empty()) continue;
    plan.push_back(ranked[random() % ranked.size()].schedule);
    first = last + 1;
  }
  return plan;
}

// Runs one, and returns its kernels.
std::vector<Kernel> CheckRandomPlan(Device& device,
                                    const compiler::StagedGraph& staged,
                                    std::minstd_rand& random, Oracle& oracle,
                                    double tolerance,
                                    bool may_overflow = false) {
  const compiler::Plan plan = RandomPlan(staged, random);
  SCOPED_TRACE(compiler::Serialize({staged.activations, 0, plan}));
  const compiler::Module module = Must(CompilePlan(staged, plan));
  TestBed bed = Must(TestBed::Create(device, module, TestBed::kHostToHost));
  const bool raised_guard =
      Must(bed.Run(Must(bed.Load(module)), oracle.inputs, oracle.outputs));
  const double distance = oracle.Distance();
  EXPECT_TRUE(raised_guard ? may_overflow : distance < tolerance) << distance;
  return MakeKernels(staged, plan).value();
}

// GLINFER_PLANS sets how many plans each graph gets.
int Plans() {
  const char* wanted = std::getenv("GLINFER_PLANS");
  return wanted != nullptr ? std::stoi(wanted) : 6;
}

constexpr size_t kKindsOfStep = 11;

void NoteKindsOfStep(const Kernel& kernel, std::set<std::string>& kinds) {
  for (const Step& step : kernel.steps) {
    const auto note = [&](bool holds, const char* kind) {
      if (holds) kinds.insert(kind);
    };
    note(step.stage < 0, "copy");
    note(step.shared < 0 && &step != &kernel.steps.back(), "sibling");
    note(step.halo.has_value(), "halo");
    note(step.shared >= 0 && step.writes_tensor, "handed on and written");
    note(step.partials >= 0 && !step.partials_overlap, "split");
    note(step.rows >= 0 && step.shared >= 0, "sorted and handed on");
    note(step.partials_overlap, "split over its sources");
    note(step.nest.shares > kFoldRadix, "folded twice");
    note(step.follows_chunks && step.stage < 0, "copy of a chunk");
    note(step.follows_chunks && step.stage >= 0, "stage in chunks");
    note(step.nest.block > 4, "large block");
  }
}

TEST(ExecutorTest, EveryKindOfScheduleGivesTheEvaluatorsResults) {
  const std::shared_ptr<Device> devices[] = {
      NewDevice(), NewDevice(gl::Limits::kDevice, "", "fetch_blocks"),
      NewDevice(gl::Limits::kEs31)};
  const std::array builds = {
      Residuals,   SqueezeAndExcite,    Attention,     Heads,
      NarrowTypes, LongFoldsAndLookups, SortedRows,    WideConvolution,
      DenseBlock,  TransformedRows,     LongAttention, WideBlock};
  std::set<std::string> kinds;
  std::minstd_rand random;
  // The draws follow the cost model, so a rare kind may need further rounds.
  for (size_t turn = 0; turn < 4 * builds.size(); ++turn) {
    if (turn >= builds.size() && kinds.size() == kKindsOfStep) break;
    const Graph graph = Make(builds[turn % builds.size()]);
    Oracle oracle(graph);
    for (int trial = 0; trial < Plans(); ++trial) {
      Device& device = *devices[trial % 3];
      // Other sizes of GPU lead to other schedules.
      DeviceInfo info = device.info();
      info.compute_units = trial % 2 == 0 ? 2 : 64;
      info.max_accumulators = trial % 4 < 2 ? 16 : 4;
      if (trial % 3 == 1) info.max_shared_bytes = 3072;
      CompileOptions options;
      options.activations = trial % 5 == 3 ? Memory::kTexture : Memory::kBuffer;
      for (const Kernel& kernel : CheckRandomPlan(
               device, Must(compiler::MakeStages(graph, info, options)), random,
               oracle, 1e-5)) {
        NoteKindsOfStep(kernel, kinds);
      }
    }
  }
  EXPECT_THAT(kinds, testing::SizeIs(kKindsOfStep));
}

TEST(ExecutorTest, HalfProductsAreRightOnEveryScheduleOrRaiseTheGuard) {
  const auto device = NewDevice();
  CompileOptions options;
  options.precision = Precision::kFp16;
  std::minstd_rand random;
  std::set<bool> splits;
  for (const double scale : {1.0, 2e4}) {
    Builder g;
    const Value x =
        Max(Convolve(g.Input(kFloat, {1, 12, 12, 8}), 1, 1, 35) * scale, 0);
    const Shape all = {10, 10, 18, 3, 3, 35};
    const Coords i = Axes(all);
    std::vector<double> weights = Noise(kFloat, 18 * 9 * 35);
    for (double& weight : weights) weight *= 8;
    g.Output(g.Contract(
        g.View(Min(x, 6e4), all, {0, i[0] + i[3], i[1] + i[4], i[5]}),
        g.View(g.Constant(kFloat, {18, 3, 3, 35}, weights), all,
               {i[2], i[3], i[4], i[5]}),
        3));
    const Graph graph = Must(std::move(g).Build());
    Oracle oracle(graph);
    // The least limits lead to the same plans on every device.
    const compiler::StagedGraph staged =
        Must(compiler::MakeStages(graph, DeviceInfo(), options));
    for (int trial = 0; trial < 2 * Plans(); ++trial) {
      const Step last =
          CheckRandomPlan(*device, staged, random, oracle, 3e-3, scale > 1)
              .back()
              .steps.back();
      if (last.nest.in_half) splits.insert(last.partials >= 0);
    }
  }
  EXPECT_THAT(splits, testing::SizeIs(2));
}

TEST(ExecutorTest, HalfPrecisionKeepsLargeSums) {
  Builder g;
  const Value input = g.Input(kFloat, {1, 40, 40, 32});
  const Value x =
      Convolve(Max(Convolve(input, 3, 2, 32), 0), 3, 1, 32) * 50 + 300;
  g.Output(g.Reduce(Function::kAdd, x, {1, 2}));
  g.Output(Convolve(x, 3, 2, 32));
  CompileOptions options;
  options.precision = Precision::kFp16;
  const Graph graph = Must(std::move(g).Build());
  const auto half = Compile(NewDevice(), graph, options);
  Oracle oracle(graph);
  ASSERT_OK(half->Run(oracle.inputs, oracle.outputs));
  EXPECT_LT(oracle.Distance(), 5e-3);
  EXPECT_LT(half->Describe().weight_bytes, 3 * 32 * 32 * 9 * 3);
  EXPECT_THAT(half->Describe().kernels,
              testing::Contains(testing::Field(
                  &KernelInfo::glsl, testing::HasSubstr("mediump vec4"))));
}

TEST(ExecutorTest, HalvesAreStoredWithoutBias) {
  // A mean of many halves is far nearer than any one, unless they all err one
  // way.
  const Graph graph = Make([](Builder& g) {
    const Value x = Convolve(g.Input(kFloat, {1, 64, 64, 4}), 3, 1, 64) + 1;
    // It is read across and along, so that no kernel can keep it to itself.
    const Shape all = {64, 64, 64};
    const Coords i = Axes(all);
    g.Output(g.Contract(g.View(x, all, {0, i[1], i[2], i[0]}),
                        g.View(x, all, {0, i[2], i[0], i[1]}), 2));
  });
  for (const Memory memory : {Memory::kBuffer, Memory::kTexture}) {
    CompileOptions options;
    options.precision = Precision::kFp16;
    options.activations = memory;
    const auto half = Compile(NewDevice(), graph, options);
    Oracle oracle(graph);
    ASSERT_OK(half->Run(oracle.inputs, oracle.outputs));
    EXPECT_LT(oracle.Distance(), 1e-4);
    EXPECT_EQ(half->Describe().activation_bytes / 64 / 64 / 64, 2);
  }
}

TEST(ExecutorTest, TuningKeepsResultsAndIsRemembered) {
  const auto device =
      NewDevice(gl::Limits::kDevice, testing::TempDir() + "/tuned");
  const Graph graph = Make(Residuals);
  const auto tuned = Compile(device, graph, {});
  double last = 0;
  EXPECT_GT(
      Must(tuned->Tune(2, [&](double fraction) { last = fraction; })).after, 0);
  EXPECT_EQ(last, 1);
  const auto again = Compile(device, graph, {});
  EXPECT_EQ(again->Describe().tuned_seconds, 2);
  EXPECT_EQ(again->Describe().kernels[0].glsl,
            tuned->Describe().kernels[0].glsl);
  Oracle oracle(graph);
  ASSERT_OK(again->Run(oracle.inputs, oracle.outputs));
  EXPECT_LT(oracle.Distance(), 1e-5);
}

TEST(ExecutorTest, PlansAreKeyedByTheCompilersSources) {
  // The test's data are the hash, and the files that went into it.
  std::string hash;
  std::ifstream("runtime/compiler_hash.inc") >> std::quoted(hash);
  ASSERT_THAT(hash, testing::SizeIs(32));
  EXPECT_THAT(PlanKey(Make(Heads), {}), testing::HasSubstr(hash));
  std::set<std::string> hashed;
  for (const auto& file : std::filesystem::recursive_directory_iterator("."))
    hashed.insert(file.path().filename());
  EXPECT_THAT(hashed, testing::IsSupersetOf(
                          {"terms.inc", "search.cc", "print.cc", "index.cc"}));
}

TEST(ExecutorTest, ADamagedPlanIsRefusedOrLegal) {
  const compiler::StagedGraph program =
      Must(compiler::MakeStages(Make(Residuals), DeviceInfo(), {}));
  const std::string text =
      compiler::Serialize({Memory::kBuffer, 0, Must(GuessPlan(program))});
  std::minstd_rand random;
  int legal = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string damaged = text;
    const char* words[] = {"",  "0",  "2",          "-1", ";",
                           " ", "\n", "2147483647", "x"};
    damaged.replace(random() % text.size(), random() % 3,
                    words[random() % std::size(words)]);
    const std::optional<compiler::StoredPlan> stored =
        compiler::ParseStoredPlan(damaged);
    const auto kernels =
        stored ? MakeKernels(program, stored->plan) : std::nullopt;
    if (!kernels || ++legal > 40) continue;
    for (const Kernel& kernel : *kernels) {
      EXPECT_LE(kernel.shared_texels * 16, program.device.max_shared_bytes);
      EXPECT_OK(WriteShader(program, kernel).status());
    }
  }
  EXPECT_GT(legal, 0);
  EXPECT_LT(legal, 1000);
}

TEST(ExecutorTest, ReadsTheLastOfManyElementsWithNoLargeConstantIndex) {
  Builder g;
  g.Output(g.Slice(g.Input(kFloat, {1 << 20}), 0, (1 << 20) - 1, 1));
  const Graph graph = Must(std::move(g).Build());
  const auto last = Compile(NewDevice(), graph, {});
  Oracle oracle(graph);
  ASSERT_OK(last->Run(oracle.inputs, oracle.outputs));
  EXPECT_EQ(oracle.Distance(), 0);
  EXPECT_THAT(last->Describe().kernels[0].glsl,
              testing::Not(testing::HasSubstr("[262143]")));
}

TEST(ExecutorTest, ReportsAFailedCheckAfterTheRun) {
  Builder g;
  const Value x = g.Input(DType::kInt32, {9});
  g.Check(Less(x, 0), "an index is negative");
  g.Output(x);
  const Graph graph = Must(std::move(g).Build());
  const auto checked = Compile(NewDevice(), graph, {});
  std::vector<int32_t> data(9, 1);
  EXPECT_OK(checked->Run({data.data()}, {}));
  data[7] = -1;
  EXPECT_THAT(checked->Run({data.data()}, {}),
              gl::FailsWith("an index is negative"));
}

}  // namespace
}  // namespace glinfer
