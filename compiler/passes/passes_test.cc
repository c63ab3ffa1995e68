// The passes that cut, merge and order stages. They must keep every result.

#include "common/evaluate.h"
#include "compiler/compile.h"
#include "compiler/passes/cut.h"
#include "compiler/passes/merge_products.h"
#include "compiler/passes/simplify.h"
#include "compiler/routine.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "testing/sample_graphs.h"

namespace glinfer::compiler {
namespace {

void ExpectEqualResults(const Graph& graph, const Graph& rewritten) {
  std::vector<std::shared_ptr<const void>> data;
  std::vector<const void*> inputs;
  for (const NodeId id : graph.inputs) {
    const DType type = graph[id].type;
    data.push_back(Encode(type, Noise(type, Elements(graph[id].shape))));
    inputs.push_back(data.back().get());
  }
  const auto expected = Evaluate(graph, inputs, graph.outputs);
  const auto actual = Evaluate(rewritten, inputs, rewritten.outputs);
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_THAT(actual[i],
                testing::Pointwise(testing::DoubleNear(1e-3), expected[i]));
  }
}

// Compiling checks each tensor and each slot against the limit.
void ExpectCutToFit(void (*build)(Builder&)) {
  DeviceInfo device;
  device.max_block_bytes = 1 << 15;
  const Graph graph = Make(build);
  const std::optional<Graph> cut =
      CutLargeTensors(Simplify(graph, device, {}), device);
  ASSERT_TRUE(cut);
  ExpectEqualResults(graph, cut.value_or(Graph()));
  EXPECT_EQ(Compile(graph, device, {}).status(), absl::OkStatus());
}

// x[rows, k] by weights[n, k].
Value Dense(Value x, Value weights) {
  Builder& g = x.builder();
  const Shape all = {x.dim(0), weights.dim(0), x.dim(1)};
  const Coords i = Axes(all);
  return g.Contract(g.View(x, all, {i[0], i[2]}), weights, 1);
}

Value BlockwiseWeights(Builder& g, int rows, int columns) {
  const Shape shape = {rows, columns};
  const Coords i = Axes(shape);
  const Value scales = Weights(g, {rows, columns / 8}, DType::kFloat16);
  return Weights(g, shape, DType::kInt4) *
         g.View(scales, shape, {i[0], i[1] / 8});
}

TEST(CutTest, ConvolutionsWithResidualsAndAMean) {
  ExpectCutToFit([](Builder& g) {
    Value x = Convolve(g.Input(kFloat, {1, 37, 30, 3}), 3, 1, 20);
    x = x + Convolve(Convolve(x, 3, 1, 0), 3, 1, 0);
    x = x - g.Reduce(Function::kAdd, x, {1, 2}, true) * 1e-3;
    g.Output(Convolve(x, 3, 2, 1));
  });
}

TEST(CutTest, ATableThatIsAlsoTheOutputLayer) {
  ExpectCutToFit([](Builder& g) {
    const Shape rows = {5, 136};
    const Value table = BlockwiseWeights(g, 1202, rows[1]);
    const Value tokens = g.Input(DType::kInt32, {rows[0], 1}) * 7 + 600;
    const Coords at = {Builder::Lookup(rows, 0), Axes(rows)[1]};
    g.Output(Dense(g.Gather(table, rows, {tokens}, at, 0), table));
  });
}

TEST(CutTest, ATableThatIsOnlyGathered) {
  ExpectCutToFit([](Builder& g) {
    const Shape rows = {40, 33};
    const Value tokens = g.Input(DType::kInt32, {rows[0], 1}) * 7 + 600;
    g.Output(g.Gather(Weights(g, {1201, rows[1]}), rows, {tokens},
                      {Builder::Lookup(rows, 0), Axes(rows)[1]}));
  });
}

TEST(CutTest, WeightsWhoseRowsAreSummed) {
  ExpectCutToFit([](Builder& g) {
    g.Output(Dense(g.Input(kFloat, {2, 700}),
                   g.Transpose(Weights(g, {700, 50}), {1, 0})));
  });
}

TEST(CutTest, AFlattenedActivation) {
  ExpectCutToFit([](Builder& g) {
    const Value x = Convolve(g.Input(kFloat, {1, 30, 30, 1}), 3, 1, 12);
    g.Output(Dense(g.Reshape(x, {1, 10800}),
                   Weights(g, {4, 10800}, DType::kInt8) * 0.01));
  });
}

TEST(CutTest, LeavesWhatFits) {
  const Graph graph = Simplify(Make(Residuals), DeviceInfo(), {});
  EXPECT_FALSE(CutLargeTensors(graph, DeviceInfo()));
}

TEST(MergeProductsTest, QueriesKeysAndValuesBecomeOneStage) {
  const Graph graph = Make([](Builder& g) {
    const Value x = g.Input(kFloat, {3, 32});
    Value sum = g.Scalar(kFloat, 0);
    for (const int heads : {6, 2, 3}) {
      const Value y = Dense(x, BlockwiseWeights(g, heads * 4, 32)) * 0.5 +
                      Weights(g, {heads * 4});
      sum = sum * 2 + g.Slice(g.Reshape(y, {3, heads, 4}), 1, heads - 2, 2);
    }
    g.Output(sum);
  });
  ExpectEqualResults(graph, MergeProducts(graph).value_or(graph));
  const StagedGraph staged = MakeStages(graph, DeviceInfo(), {}).value();
  EXPECT_THAT(staged.stages,
              testing::Contains(testing::Field(&Stage::reduce, testing::Ge(0)))
                  .Times(1));
}

TEST(MergeProductsTest, LeavesLayersThatDifferOrHaveEpilogues) {
  EXPECT_FALSE(MergeProducts(Make([](Builder& g) {
    const Value x = g.Input(kFloat, {3, 32});
    const auto layer = [&](DType type) {
      return Dense(x, Weights(g, {8, 32}, type));
    };
    g.Output(layer(kFloat) * layer(kFloat));
    g.Output(g.Reshape(layer(kFloat) * 2, {3, 2, 4}));
    g.Output(g.Reshape(layer(kFloat) * 3, {3, 2, 4}));
    g.Output(g.Reshape(layer(DType::kInt8) * 3, {3, 2, 4}));
  })));
}

TEST(DecoderTest, OneProductAndThenBothUpdatesComeBeforeAttention) {
  Builder g;
  const Shape cache = {64, 16};
  const Value old[] = {g.Input(kFloat, cache), g.Input(kFloat, cache)};
  const Value x = g.Input(kFloat, {1, 32});
  const auto layer = [&](const Shape& shape) {
    return g.Reshape(Dense(x, Weights(g, {16, 32})), shape);
  };
  const Value positions = g.Input(DType::kInt32, {2, 1, 8});
  std::vector<Value> updated;
  for (int i = 0; i < 2; ++i) {
    updated.push_back(old[i] + 1);  // Its formula is never used.
    g.NoteUpdate(updated[i], old[i], layer({2, 1, 8}), positions, {});
    g.Output(updated[i]);
  }
  g.Output(Dense(Softmax(Dense(g.Reshape(layer({2, 8}), {1, 16}), updated[0])),
                 g.Transpose(updated[1], {1, 0})));
  const Block block = MakeRoutine(g.graph(), {}, {{0, 0}, {1, 1}}).blocks[0];
  const StagedGraph staged =
      MakeStages(block.graph, DeviceInfo(), block.options).value();
  for (const int i : {1, 2}) {
    EXPECT_EQ(staged.graph[staged.stages[i].root].op, Op::kWrite);
  }
}

}  // namespace
}  // namespace glinfer::compiler
