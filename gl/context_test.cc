#include "gl/context.h"

#include <thread>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/status_macros.h"
#include "gl/api.h"
#include "gl/dispatch.h"
#include "gl/egl.h"
#include "gl/fence.h"
#include "gl/pool.h"
#include "gl/program.h"
#include "gl/test_util.h"
#include "gl/timer.h"

namespace glinfer::gl {
namespace {

constexpr char kCopyTexelShader[] = R"(#version 310 es
layout(local_size_x = 1) in;
layout(binding = 0) uniform highp sampler2D from;
layout(rgba8, binding = 0) writeonly uniform highp image2D to;
void main() { imageStore(to, ivec2(0), texelFetch(from, ivec2(0), 0)); })";

// Uses every kind of object and binding, and checks the results.
absl::Status Exercise(Context& context) {
  const uint32_t word = 0x01020304;
  const TextureSpec texel = {TextureFormat::kRgba8};
  Pool pool(context);
  ASSIGN_OR_RETURN(const auto from, GlBuffer::Create(context, 4, &word));
  ASSIGN_OR_RETURN(const auto to, pool.AcquireBuffer(4));
  ASSIGN_OR_RETURN(const auto source,
                   GlTexture::CreateReadOnly(context, texel, &word, 4));
  ASSIGN_OR_RETURN(const auto target, pool.AcquireTexture(texel));
  ASSIGN_OR_RETURN(const auto image, target->AsImage(Access::kWrite));
  ASSIGN_OR_RETURN(const auto add,
                   GlProgram::Compile(context, kIncrementShader));
  ASSIGN_OR_RETURN(const auto copy,
                   GlProgram::Compile(context, kCopyTexelShader));
  RETURN_IF_ERROR(Submit(
      context, {{add.id(), {1, 1, 1}, {from.range(), to->range()}},
                {copy.id(), {1, 1, 1}, {}, {image}, {source.AsSampler()}}}));
  RETURN_IF_ERROR(context.Finish());
  uint32_t sum = 0;
  uint32_t copied = 0;
  RETURN_IF_ERROR(to->Read(&sum, 4));
  RETURN_IF_ERROR(target->Read(&copied, 4));
  EXPECT_EQ(sum, word + 1);
  EXPECT_EQ(copied, word);
  return absl::OkStatus();
}

using ContextTest = LeakCheckedTest;

TEST_F(ContextTest, AResetThatRaisesNoErrorFailsThisCallAndAllLaterOnes) {
  const auto context = Must(Context::Create());
  if (context->capabilities().reset_status_function == nullptr) GTEST_SKIP();
  ASSERT_OK(Exercise(*context));
  spy_.reset = true;
  EXPECT_THAT(context->Finish(), FailsWith("GPU reset"));
  EXPECT_THAT(Exercise(*context), FailsWith("GPU reset"));
}

TEST_F(ContextTest, SlicesRunEachGroupOnce) {
  constexpr char kShader[] = R"(#version 310 es
layout(local_size_x = 1) in;
layout(location = 0) uniform uvec2 first;
layout(binding = 0) buffer Sizes { uint sizes[]; };
void main() {
  uvec2 id = gl_WorkGroupID.xy + first;
  sizes[id.y * 5u + id.x] += gl_NumWorkGroups.x;
})";
  const auto context = Must(Context::Create());
  std::vector<uint32_t> sizes(10);
  const auto buffer = Must(GlBuffer::Create(*context, 40, sizes.data()));
  const auto program = Must(GlProgram::Compile(*context, kShader));
  const Dispatch whole = {program.id(), {5, 1, 1}, {buffer.range()}};
  Dispatch sliced = whole;
  sliced.groups[1] = 2;
  sliced.slices = 4;
  ASSERT_OK(Submit(*context, {sliced, whole}));
  ASSERT_OK(buffer.Read(sizes.data(), 40));
  EXPECT_EQ(sizes, std::vector<uint32_t>({7, 7, 7, 7, 6, 2, 2, 2, 2, 1}));
}

TEST_F(ContextTest, PicksADeviceByIndexOrName) {
  const std::string name = Must(ListDevices()).front().name;
  ContextOptions options;
  for (const std::string& device :
       {std::string("0"), absl::AsciiStrToUpper(name.substr(1, 6))}) {
    options.device = device;
    EXPECT_EQ(Must(Context::Create(options))->info().name, name);
  }
  options.device = "99";
  EXPECT_THAT(Context::Create(options),
              FailsWith("the devices are 0: " + name));
}

