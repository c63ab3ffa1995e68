#include <algorithm>
#include <cmath>
#include <vector>

#include "gl/api.h"
#include "gl/test_util.h"
#include "runtime/device.h"
#include "runtime/executor.h"
#include "testing/sample_graphs.h"

namespace glinfer {
namespace {

using gl::Must;
using Floats = std::vector<float>;

constexpr int kInputs = 2 * 31 * 24 * 62;
constexpr int kOutputs = 2 * 31 * 24 * 61;

// Convolves the last tensor of `net`.
void AddConvolution(ops::Subgraph& net, const Shape& filter,
                    const Floats& weights) {
  constexpr int kConv2d = 3;
  const int x = static_cast<int>(net.tensors.size()) - 1;
  net.tensors.resize(x + 3);
  net.tensors[x + 1].dims = filter;
  net.tensors[x + 1].data = ops::Bytes(
      reinterpret_cast<const uint8_t*>(weights.data()), 4 * Elements(filter));
  net.nodes.push_back({kConv2d, "", 1, {x, x + 1, -1}, {x + 2}});
  for (const char* name :
       {"stride_w", "stride_h", "dilation_w", "dilation_h"}) {
    net.nodes.back().options->Set(name, {1});
  }
}

// Runs a Winograd layer, with and without a persistent mapping.
class GuardTest : public gl::LeakCheckedTest,
                  public testing::WithParamInterface<gl::Limits> {
 protected:
  GuardTest() {
    const std::vector<double> noise = Noise(kFloat, kInputs);
    tame_.assign(noise.begin(), noise.end());
    wild_ = tame_;
    wild_[kInputs / 3] = 1e30F;
    EXPECT_OK(
        Compile(/*fast_forms=*/false)->Run({wild_.data()}, {expected_.data()}));
  }

  std::shared_ptr<Device> Open(gl::ContextMode mode) {
    return Must(Device::Create({{mode, "", GetParam()}, ""}));
  }

  std::unique_ptr<Executor> Compile(bool fast_forms = true) {
    CompileOptions options;
    options.fast_forms = fast_forms;
    auto layer =
        std::make_unique<Executor>(device_, options, Make(WideConvolution));
    EXPECT_OK(layer->Compile());
    return layer;
  }

  gl::GlBuffer NewBuffer(const Floats& values) {
    return Must(gl::GlBuffer::Create(device_->context(), 4 * values.size(),
                                     values.data()));
  }

  static Floats Contents(const gl::GlBuffer& buffer) {
    Floats values(buffer.bytes() / 4);
    EXPECT_OK(buffer.Read(values.data(), buffer.bytes()));
    return values;
  }

  void SetUp() override {
    if (Compile()->Describe().form != Form::kFast)
      GTEST_SKIP() << "the layer is too small for Winograd on this GPU";
  }

  std::shared_ptr<Device> device_ = Open(gl::ContextMode::kOwn);
  Floats tame_;
  Floats wild_;                         // One value is out of range.
  Floats expected_ = Floats(kOutputs);  // From `wild_`.
  Floats output_ = Floats(kOutputs);
};

TEST_P(GuardTest, ARunOutOfRangeRepeatsInLentMemoryAndStaysPlain) {
  const auto layer = Compile();
  const absl::Span<char> input = Must(layer->LendInput(0));
  const auto* output =
      reinterpret_cast<const float*>(Must(layer->LendOutput(0)).data());
  ASSERT_OK(layer->Run({tame_.data()}, {}));
  EXPECT_EQ(layer->Describe().form, Form::kFast);

  std::copy(wild_.begin(), wild_.end(), reinterpret_cast<float*>(input.data()));
  ASSERT_OK(layer->Start({}));
  ASSERT_OK(layer->Wait({}));
  EXPECT_TRUE(Floats(output, output + kOutputs) == expected_);
  EXPECT_EQ(Must(layer->LendInput(0)).data(), input.data());

  spy_.compiles = 0;
  ASSERT_OK(layer->Run({tame_.data()}, {}));
  EXPECT_EQ(layer->Describe().form, Form::kPlainTookOver);
  EXPECT_EQ(spy_.compiles, 0);
}

TEST_P(GuardTest, ABoundOutputIsRightWithNoWait) {
  const auto layer = Compile();
  const gl::GlBuffer output = NewBuffer(output_);
  ASSERT_OK(layer->BindOutput(0, Binding::Buffer(output.id())));
  ASSERT_OK(layer->Start({wild_.data()}));
  EXPECT_TRUE(Contents(output) == expected_);
}

TEST_P(GuardTest, AnInputMayBeRewrittenOrReboundBeforeTheWait) {
  for (const bool starts_bound : {true, false}) {
    const auto layer = Compile();
    const gl::GlBuffer input = NewBuffer(wild_);
    ASSERT_OK(layer->BindInput(
        0, starts_bound ? Binding::Buffer(input.id()) : Binding::Host()));
    ASSERT_OK(layer->Start({wild_.data()}));
    ASSERT_OK(input.Write(tame_.data(), input.bytes()));
    ASSERT_OK(layer->BindInput(0, Binding::Buffer(input.id())));
    ASSERT_OK(layer->Wait({output_.data()}));
    EXPECT_TRUE(output_ == expected_);
  }
}

TEST_P(GuardTest, ADeferredGuardIsHeededByTheNextRun) {
  const auto layer = Compile();
  const gl::GlBuffer output = NewBuffer(output_);
  ASSERT_OK(layer->BindOutput(0, Binding::Buffer(output.id())));
  ASSERT_OK(layer->Start({wild_.data()}, /*defer_guard=*/true));
  EXPECT_EQ(layer->Describe().form, Form::kFast);
  ASSERT_OK(device_->context().Finish());
  ASSERT_OK(layer->Start({wild_.data()}, /*defer_guard=*/true));
  EXPECT_TRUE(Contents(output) == expected_);
}

TEST_P(GuardTest, AFrameIsKeptForTheRepeatWhileTheNextIsSet) {
  constexpr int kSide = 48;
  constexpr int kDepth = 64;
  const Floats ones(kDepth * 9 * kDepth, 1);
  ops::ModelFile file;
  ops::Subgraph& net = file.subgraphs.emplace_back();
  net.tensors.emplace_back().dims = {1, kSide, kSide, 3};
  AddConvolution(net, {kDepth, 1, 1, 3}, ones);
  AddConvolution(net, {kDepth, 3, 3, kDepth}, ones);
  net.inputs = {0};
  net.outputs = net.nodes.back().outputs;
  Executor layers(device_, {}, WholeSubgraph(file, 0));
  ImageInput image = {kSide, kSide, PixelFormat::kRgb};
  image.scale.fill(1e36F);  // One white pixel makes the sums infinite.
  layers.SetImageInput(0, image);

  std::vector<uint8_t> pixels(kSide * kSide * 3);
  Frame frame;
  frame.planes[0].data = pixels.data();
  pixels[0] = 255;
  ASSERT_OK(layers.SetFrame(0, frame).status());
  ASSERT_OK(layers.Start({}));
  EXPECT_EQ(layers.Describe().form, Form::kFast);
  pixels[0] = 0;
  ASSERT_OK(layers.SetFrame(0, frame).status());
  Floats sums(kSide * kSide * kDepth);
  ASSERT_OK(layers.Wait({sums.data()}));
  EXPECT_EQ(sums[kDepth], INFINITY);
  EXPECT_EQ(sums[2 * kDepth], 0);  // The white pixel is outside its window.
  ASSERT_OK(layers.Run({}, {sums.data()}));
  EXPECT_EQ(sums[kDepth], 0);
}

TEST_P(GuardTest, TimersAndTheTunerDoNotTripIt) {
  const auto layer = Compile();
  const absl::Span<char> input = Must(layer->LendInput(0));
  std::copy(wild_.begin(), wild_.end(), reinterpret_cast<float*>(input.data()));
  ASSERT_OK(layer->TimeResident(1).status());
  ASSERT_OK(layer->Profile(1).status());
  ASSERT_OK(layer->Tune(0.01).status());
  ASSERT_OK(layer->Run({tame_.data()}, {}));
  EXPECT_EQ(layer->Describe().form, Form::kFast);
}

TEST_P(GuardTest, TheCallersAtomicCounterIsPutBack) {
  const std::shared_ptr<Device> caller = device_;
  const gl::GlBuffer indexed = NewBuffer(Floats(8));
  const gl::GlBuffer generic = NewBuffer(Floats(8));
  ASSERT_OK(caller->context().Run([&] {
    glBindBufferRange(GL_ATOMIC_COUNTER_BUFFER, 0, indexed.id(), 4, 8);
    glBindBuffer(GL_ATOMIC_COUNTER_BUFFER, generic.id());
    device_ = Open(gl::ContextMode::kCurrent);
    EXPECT_OK(Compile()->Run({wild_.data()}, {output_.data()}));
    device_ = caller;
    GLint id = 0;
    GLint64 start = 0;
    glGetIntegeri_v(GL_ATOMIC_COUNTER_BUFFER_BINDING, 0, &id);
    glGetInteger64i_v(GL_ATOMIC_COUNTER_BUFFER_START, 0, &start);
    EXPECT_EQ(id, indexed.id());
    EXPECT_EQ(start, 4);
    EXPECT_EQ(gl::GetInteger(GL_ATOMIC_COUNTER_BUFFER_BINDING), generic.id());
    return absl::OkStatus();
  }));
  EXPECT_TRUE(output_ == expected_);
  EXPECT_THAT(Contents(indexed), testing::Each(0));
}

INSTANTIATE_TEST_SUITE_P(Limits, GuardTest,
                         testing::Values(gl::Limits::kDevice,
                                         gl::Limits::kEs31));

}  // namespace
}  // namespace glinfer
