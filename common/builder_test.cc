#include "common/builder.h"

#include <cmath>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace glinfer {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<double> Known(Value x) {
  return x.builder().StaticValue(x).value_or(std::vector<double>());
}

TEST(BuilderTest, BroadcastsBothOperands) {
  Builder g;
  const Value column = g.Constant(DType::kInt32, {2, 1}, {10, 20});
  const Value row = g.Constant(DType::kInt32, {3}, {1, 2, 3});
  EXPECT_THAT(Known(column + row * 2), ElementsAre(12, 14, 16, 22, 24, 26));
}

TEST(BuilderTest, ContractsPaddedWindows) {
  Builder g;
  const Value x = g.Constant(DType::kFloat32, {4}, {1, 2, 3, 4});
  const Value f = g.Constant(DType::kFloat32, {3}, {100, 10, 1});
  const Shape all = {4, 3};
  const Coords i = Axes(all);
  EXPECT_THAT(Known(g.Contract(g.View(x, all, {i[0] + i[1] - 1}, 0), f, 1)),
              ElementsAre(12, 123, 234, 340));
}

TEST(BuilderTest, GathersConcatenatesAndFolds) {
  Builder g;
  const Value x = g.Constant(DType::kInt32, {2, 2}, {1, 2, 3, 4});
  const Value wide = g.Concat({x, g.Transpose(x, {1, 0})}, -1);
  EXPECT_THAT(Known(wide), ElementsAre(1, 2, 1, 3, 3, 4, 2, 4));
  EXPECT_THAT(Known(g.Reduce(Function::kMax, wide, {0})),
              ElementsAre(3, 4, 2, 4));
  const Value at = g.Constant(DType::kInt32, {3}, {3, -1, 0});
  EXPECT_THAT(Known(g.Gather(wide, {3}, {at}, {1, Builder::Lookup({3}, 0)}, 9)),
              ElementsAre(4, 9, 3));
}

TEST(BuilderTest, KeepsItsFirstError) {
  Builder g;
  const Value x = g.Input(DType::kFloat32, {2, 3});
  g.Output(g.Reshape(g.Reshape(x, {5}) + x, {7}));
  EXPECT_THAT(g.status().ToString(), HasSubstr("reshape [2, 3] to [5]"));
}

TEST(TypesTest, EveryHalfSurvivesARoundTrip) {
  for (int bits = 0; bits < 65536; ++bits) {
    const float value = HalfToFloat(bits);
    if (!std::isnan(value)) {
      ASSERT_EQ(FloatToHalf(value), bits);
    }
  }
  EXPECT_EQ(Convert(2049, DType::kFloat16), 2048);
  EXPECT_EQ(Convert(2051, DType::kFloat16), 2052);
  EXPECT_EQ(Convert(65520, DType::kFloat16), INFINITY);
}

}  // namespace
}  // namespace glinfer
