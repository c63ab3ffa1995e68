// The meaning of the image graphs, on the host evaluator.

#include <cmath>
#include <vector>

#include "common/evaluate.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "image/frame_graph.h"
#include "image/layout_graph.h"
#include "image/mask_graph.h"
#include "image/planes.h"

namespace glinfer {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Numbers = std::vector<double>;

auto IsNear(const Numbers& wanted, double error = 1e-3) {
  return Pointwise(DoubleNear(error), wanted);
}

TEST(Layout, BuffersAndTilesHoldElementsInTheStatedOrder) {
  Builder g;
  const Value x = g.Constant(DType::kFloat32, {1, 1, 2, 5},
                             Numbers{1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  EXPECT_THAT(*g.StaticValue(ToBuffer(x, BufferLayout::kNchw)),
              ElementsAre(1, 6, 2, 7, 3, 8, 4, 9, 5, 10));
  EXPECT_THAT(*g.StaticValue(ToBuffer(x, BufferLayout::kNc4hw4)),
              ElementsAre(1, 2, 3, 4, 6, 7, 8, 9, 5, 0, 0, 0, 10, 0, 0, 0));
  EXPECT_THAT(*g.StaticValue(ToTexture(
                  x, *Tiling::Create({1, 1, 2, 5}, 8, /*row_alignment=*/3))),
              ElementsAre(1, 2, 3, 4, 6, 7, 8, 9, 0, 0, 0, 0, 5, 0, 0, 0, 10, 0,
                          0, 0, 0, 0, 0, 0));
}

TEST(Layout, TilesSpreadAcrossToFitTheLimit) {
  const Tiling tiling = *Tiling::Create({3, 4, 2, 9}, 10);
  EXPECT_EQ(tiling.tiles_across, 5);
  EXPECT_EQ(tiling.texture_width, 10);
  EXPECT_EQ(tiling.texture_height, 8);
  EXPECT_THAT(
      Tiling::Create({4, 4, 2, 9}, 10).status().ToString(),
      HasSubstr("12 tiles do not fit the device's largest texture, 10x10"));
}

// What a model of `shape` sees of one plane.
Numbers See(ImageInput input, const std::vector<uint8_t>& pixels,
            const ModelInput& model, const Frame& frame = {}) {
  input.scale = {1, 1, 1, 1};
  Builder g;
  const Value x = BuildImageInput(g, input, model);
  EXPECT_EQ(g.status(), absl::OkStatus());
  const Placement placement =
      Place(frame, input, ModelExtent(model.shape, input.nchw)).value();
  return Evaluate(g.graph(), {pixels.data(), &placement.axes}, {x.id()})[0];
}

ModelInput Grey(int height, int width) {
  return {DType::kFloat32, {1, height, width, 1}};
}

TEST(ImageInput, FitsMirrorsFlipsAndTurns) {
  ImageInput input = {4, 2, PixelFormat::kGrey};
  const std::vector<uint8_t> pixels = {1, 2, 3, 4, 5, 6, 7, 8};
  input.fit = Fit::kCrop;
  EXPECT_THAT(See(input, pixels, Grey(2, 2)), IsNear({2, 3, 6, 7}));
  Frame frame;
  frame.mirror = true;
  EXPECT_THAT(See(input, pixels, Grey(2, 2), frame), IsNear({3, 2, 7, 6}));
  frame.flip = true;
  EXPECT_THAT(See(input, pixels, Grey(2, 2), frame), IsNear({7, 6, 3, 2}));
  frame = {};
  frame.region = {2, 1, 2, 4, M_PI / 2};
  EXPECT_THAT(See(input, pixels, Grey(4, 2), frame),
              IsNear({4, 8, 3, 7, 2, 6, 1, 5}));
  frame.region = {4, 1, 2, 2};
  EXPECT_THAT(See(input, pixels, Grey(2, 2), frame), IsNear({4, 0, 8, 0}));
  input.fit = Fit::kLetterbox;
  frame.region = {2, 1, 2, 2};
  EXPECT_THAT(See(input, pixels, Grey(2, 4), frame),
              IsNear({0, 2, 3, 0, 0, 6, 7, 0}));
}

TEST(ImageInput, TheMatrixTakesTheModelsCornersToTheFrame) {
  ImageInput input = {200, 100};
  input.fit = Fit::kLetterbox;
  EXPECT_THAT(Place({}, input, {50, 50})->matrix.ToFrame(0, 0),
              ElementsAre(0, -50));
  Frame frame;
  frame.region = {60, 40, 20, 20, M_PI / 2};
  EXPECT_THAT(Place(frame, input, {50, 50})->matrix.ToFrame(1, 0),
              ElementsAre(FloatNear(70, 1e-4), FloatNear(50, 1e-4)));
  frame.region->width = NAN;
  EXPECT_THAT(Place(frame, input, {50, 50}).status().ToString(),
              HasSubstr("finite region"));
}

TEST(ImageInput, OrdersNormalisesAndQuantizesChannels) {
  ImageInput input = {2, 1, PixelFormat::kBgra};
  const std::vector<uint8_t> pixels = {30, 20, 10, 40, 70, 60, 50, 80};
  EXPECT_THAT(See(input, pixels, {DType::kFloat32, {1, 1, 2, 4}}),
              IsNear({10, 20, 30, 40, 50, 60, 70, 80}));
  EXPECT_THAT(See(input, pixels, Grey(1, 2)), IsNear({18.15, 58.15}));
  input.nchw = input.bgr = true;
  input.mean = {0, 10, 200};
  EXPECT_THAT(See(input, pixels, {DType::kInt8, {1, 3, 1, 2}, 1.25f, 5}),
              ElementsAre(29, 61, 13, 45, -128, -115));
  EXPECT_THAT(See({1, 1, PixelFormat::kGrey}, {9}, {DType::kUint8, {1, 1, 4}}),
              ElementsAre(9, 9, 9, 255));
}

TEST(ImageInput, RefusesAModelThatTakesNoImage) {
  Builder g;
  BuildImageInput(g, {8, 8}, {DType::kFloat32, {1, 3, 8, 8}});
  EXPECT_THAT(g.status().ToString(), HasSubstr("but was given [1, 3, 8, 8]"));
}

TEST(ImageInput, ChromaFollowsPaddedLuma) {
  const char bytes[64] = {};
  Frame frame;
  frame.planes[0] = {bytes, 8};
  const auto planes = *LocatePlanes(frame, PixelFormat::kI420, {5, 3});
  EXPECT_EQ(planes[1].data, bytes + 24);
  EXPECT_EQ(planes[2].data, bytes + 32);
  EXPECT_THAT(
      LocatePlanes(frame, PixelFormat::kRgb, {5, 3}).status().ToString(),
      HasSubstr("at least 15 bytes for plane 0, but was given 8"));
}

TEST(TextureOutput, GivesEachKindOfMask) {
  const auto mask = [](const TextureOutput& output) {
    Builder g;
    const Value x = g.Constant(DType::kFloat32, {1, 1, 2, 3},
                               Numbers{0, 1, 1, 500, 0.2, -500});
    const Value texels = BuildTextureOutput(g, x, output);
    return g.StaticValue(g.Slice(texels, 2, 3, 1)).value();
  };
  EXPECT_THAT(mask({4, 1, Texel::kUnorm8, MaskKind::kChannel, 1}),
              IsNear({1, 0.8, 0.4, 0.2}));
  EXPECT_THAT(mask({2, 1, Texel::kFloat32, MaskKind::kSigmoid, 0}),
              IsNear({0.5, 1}));
  EXPECT_THAT(mask({2, 1, Texel::kFloat32, MaskKind::kSoftmax, 2}),
              IsNear({M_E / (1 + 2 * M_E), 0}));
  EXPECT_THAT(mask({4, 1, Texel::kUnorm8, MaskKind::kArgmax}),
              ElementsAre(1, 1, 0, 0));
  TextureOutput mirrored = {2, 1, Texel::kUint8, MaskKind::kArgmax};
  mirrored.mirror = true;
  EXPECT_THAT(mask(mirrored), ElementsAre(0, 1));
}

}  // namespace
}  // namespace glinfer
