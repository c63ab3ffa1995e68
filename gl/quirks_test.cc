#include "gl/quirks.h"

#include <map>
#include <string>

#include "gl/api.h"
#include "gl/dispatch.h"
#include "gl/program.h"
#include "gl/test_util.h"

namespace glinfer::gl {
namespace {

Capabilities For(const char* renderer, const char* switches = "") {
  Capabilities capabilities;
  capabilities.info.name = renderer;
  capabilities.info.buffer_alignment = 4;
  EXPECT_OK(ApplyQuirks(switches, capabilities));
  return capabilities;
}

TEST(Quirks, FollowTheRenderer) {
  EXPECT_EQ(For("Adreno (TM) 540").info.flush_interval, 1);
  EXPECT_EQ(For("Adreno (TM) 740").info.flush_interval, 12);
  EXPECT_EQ(For("Adreno (TM) 740").info.buffer_alignment, 64);
  EXPECT_TRUE(For("Adreno (TM) 740").info.prefers_textures);
  EXPECT_TRUE(For("Mali-G78").info.rejects_readonly_blocks);
  EXPECT_TRUE(For("PowerVR Rogue GE8320").needs_surface);
  EXPECT_EQ(For("NVIDIA H200/PCIe/SSE2").info.max_accumulators, 24);
  EXPECT_EQ(For("llvmpipe (LLVM 15)").info.max_loop_iterations, 65535);
  EXPECT_FALSE(For("ANGLE (Google, SwiftShader Device)").program_binaries);
  EXPECT_FALSE(For("V3D 4.2").info.software);
}

TEST(Quirks, MatchTheStartOfAWordInAnyCase) {
  EXPECT_TRUE(For("MALI-G78").info.rejects_readonly_blocks);
  EXPECT_EQ(For("ANGLE (Mesa, LLVMPIPE)").info.max_loop_iterations, 65535);
  EXPECT_FALSE(For("A normalized GPU").info.rejects_readonly_blocks);
  EXPECT_FALSE(For("Device (0x0000fd61)").info.prefers_textures);
}

TEST(Quirks, MayFollowTheDriversVersion) {
  const auto fetches_blocks = [](const char* driver, bool has_extension) {
    Capabilities capabilities;
    capabilities.info.name = "llvmpipe (LLVM 15)";
    capabilities.info.driver = driver;
    capabilities.buffer_textures = has_extension;
    EXPECT_OK(ApplyQuirks("", capabilities));
    return capabilities.info.fetches_blocks;
  };
  EXPECT_TRUE(fetches_blocks("OpenGL ES 3.2 Mesa 25.0.7", true));
  EXPECT_FALSE(fetches_blocks("OpenGL ES 3.2 Mesa 25.0.7", false));
  EXPECT_FALSE(fetches_blocks("OpenGL ES 3.2 Mesa 22.3.6", true));
}

TEST(Quirks, SwitchesOverrideTheRenderer) {
  const Capabilities switched = For("Mali-G78", "-flush_24, needs_surface");
  EXPECT_EQ(switched.info.flush_interval, 0);
  EXPECT_TRUE(switched.needs_surface);
  Capabilities unused;
  EXPECT_THAT(ApplyQuirks("fast", unused),
              FailsWith("unknown quirk 'fast'; the quirks are software, "));
}

using ForcedQuirkTest = LeakCheckedTest;

TEST_F(ForcedQuirkTest, FetchingBlocksLeavesTheCallersTexturesBound) {
  const auto callers = Must(Context::Create());
  if (!callers->capabilities().buffer_textures) GTEST_SKIP();
  EXPECT_OK(callers->Run([] {
    const auto context = Must(Context::Create(
        {ContextMode::kCurrent, "", Limits::kDevice, "fetch_blocks"}));
    const auto buffer = Must(GlBuffer::Create(*context, 16));
    const auto program = Must(GlProgram::Compile(*context, kIncrementShader));
    GLuint texture = 0;
    glGenTextures(1, &texture);
    glActiveTexture(GL_TEXTURE0 + context->info().max_samplers + 1);
    glBindTexture(GL_TEXTURE_BUFFER, texture);
    EXPECT_OK(
        Submit(*context,
               {{program.id(), {1, 1, 1}, {buffer.range(), buffer.range()}}}));
    EXPECT_EQ(GetInteger(GL_TEXTURE_BINDING_BUFFER), texture);
    glDeleteTextures(1, &texture);
    return absl::OkStatus();
  }));
}

TEST_F(ForcedQuirkTest, EachReachesTheDriverAndChangesNoResult) {
  const std::map<std::string, int> flushes = {
      {"flush_each", 49}, {"flush_12", 4}, {"flush_24", 2}};
  for (const Quirk& quirk : Quirks()) {
    const std::string name = quirk.name;
    SCOPED_TRACE(name);
    const auto context =
        Must(Context::Create({ContextMode::kOwn, "", Limits::kDevice, name}));
    uint32_t count = 0;
    const auto buffer = Must(GlBuffer::Create(*context, 4, &count));
    const auto program = Must(GlProgram::Compile(*context, kIncrementShader));
    spy_.flushes = 0;
    spy_.first_barrier_bits = 0;
    ASSERT_OK(Submit(
        *context,
        std::vector<Dispatch>(
            50, {program.id(), {1, 1, 1}, {buffer.range(), buffer.range()}})));
    if (flushes.count(name)) {
      EXPECT_EQ(spy_.flushes, flushes.at(name));
    } else if (name == "fetch_barrier") {
      EXPECT_TRUE(spy_.first_barrier_bits & GL_TEXTURE_FETCH_BARRIER_BIT);
    } else if (name == "needs_surface") {
      EXPECT_OK(context->Run([] {
        EXPECT_NE(eglGetCurrentSurface(EGL_DRAW), EGL_NO_SURFACE);
        return absl::OkStatus();
      }));
    }
    ASSERT_OK(context->Finish());
    ASSERT_OK(buffer.Read(&count, 4));
    EXPECT_EQ(count, 50u);
  }
}

}  // namespace
}  // namespace glinfer::gl
