// What the compiler decides, with no GPU. runtime/executor_test.cc checks the
// results of those decisions.

#include <algorithm>

#include "compiler/compile.h"
#include "compiler/schedule/explorer.h"
#include "compiler/schedule/memory.h"
#include "compiler/schedule/search.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "testing/sample_graphs.h"

namespace glinfer::compiler {
namespace {

using ::testing::HasSubstr;

DeviceInfo LargeDevice() {
  DeviceInfo device;
  device.max_threads = 1024;
  device.max_shared_bytes = 32768;
  device.max_storage_blocks = device.max_blocks_and_images = 16;
  device.compute_units = 64;
  return device;
}

StagedGraph StagesOf(void (*build)(Builder&),
                     const DeviceInfo& device = LargeDevice()) {
  return MakeStages(Make(build), device, {}).value();
}

std::vector<Kernel> KernelsOf(const StagedGraph& staged) {
  return MakeKernels(staged, GuessPlan(staged).value())
      .value_or(std::vector<Kernel>());
}

void DeepChain(Builder& g) {
  Value x = g.Input(kFloat, {1, 64, 64, 16});
  for (int i = 0; i < 6; ++i) {
    x = Convolve(x + Convolve(Convolve(x, 3, 1, 96), 1, 1, x.dim(3)), 3,
                 1 + i % 2, 16 + 8 * i);
  }
  g.Output(x);
}

TEST(CompilerTest, FusesAcrossLayers) {
  EXPECT_THAT(KernelsOf(StagesOf(Residuals)),
              testing::SizeIs(testing::AnyOf(1, 2, 3)));
  EXPECT_THAT(KernelsOf(StagesOf(SqueezeAndExcite)),
              testing::SizeIs(testing::AnyOf(2, 3)));
  EXPECT_THAT(KernelsOf(StagesOf(Attention)), testing::SizeIs(1));
  EXPECT_THAT(KernelsOf(StagesOf(Heads)),
              testing::SizeIs(testing::AnyOf(1, 2)));
}

TEST(CompilerTest, HalfPrecisionSparesInputsBottlenecksAndShortSums) {
  CompileOptions options;
  options.precision = Precision::kFp16;
  const Graph graph = Make([](Builder& g) {
    const auto dense = [&](Value x, int channels) {
      const Shape all = {x.dim(0), channels, x.dim(1)};
      const Coords i = Axes(all);
      return g.Contract(
          g.View(x, all, {i[0], i[2]}),
          g.View(Weights(g, {channels, x.dim(1)}), all, {i[1], i[2]}), 1);
    };
    Value x = g.Input(kFloat, {256, 256});
    for (const int narrow : {256, 40, 40})
      x = dense(Max(dense(x, 320), 0), narrow);
    g.Output(x);
  });
  const StagedGraph staged = MakeStages(graph, LargeDevice(), options).value();
  std::vector<DType> stored;
  std::vector<DType> weights;
  std::vector<bool> half_products;
  for (const Stage& stage : staged.stages) {
    stored.push_back(staged.tensors[stage.tensor].element);
    weights.push_back(staged.tensors[stage.constants[0]].element);
    half_products.push_back(stage.half_products);
  }
  constexpr DType kHalf = DType::kFloat16;
  EXPECT_THAT(stored, testing::ElementsAre(kHalf, kFloat, kHalf, kFloat, kHalf,
                                           kFloat));
  EXPECT_THAT(weights,
              testing::ElementsAre(kHalf, kHalf, kHalf, kHalf, kFloat, kHalf));
  EXPECT_THAT(half_products,
              testing::ElementsAre(false, true, false, true, false, true));
}

TEST(CompilerTest, AttentionStoresNoScoresHoweverLongTheSequence) {
  constexpr int kTokens = 20000;  // Their scores would take 1.6 GB.
  const StagedGraph staged = StagesOf(
      [](Builder& g) {
        const Value q = g.Input(kFloat, {kTokens, 1, 16});
        const Value k = g.Input(kFloat, {1, kTokens, 16});
        const Value v = g.Input(kFloat, {1, 16, kTokens});
        const Value weights = Softmax(g.Contract(q, k, 1));
        g.Output(g.Contract(g.Reshape(weights, {kTokens, 1, kTokens}), v, 1));
      },
      DeviceInfo());
  EXPECT_LE(PlanMemory(staged, KernelsOf(staged)).arena_bytes,
            2 * kTokens * 16 * 4);
}

TEST(CompilerTest, ScoresThatAMaskRemovesAreSkipped) {
  const StagedGraph staged = StagesOf(LongAttention);
  const Stage& scores = staged.stages.rbegin()[1];
  EXPECT_TRUE(scores.joins_next);
  EXPECT_GE(scores.mask, 0);
  EXPECT_TRUE(staged.stages.back().has_masked_scores);
}

TEST(CompilerTest, AGatherMovesOnlyTheRowsThatItTakes) {
  const Graph graph = Make([](Builder& g) {
    const Shape shape = {2, 64};
    g.Output(g.Gather(g.Input(kFloat, {10000, 64}), shape,
                      {g.Input(DType::kInt32, {2, 1})},
                      {Builder::Lookup(shape, 0), Axes(shape)[1]}));
  });
  EXPECT_EQ(Compile(graph, LargeDevice(), {}).value().kernels.at(0).info.bytes,
            2 * (2 * 64 * 4) + 2 * 4);
}

TEST(CompilerTest, WritesConcatenationsInPlace) {
  // Four convolutions, and a copy of the input, which has no stage to write it.
  EXPECT_EQ(StagesOf(Heads).stages.size(), 5);
}

TEST(CompilerTest, WritesPartsInPlaceThatOthersReadToo) {
  const StagedGraph staged = StagesOf(DenseBlock);
  // Seven long convolutions, three activations, and one stage for the repeated
  // part and the short convolution beside it.
  EXPECT_EQ(staged.stages.size(), 11);
  EXPECT_EQ(std::count_if(staged.container.begin(), staged.container.end(),
                          [](int container) { return container >= 0; }),
            5);
}

TEST(CompilerTest, TransformsAConvolutionOnlyWhereThatPays) {
  EXPECT_EQ(StagesOf(WideConvolution, LargeDevice()).stages.size(), 1);
  EXPECT_EQ(StagesOf(WideConvolution, DeviceInfo()).stages.size(), 7);
  const auto of_integers = [](Builder& g) {
    g.Output(
        Convolve(g.Input(kFloat, {2, 31, 24, 62}), 3, 1, 61, DType::kInt8));
  };
  EXPECT_EQ(StagesOf(of_integers, DeviceInfo()).stages.size(), 1);
}

TEST(CompilerTest, KeepsWeightsNarrow) {
  const int64_t bytes = 8 * 9 * 67 + 64 * 9 * 8 / 2 + 12 * 9 * 64 * 2;
  EXPECT_LT(StagesOf(NarrowTypes).constant_bytes, bytes + 2048);
}

TEST(CompilerTest, SplitsAValueWithMoreSourcesThanBindings) {
  const StagedGraph staged = StagesOf(
      [](Builder& g) {
        Value sum = g.Input(kFloat, {7, 5});
        for (int i = 0; i < 9; ++i)
          sum = sum * g.Input(kFloat, {7, 5}) + Weights(g, {5});
        g.Output(sum);
      },
      DeviceInfo());
  const std::vector<Kernel> kernels = KernelsOf(staged);
  EXPECT_GE(kernels.size(), 4);
  for (const Kernel& kernel : kernels) EXPECT_LE(kernel.slots.size(), 4);
}

TEST(CompilerTest, CutsALongChainOfShuffles) {
  const StagedGraph staged = StagesOf([](Builder& g) {
    Value x = g.Input(kFloat, {10, 14, 6});
    for (int i = 0; i < 100; ++i)
      x = g.Reshape(g.Transpose(x, {2, 0, 1}), {10, 14, 6});
    g.Output(x);
  });
  EXPECT_THAT(staged.stages, testing::SizeIs(testing::AllOf(testing::Ge(20),
                                                            testing::Le(30))));
}

TEST(CompilerTest, RefusesATensorPastOneBindingByName) {
  Builder g;
  g.SetLabel("the big one");
  g.Output(g.Broadcast(g.Input(kFloat, {4}), {1 << 24, 4}));
  EXPECT_THAT(MakeStages(g.graph(), DeviceInfo(), {}).status().ToString(),
              HasSubstr("[16777216, 4] of the big one takes 268435456 bytes"));
}

TEST(CompilerTest, ActivationsShareMemoryWithoutMeeting) {
  const StagedGraph staged = StagesOf(DeepChain);
  const std::vector<Kernel> kernels = KernelsOf(staged);
  const MemoryPlan memory = PlanMemory(staged, kernels);
  EXPECT_GT(memory.live_bytes, 0);
  EXPECT_LE(memory.arena_bytes, memory.live_bytes * 1.2);
  // Replays the kernels, and sees that each reads what was written.
  std::vector<int> holder(memory.arena_bytes / 16, -1);
  for (const Kernel& kernel : kernels) {
    for (const bool writing : {true, false}) {
      for (const auto& [tensors, writes, kind, unit] : kernel.slots) {
        const Tensor& tensor = staged.tensors[tensors[0]];
        if (tensor.role != Tensor::kActivation || writes != writing) continue;
        const auto first = holder.begin() + memory.place[tensors[0]] / 16;
        if (writes) std::fill_n(first, tensor.bytes() / 16, tensors[0]);
        EXPECT_EQ(std::count(first, first + tensor.bytes() / 16, tensors[0]),
                  tensor.bytes() / 16);
      }
    }
  }
}

TEST(CompilerTest, TensorsOfDifferentSizesShareTextures) {
  CompileOptions options;
  options.activations = Memory::kTexture;
  const Graph graph = Make([](Builder& g) {
    Value x = g.Input(kFloat, {1, 256, 256, 4});
    for (int i = 0; i < 6; ++i) x = Convolve(x, 5, 2, 32);
    g.Output(x);
  });
  const StagedGraph staged = MakeStages(graph, LargeDevice(), options).value();
  const MemoryPlan memory = PlanMemory(staged, KernelsOf(staged));
  EXPECT_THAT(memory.textures, testing::SizeIs(2));
  EXPECT_LE(memory.texture_bytes, memory.live_bytes * 1.2);
  for (size_t i = 0; i < staged.tensors.size(); ++i) {
    if (memory.place[i] < 0) continue;
    const MemoryPlan::Texture& texture = memory.textures[memory.place[i]];
    EXPECT_GE(texture.width, staged.tensors[i].storage.width);
    EXPECT_GE(texture.height, staged.tensors[i].height());
  }
}

TEST(CompilerTest, TheTunerFollowsMeasurementsAndNotGuesses) {
  const StagedGraph staged = StagesOf(Residuals);
  const Plan guess = GuessPlan(staged).value();
  Explorer explorer(staged, guess);
  // On this made-up device, every fused kernel is very slow.
  for (int round = 0; round < 12; ++round) {
    for (const Explorer::Trial& trial : explorer.Propose(8)) {
      const Candidate& candidate = trial.candidate;
      explorer.Record(
          trial, candidate.seconds * (candidate.schedule.stages > 1 ? 20 : 1));
    }
  }
  EXPECT_LT(guess.size(), staged.stages.size());
  EXPECT_EQ(explorer.Best().size(), staged.stages.size());
}

}  // namespace
}  // namespace glinfer::compiler
