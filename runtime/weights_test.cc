#include <memory>
#include <vector>

#include "compiler/compile.h"
#include "gl/test_util.h"
#include "runtime/executor.h"
#include "testing/sample_graphs.h"

namespace glinfer {
namespace {

using gl::Must;
using Floats = std::vector<float>;

class WeightsTest : public gl::LeakCheckedTest {
 protected:
  // Each call makes the weights anew on the host, as lowering may.
  SharedModule Load(const Graph& graph, const compiler::Plan& plan = {}) {
    return Must(glinfer::Load(
        *device_, Must(compiler::Compile(graph, info_, options_, plan))));
  }

  // Idle modules hold nothing else.
  int64_t WeightBytes() const { return device_->pool().used_bytes(); }

  const std::shared_ptr<Device> device_ = Must(Device::Create({{}, ""}));
  // With this, the compiler makes the same choices on every GPU.
  const DeviceInfo info_{};
  CompileOptions options_;
};

Graph Layers(int side, int size, DType type = kFloat) {
  Builder g;
  Value x = g.Input(kFloat, {1, side, side, 64});
  for (const int channels : {72, 80, 88}) {
    x = Convolve(x, size, 1, channels, type);
  }
  g.Output(x);
  return Must(std::move(g).Build());
}

TEST_F(WeightsTest, ShapesShareThemWhereverTheirKernelsAreCut) {
  for (const DType type : {kFloat, DType::kInt4}) {
    const SharedModule fused = Load(Layers(2, 1, type));
    const int64_t one_copy = WeightBytes();
    EXPECT_EQ(one_copy, fused->module.weight_bytes);

    const auto staged =
        Must(compiler::MakeStages(Layers(9, 1, type), info_, options_));
    compiler::Plan apart;
    for (int i = 0; i < static_cast<int>(staged.stages.size()); ++i) {
      apart.push_back(RankSchedules(staged, i, i, 1).at(0).schedule);
    }
    const SharedModule cut = Load(Layers(9, 1, type), apart);
    EXPECT_GT(cut->module.kernels.size(), fused->module.kernels.size());
    EXPECT_EQ(WeightBytes(), one_copy);
  }
  EXPECT_EQ(WeightBytes(), 0);
}

TEST_F(WeightsTest, WinogradFiltersAreSharedAndNotMistakenForTheirSources) {
  const SharedModule first = Load(Layers(48, 3));
  ASSERT_TRUE(first->module.is_guarded);
  const int64_t one_copy = WeightBytes();
  const SharedModule second = Load(Layers(52, 3));
  EXPECT_LT(WeightBytes(), 1.01 * one_copy);

  options_.fast_forms = false;
  const SharedModule direct = Load(Layers(48, 3));
  EXPECT_GT(WeightBytes(), one_copy + 0.99 * direct->module.weight_bytes);
}

TEST_F(WeightsTest, OtherValuesAtTheSameAddressAreOtherWeights) {
  const auto weights = std::make_shared<Floats>(8, 1);
  Builder g;
  g.Output(g.Input(kFloat, {8}) *
           g.Constant(kFloat, {8}, {weights, weights->data()}));
  const Graph graph = Must(std::move(g).Build());
  Executor before(device_, {}, graph);
  ASSERT_OK(before.Compile());
  weights->back() = 5;
  Executor after(device_, {}, graph);

  const Floats twos(8, 2);
  Floats product(8);
  ASSERT_OK(after.Run({twos.data()}, {product.data()}));
  EXPECT_EQ(product.back(), 10);
  ASSERT_OK(before.Run({twos.data()}, {product.data()}));
  EXPECT_EQ(product.back(), 2);
}

TEST_F(WeightsTest, AnIdleModuleKeepsNoWeightsOnTheHost) {
  auto graph = std::make_unique<Graph>(Layers(2, 1));
  std::vector<std::weak_ptr<const void>> weights;
  for (const Node& node : graph->nodes) {
    if (node.data != nullptr) weights.push_back(node.data);
  }
  const SharedModule loaded = Load(*graph);
  graph.reset();
  ASSERT_THAT(weights, testing::SizeIs(6));
  for (const auto& data : weights) EXPECT_TRUE(data.expired());
}

}  // namespace
}  // namespace glinfer
