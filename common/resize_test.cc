#include "common/resize.h"

#include <limits>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace glinfer {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;

std::vector<double> ResizeRow(const std::vector<double>& row, int width,
                              const ResizeOptions& options) {
  Builder g;
  const Value x =
      g.Constant(DType::kFloat32, {1, 1, static_cast<int>(row.size()), 1}, row);
  return g.StaticValue(Resize(x, 1, width, options)).value();
}

TEST(Resize, NearestFollowsEachKindOfCoordinates) {
  const std::vector<double> row = {0, 1, 2};
  EXPECT_THAT(
      ResizeRow(row, 5,
                {ResizeFilter::kNearestFloor, ResizeCoordinates::kAsymmetric}),
      ElementsAre(0, 0, 1, 1, 2));
  EXPECT_THAT(
      ResizeRow(row, 5,
                {ResizeFilter::kNearestRound, ResizeCoordinates::kHalfPixel}),
      ElementsAre(0, 0, 1, 2, 2));
  EXPECT_THAT(ResizeRow(row, 5,
                        {ResizeFilter::kNearestRound,
                         ResizeCoordinates::kAlignCorners}),
              ElementsAre(0, 1, 1, 2, 2));
}

TEST(Resize, BilinearRepeatsTheBorder) {
  EXPECT_THAT(ResizeRow({0, 4}, 4, {}), ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(ResizeRow({0, 4, 8}, 4,
                        {ResizeFilter::kBilinear,
                         ResizeCoordinates::kExplicit,
                         false,
                         {1, -0.75},
                         {0, 2}}),
              ElementsAre(8, 5, 2, 0));
}

TEST(Resize, AntialiasingAveragesStripesThatBilinearAliases) {
  const std::vector<double> stripes = {0, 9, 0, 0, 9, 0, 0, 9, 0};
  EXPECT_THAT(ResizeRow(stripes, 3, {}), ElementsAre(9, 9, 9));
  ResizeOptions options;
  options.antialias = true;
  EXPECT_THAT(ResizeRow(stripes, 3, options),
              Pointwise(DoubleNear(1e-5), {27.0 / 8, 3.0, 27.0 / 8}));
}

TEST(Resize, RationalScalesNeedNoLookups) {
  Builder g;
  Resize(g.Input(DType::kFloat32, {1, 33, 17, 4}), 257, 40, {});
  for (const Node& node : g.graph().nodes) {
    EXPECT_TRUE(node.op != Op::kView || node.operands.size() == 1);
  }
}

TEST(Resize, RefusesBadSizesAndScales) {
  Builder g;
  const Value x = g.Input(DType::kFloat32, {1, 2, 2, 1});
  Resize(x, 0, 4, {});
  EXPECT_THAT(g.TakeError().ToString(), HasSubstr("height of 0"));
  ResizeOptions options = {ResizeFilter::kBilinear,
                           ResizeCoordinates::kExplicit};
  options.scale[1] = std::numeric_limits<double>::quiet_NaN();
  Resize(x, 4, 4, options);
  EXPECT_THAT(g.TakeError().ToString(), HasSubstr("finite"));
}

}  // namespace
}  // namespace glinfer
