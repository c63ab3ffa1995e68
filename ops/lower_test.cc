#include "ops/lower.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ops/options.h"

namespace glinfer::ops {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr int kAdd = 0;
constexpr int kDequantize = 6;
constexpr int kTanh = 28;
constexpr int kShape = 77;
constexpr int kWhere = 109;

class LowerTest : public ::testing::Test {
 protected:
  int AddTensor(TensorType type, const Shape& dims) {
    subgraph_.tensors.push_back({"", type, dims});
    return static_cast<int>(subgraph_.tensors.size()) - 1;
  }

  // Returns the node's output, which is declared with the shape [7].
  int AddNode(int code, const std::vector<int>& inputs,
              TensorType type = TensorType::kFloat32) {
    const int output = AddTensor(type, {7});
    subgraph_.nodes.push_back({code, "", 1, inputs, {output}});
    return output;
  }

  Subgraph subgraph_;
};

TEST_F(LowerTest, APartDecodesItsOwnWeightsAndBorrowsThem) {
  const std::vector<uint8_t> halves(6);
  const int weights = AddTensor(TensorType::kFloat16, {3});
  subgraph_.tensors[weights].data = halves;
  const int decoded = AddNode(kDequantize, {weights});
  const int x = AddNode(kTanh, {AddTensor(TensorType::kFloat32, {3})});
  const Part part = PartOf(subgraph_, {2}, {AddNode(kAdd, {x, decoded})});
  EXPECT_THAT(part.nodes, ElementsAre(0, 2));
  EXPECT_THAT(part.inputs, ElementsAre(x));

  Builder g;
  const auto lowered =
      Lower(g, part, {MakeInput(g, subgraph_.tensors[x], {5, 1})});
  ASSERT_TRUE(lowered.ok()) << lowered.status();
  EXPECT_THAT(lowered->output_dims, ElementsAre(Shape{5, 3}));
  EXPECT_EQ(g.graph()[lowered->tensors[weights].id()].data.get(),
            halves.data());
}

TEST_F(LowerTest, VariablesFollowTheInputsAndTheOutputs) {
  const int state = AddTensor(TensorType::kFloat32, {3});
  subgraph_.tensors[state].is_variable = true;
  const int x = AddTensor(TensorType::kFloat32, {3});
  const int y = AddNode(kAdd, {state, x});
  const Part part = PartOf(subgraph_, {0}, {y});
  EXPECT_THAT(part.inputs, ElementsAre(x, state));
  EXPECT_THAT(part.outputs, ElementsAre(y, state));
  EXPECT_EQ(part.variables, 1);
}

TEST_F(LowerTest, ASurveyGoesOnPastRefusedNodes) {
  const int x = AddNode(kTanh, {AddTensor(TensorType::kFloat32, {1})});
  const int shape = AddNode(kShape, {x}, TensorType::kInt32);
  const int after_unknown = AddNode(kTanh, {AddNode(999, {x})});
  const int after_dynamic = AddNode(kTanh, {AddNode(kWhere, {x})});
  const Survey survey =
      SurveyPart(PartOf(subgraph_, {0, 1, 2, 3, 4, 5}, {}), {Shape{2, 3}});

  std::vector<bool> accepted;
  for (const absl::Status& status : survey.refusals)
    accepted.push_back(status.ok());
  EXPECT_THAT(accepted, ElementsAre(true, true, false, true, false, false));
  EXPECT_THAT(std::string(survey.refusals[5].message()),
              HasSubstr("depends on data"));
  EXPECT_EQ(survey.dims[x], (Shape{2, 3}));
  EXPECT_EQ(survey.dims[after_unknown], Shape{7});
  EXPECT_EQ(survey.dims[after_dynamic], std::nullopt);
  EXPECT_TRUE(survey.is_static[shape]);
  EXPECT_FALSE(survey.is_static[x]);
}

TEST(OptionsTest, AMisspeltNameIsCaught) {
  const OptionsFormat format = {
      OptionsFormat::kBuiltin, 1, {{"axis", Field::kInt, 0}}};
  Options options;
  options.CheckNames(format);
  EXPECT_EQ(options.Int("axis"), 0);
  EXPECT_EQ(options.unknown_name(), "");
  options.Int("axes");
  EXPECT_EQ(options.unknown_name(), "axes");
}

TEST(OptionsTest, AStructIsReadOnlyAsFarAsTheHostMustHaveIt) {
  const OptionsFormat format = {
      OptionsFormat::kBuiltin,
      1,
      {{"old", Field::kInt, 0},
       Field{"new", Field::kInt, 1}.SinceTflite214(4)}};
  const int32_t members[] = {7, 9};
  const auto read = [&](int version, bool tflite_2_14) {
    const Options options =
        *ReadOptionsStruct(format, {members, version, tflite_2_14});
    return std::vector{options.Int("old"), options.Int("new")};
  };
  EXPECT_THAT(read(3, false), ElementsAre(7, 0));
  EXPECT_THAT(read(4, false), ElementsAre(7, 9));
  EXPECT_THAT(read(3, true), ElementsAre(7, 9));
}

}  // namespace
}  // namespace glinfer::ops