TEST_F(ContextTest, LeavesNothingCurrent) {
  EXPECT_OK(Exercise(*Must(Context::Create())));
  EXPECT_EQ(eglGetCurrentContext(), EGL_NO_CONTEXT);
  EXPECT_THAT(Context::Create({ContextMode::kCurrent}),
              FailsWith("no EGL context is current"));
}

TEST_F(ContextTest, Es31LimitsAreEnforced) {
  const auto context =
      Must(Context::Create({ContextMode::kOwn, "", Limits::kEs31}));
  EXPECT_OK(Exercise(*context));
  EXPECT_THAT(GlTexture::Create(*context, {TextureFormat::kRgba8, 2049}),
              FailsWith("2049x1 rgba8 2D texture, but the device allows from "
                        "one texel to a 2048x2048"));
  EXPECT_THAT(
      GlProgram::Compile(
          *context,
          "#version 310 es\nlayout(local_size_x = 129) in; void main() {}"),
      FailsWith("129 threads, but the device allows 128"));
  EXPECT_THAT(Submit(*context, {{0, {1, 65536, 1}}}),
              FailsWith("65536 work groups"));
  EXPECT_THAT(Submit(*context, {{0, {1, 1, 1}, {{1, 0, (1 << 27) + 4}}}}),
              FailsWith("bytes in one storage block"));
  EXPECT_THAT(Submit(*context, {{0, {1, 1, 1}, std::vector<BufferRange>(5)}}),
              FailsWith("5 storage blocks"));
  EXPECT_THAT(GlBuffer::CreateMapped(*context, 16, HostAccess::kRead),
              FailsWith("GL_EXT_buffer_storage"));
}

TEST_F(ContextTest, ThreadsShareAContextAndRunTheirOwn) {
  auto shared = Must(Context::Create());
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([shared] {
      const auto own = Must(Context::Create());
      for (int run = 0; run < 3; ++run) {
        EXPECT_OK(Exercise(*shared));
        EXPECT_OK(Exercise(*own));
      }
    });
  }
  shared.reset();  // The last thread destroys it.
  for (std::thread& thread : threads) thread.join();
}

TEST_F(ContextTest, FaultsGiveAStatusAndLeakNothing) {
  const auto attempt = [] {
    ASSIGN_OR_RETURN(const auto context, Context::Create());
    return Exercise(*context);
  };
  EXPECT_EQ(SweepFaults(Fault::kAllocation, attempt), 6);
  EXPECT_EQ(SweepFaults(Fault::kCompile, attempt), 2);
  EXPECT_GT(SweepFaults(Fault::kLostContext, attempt), 20);
}

TEST_F(ContextTest, TimerGivesAnIntervalBetweenEachPairOfMarks) {
  for (const char* quirks : {"software", "-software"}) {
    const auto context =
        Must(Context::Create({ContextMode::kOwn, "", Limits::kDevice, quirks}));
    GlTimer timer(*context);
    for (int i = 0; i < 3; ++i) ASSERT_OK(timer.Mark());
    EXPECT_THAT(Must(timer.TakeIntervals()),
                testing::ElementsAre(testing::Ge(0), testing::Ge(0)));
    EXPECT_THAT(Must(timer.TakeIntervals()), testing::IsEmpty());
  }
}

// An application with a context current, and state of its own in it.
class CallersContextTest : public LeakCheckedTest {
 protected:
  void AsApplication(absl::FunctionRef<void()> test) {
    std::unique_ptr<EglContext> egl;
    ASSERT_OK(ForEachDevice([&](std::unique_ptr<EglContext> first) {
      egl = std::move(first);
      return true;
    }));
    ASSERT_OK(egl->WhileCurrent([&] {
      test();
      EXPECT_EQ(eglGetCurrentContext(), egl->binding().context);
      return absl::OkStatus();
    }));
  }

  static std::vector<GLint64> State() {
    std::vector<GLint64> state;
    for (const GLenum name :
         {GL_CURRENT_PROGRAM, GL_ACTIVE_TEXTURE, GL_TEXTURE_BINDING_2D,
          GL_SHADER_STORAGE_BUFFER_BINDING, GL_COPY_READ_BUFFER_BINDING,
          GL_COPY_WRITE_BUFFER_BINDING, GL_PIXEL_PACK_BUFFER_BINDING,
          GL_PIXEL_UNPACK_BUFFER_BINDING, GL_READ_FRAMEBUFFER_BINDING,
          GL_UNPACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS}) {
      state.push_back(GetInteger(name));
    }
    for (const GLenum name :
         {GL_SHADER_STORAGE_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_START,
          GL_SHADER_STORAGE_BUFFER_SIZE, GL_IMAGE_BINDING_NAME,
          GL_IMAGE_BINDING_ACCESS}) {
      for (const GLuint index : {0, 1})
        glGetInteger64i_v(name, index, &state.emplace_back());
    }
    const GLenum active = GetInteger(GL_ACTIVE_TEXTURE);
    glActiveTexture(GL_TEXTURE0);
    state.push_back(GetInteger(GL_TEXTURE_BINDING_2D));
    state.push_back(GetInteger(GL_SAMPLER_BINDING));
    glActiveTexture(active);
    return state;
  }
};

