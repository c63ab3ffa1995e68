#include <vector>

#include "gl/test_util.h"
#include "gl/texture.h"
#include "runtime/device.h"
#include "runtime/executor.h"
#include "testing/sample_graphs.h"

namespace glinfer {
namespace {

using gl::FailsWith;
using gl::Must;

constexpr int kElements = 256;
constexpr int kBytes = 4 * kElements;

class BindingTest : public gl::LeakCheckedTest {
 protected:
  // The outputs are the input backwards, and twice the input.
  std::unique_ptr<Executor> Compile() {
    Builder g;
    const Value x = g.Input(kFloat, {kElements});
    g.Output(g.View(x, x.shape(), {Axes(x.shape())[0] * -1 + (kElements - 1)}));
    g.Output(x * 2);
    return std::make_unique<Executor>(device_, CompileOptions(),
                                      Must(std::move(g).Build()));
  }

  const std::shared_ptr<Device> device_ = Must(Device::Create({{}, ""}));
  const gl::GlBuffer buffer_ =
      Must(gl::GlBuffer::Create(device_->context(), 3 * kBytes));
};

TEST_F(BindingTest, RangesThatOverlapAreRefusedByName) {
  const auto both = Compile();
  ASSERT_OK(both->BindInput(0, Binding::Buffer(buffer_.id())));
  for (const int offset : {0, kBytes / 2}) {
    ASSERT_OK(both->BindOutput(1, Binding::Buffer(buffer_.id(), offset)));
    EXPECT_THAT(both->Run({}, {}),
                FailsWith("input 0 and output 1 overlap in buffer"));
  }
  ASSERT_OK(both->BindOutput(0, Binding::Buffer(buffer_.id(), kBytes)));
  ASSERT_OK(
      both->BindOutput(1, Binding::Buffer(buffer_.id(), kBytes + kBytes / 2)));
  EXPECT_THAT(both->Start({}), FailsWith("output 0 and output 1 overlap"));
}

TEST_F(BindingTest, RangesThatOnlyTouchMayChangePlacesBetweenRuns) {
  std::vector<float> values(kElements);
  for (int i = 0; i < kElements; ++i) values[i] = static_cast<float>(i);
  ASSERT_OK(buffer_.Write(values.data(), kBytes));
  const auto both = Compile();
  for (const int from : {0, kBytes}) {
    ASSERT_OK(both->BindInput(0, Binding::Buffer(buffer_.id(), from)));
    ASSERT_OK(
        both->BindOutput(0, Binding::Buffer(buffer_.id(), kBytes - from)));
    ASSERT_OK(both->Run({}, {}));
  }
  std::vector<float> results(2 * kElements);
  ASSERT_OK(buffer_.Read(results.data(), 2 * kBytes));
  for (int i = 0; i < kElements; ++i) {
    EXPECT_EQ(results[i], values[i]);
    EXPECT_EQ(results.rbegin()[i], values[i]);
  }
}

TEST_F(BindingTest, OneTextureAtTwoEndsIsRefusedByName) {
  const auto texture = Must(gl::GlTexture::Create(
      device_->context(), {gl::TextureFormat::kRgba32F, 8, 8}));
  const auto both = Compile();
  ASSERT_OK(both->BindInput(0, Binding::Texture(texture.id())));
  ASSERT_OK(both->BindOutput(0, Binding::Texture(texture.id())));
  EXPECT_THAT(both->Run({}, {}),
              FailsWith("input 0 and output 0 overlap in texture"));
}

}  // namespace
}  // namespace glinfer
