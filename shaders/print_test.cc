// Short pieces of the kernel IR, and the shaders that they print as.

#include "shaders/print.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace glinfer::shaders {
namespace {

using ::testing::HasSubstr;

constexpr ir::Type kFloat = {false, false};
constexpr ir::Type kFloats = {false, true};

const Index& Thread() {
  static const Index* const kIndex =
      new Index(Index::Variable(ir::kThread, 0, 31));
  return *kIndex;
}

// Has the arrays "source" and "result", of 256 floats each.
ir::Shader ShaderWith(ir::Block body) {
  ir::Shader shader{32, 1, 0, {{"source"}, {"result"}}, std::move(body)};
  shader.arrays[0].size = shader.arrays[1].size = 256;
  shader.arrays[1].unit = 1;
  shader.arrays[1].is_written = true;
  return shader;
}

std::string TextOf(const ir::Shader& shader) {
  return Print(shader, DeviceInfo()).value_or("");
}

TEST(PrintTest, ALoopThatSumsProducts) {
  const ir::Register sum{0, kFloats};
  const ir::Register texel{1, kFloats};
  const ir::Register lane{2, kFloat};
  const Index k = Index::Variable(3, 0, 1);
  const std::string text = TextOf(ShaderWith({
      {ir::Declare{sum, 0}},
      {ir::Loop{3, 0, 2, 1, false,
                ir::Block{
                    {ir::Let{texel, ir::Load{0, Thread() + k * 32}}},
                    {ir::Let{lane, ir::Lane{texel, 1}}},
                    {ir::Accumulate{sum, Function::kAdd, texel, lane}},
                }}},
      {ir::Store{1, Thread(), sum}},
  }));
  EXPECT_THAT(text, HasSubstr(R"(
  vec4 sum0 = vec4(0.0);
  for (int k1 = 0; k1 < 2; k1 += 1) {
    int i2 = thread + k1 * 32;
    vec4 v3 = uintBitsToFloat(source[i2]);
    sum0 += v3 * v3.y;
  }
  result[thread] = floatBitsToUint(sum0);
})"));
  EXPECT_THAT(text, HasSubstr("binding = 0) readonly restrict buffer Block0 { "
                              "uvec4 source[]; };"));
}

TEST(PrintTest, ALoopOfOneTurnIsATest) {
  const ir::Register x{0, kFloat};
  const Index item = Index::Variable(3, 0, 19);
  EXPECT_THAT(
      TextOf(ShaderWith({{ir::Loop{3, Thread(), 20, 32, false,
                                   ir::Block{{ir::Let{x, ir::Literal{-1.5}}},
                                             {ir::Store{1, item, x}}}}}})),
      HasSubstr(R"(
  if (thread < 20) {
    result[thread] = floatBitsToUint(vec4((-1.5)));
  }
})"));
}

TEST(PrintTest, ALongLiteralIsWrittenAsItsBits) {
  const ir::Register x{0, kFloat};
  const ir::Register y{1, kFloat};
  EXPECT_THAT(TextOf(ShaderWith({{ir::Let{x, ir::Literal{0x1.fffffep127}}},
                                 {ir::Let{y, ir::Exact{x}}}})),
              HasSubstr("float v0 = exact(uintBitsToFloat(0x7f7fffffu));"));
}

TEST(PrintTest, ABufferThatIsOnlyReadByElementsIsDeclaredAsWords) {
  const std::string text =
      TextOf(ShaderWith({{ir::Let{{0, kFloat}, ir::Load{0, Thread()}}}}));
  EXPECT_THAT(text, HasSubstr("{ uint source[]; }"));
  EXPECT_THAT(text, HasSubstr("uintBitsToFloat(source_word(thread))"));
}

TEST(PrintTest, ALoadThatMayLeaveItsArrayIsClamped) {
  EXPECT_THAT(
      TextOf(ShaderWith({{ir::Let{{0, kFloats}, ir::Load{0, Thread() * 3}}}})),
      HasSubstr(", 63);"));
}

TEST(PrintTest, AnIndexPast32BitsGivesNoShader) {
  const ir::IndexValue huge{Thread() * (int64_t{1} << 30)};
  EXPECT_EQ(Print(ShaderWith({{ir::Let{{0, {true}}, huge}}}), DeviceInfo()),
            std::nullopt);
}

}  // namespace
}  // namespace glinfer::shaders