TEST_F(CallersContextTest, BindingsAreAsTheyWereInEveryMode) {
  AsApplication([] {
    const auto app = Must(Context::Create({ContextMode::kCurrent}));
    const auto buffer = Must(GlBuffer::Create(*app, 1024));
    const auto texture = Must(GlTexture::Create(*app, {}));
    const auto program = Must(GlProgram::Compile(*app, kIncrementShader));
    glUseProgram(program.id());
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer.id());
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 1, buffer.id(), 256, 64);
    for (const GLenum target : {GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER,
                                GL_PIXEL_PACK_BUFFER, GL_PIXEL_UNPACK_BUFFER}) {
      glBindBuffer(target, buffer.id());
    }
    glBindImageTexture(0, texture.id(), 0, GL_FALSE, 0, GL_READ_ONLY,
                       GL_RGBA32F);
    glBindTexture(GL_TEXTURE_2D, texture.id());
    glActiveTexture(GL_TEXTURE3);
    glPixelStorei(GL_UNPACK_SKIP_ROWS, 5);
    glPixelStorei(GL_PACK_SKIP_PIXELS, 7);
    const std::vector<GLint64> before = State();
    for (const ContextMode mode :
         {ContextMode::kOwn, ContextMode::kCurrent, ContextMode::kShared}) {
      EXPECT_OK(Exercise(*Must(Context::Create({mode}))));
      EXPECT_EQ(State(), before);
      EXPECT_EQ(glGetError(), GL_NO_ERROR);
    }
  });
}

TEST_F(CallersContextTest, APendingErrorIsStillPendingAndNotOurs) {
  AsApplication([] {
    const std::pair<GLenum, void (*)()> mistakes[] = {
        {GL_INVALID_ENUM, [] { glDepthFunc(GL_NONE); }},
        {GL_INVALID_VALUE, [] { glViewport(0, 0, -1, -1); }},
        {GL_INVALID_OPERATION, [] { glDispatchCompute(1, 1, 1); }},
        {GL_INVALID_FRAMEBUFFER_OPERATION,
         [] { glClear(GL_COLOR_BUFFER_BIT); }}};
    for (const auto& [error, commit] : mistakes) {
      commit();
      EXPECT_OK(Exercise(*Must(Context::Create({ContextMode::kCurrent}))));
      EXPECT_EQ(glGetError(), error);
      EXPECT_EQ(glGetError(), GL_NO_ERROR);
    }
  });
}

TEST_F(CallersContextTest, ASharedContextSeesTheCallersObjectsFromAnyThread) {
  AsApplication([] {
    const auto app = Must(Context::Create({ContextMode::kCurrent}));
    const auto shared = Must(Context::Create({ContextMode::kShared}));
    const int word = 7;
    const auto buffer = Must(GlBuffer::Create(*app, 4, &word));
    const auto fence = Must(GlFence::Insert(*app));
    std::thread([&] {
      int seen = 0;
      EXPECT_OK(QueueWaitForGlSync(*shared, fence.sync()));
      EXPECT_OK(Must(GlBuffer::Borrow(*shared, buffer.id())).Read(&seen, 4));
      EXPECT_EQ(seen, word);
    }).join();
    EXPECT_TRUE(Must(fence.Signaled()));
  });
}

TEST_F(CallersContextTest, AnObjectDroppedOutOfReachIsDeletedLater) {
  AsApplication([] {
    const auto app = Must(Context::Create({ContextMode::kCurrent}));
    GlBuffer buffer = Must(GlBuffer::Create(*app, 4));
    const uint32_t id = buffer.id();
    std::thread([&] {
      EXPECT_THAT(app->Finish(), FailsWith("current on another thread"));
      const GlBuffer dropped = std::move(buffer);
    }).join();
    EXPECT_TRUE(glIsBuffer(id));
    EXPECT_OK(app->Finish());
    EXPECT_FALSE(glIsBuffer(id));
  });
}

}  // namespace
}  // namespace glinfer::gl
