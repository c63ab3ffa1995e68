// What a long-lived process needs of a model: no leaks, any thread, and a
// Status for each failure. GLINFER_ENDURANCE=1 runs the long form.

#include <malloc.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <thread>
#include <vector>

#include "common/status_macros.h"
#include "gl/quirks.h"
#include "gl/test_util.h"
#include "gl/texture.h"
#include "runtime/device.h"
#include "runtime/executor.h"

namespace glinfer {
namespace {

using gl::Must;

constexpr int kInputs = 8 * 8 * 3;
constexpr int kHidden = 24;

int64_t HeapBytes() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

class EnduranceTest : public gl::LeakCheckedTest {
 protected:
  // Two dense layers that between them take the mean of an image.
  EnduranceTest() {
    const auto tensor = [](Shape dims,
                           const std::vector<float>* values = nullptr) {
      ops::Tensor result;
      result.dims = std::move(dims);
      if (values != nullptr) {
        result.data =
            ops::Bytes(reinterpret_cast<const uint8_t*>(values->data()),
                       4 * values->size());
      }
      return result;
    };
    constexpr int kFullyConnected = 9;
    ops::Subgraph& net = file_.subgraphs.emplace_back();
    net.tensors = {tensor({1, 8, 8, 3}), tensor({kHidden, kInputs}, &first_),
                   tensor({1, kHidden}), tensor({1, kHidden}, &second_),
                   tensor({1, 1})};
    net.nodes = {{kFullyConnected, "", 1, {0, 1, -1}, {2}},
                 {kFullyConnected, "", 1, {2, 3, -1}, {4}}};
    net.inputs = {0};
    net.outputs = {4};
    options_.cache_dir = "";
  }

  std::unique_ptr<Executor> Load(std::shared_ptr<Device> device,
                                 Memory activations = Memory::kBuffer) const {
    CompileOptions options;
    options.activations = activations;
    return std::make_unique<Executor>(std::move(device), options,
                                      ops::WholeSubgraph(file_, 0));
  }

  static absl::Status RunOnHost(Executor& executor, float value) {
    std::array<float, kInputs> input;
    input.fill(value);
    float mean = NAN;
    RETURN_IF_ERROR(executor.Run({input.data()}, {&mean}));
    EXPECT_NEAR(mean, value, 1e-4 * value);
    return absl::OkStatus();
  }

  static absl::Status RunOnTextures(Executor& executor, Device& device) {
    const gl::TextureSpec spec = {gl::TextureFormat::kRgba8, 12, 9};
    std::vector<uint8_t> pixels(spec.bytes(), 51);
    ASSIGN_OR_RETURN(const auto camera,
                     gl::GlTexture::CreateReadOnly(
                         device.context(), spec, pixels.data(), pixels.size()));
    ASSIGN_OR_RETURN(const auto mask, device.pool().AcquireTexture(spec));
    Frame frame;
    frame.planes[0].texture = camera.id();
    executor.SetImageInput(0,
                           {12, 9, PixelFormat::kRgba, FrameSource::kTexture});
    RETURN_IF_ERROR(executor.BindOutput(0, Binding::Texture(mask->id()),
                                        TextureOutput{12, 9}));
    RETURN_IF_ERROR(executor.SetFrame(0, frame).status());
    RETURN_IF_ERROR(executor.Start({}));
    pixels.assign(pixels.size(), 0);
    RETURN_IF_ERROR(mask->Read(pixels.data(), pixels.size()));
    EXPECT_THAT(pixels, testing::Each(51));
    return absl::OkStatus();
  }

  // Calls `step` `count` times, and compares the heap after a fifth of them
  // with the heap at the end.
  void ExpectFlat(int count, absl::FunctionRef<absl::Status(int)> step) {
    if (std::getenv("GLINFER_ENDURANCE") == nullptr) count /= 20;
    int64_t heap = 0;
    int objects = 0;
    for (int i = 0; i < count; ++i) {
      ASSERT_OK(step(i));
      if (i != count / 5) continue;
      heap = HeapBytes();
      objects = spy_.live_objects;
    }
    EXPECT_EQ(spy_.live_objects, objects);
    EXPECT_LT(HeapBytes() - heap, 32 << 10);
  }

  const std::vector<float> first_ =
      std::vector<float>(kHidden * kInputs, 1.f / kInputs);
  const std::vector<float> second_ = std::vector<float>(kHidden, 1.f / kHidden);
  ops::ModelFile file_;
  DeviceOptions options_;
};

TEST_F(EnduranceTest, CreatingAndDestroyingLeavesMemoryFlat) {
  ExpectFlat(1000, [&](int i) {
    return RunOnHost(*Load(Must(Device::Create(options_))), i + 1);
  });
}

TEST_F(EnduranceTest, ModelsComingAndGoingLeaveASharedDeviceFlat) {
  const auto device = Must(Device::Create(options_));
  ExpectFlat(1000, [&](int) { return RunOnTextures(*Load(device), *device); });
}

TEST_F(EnduranceTest, RunningLeavesMemoryFlatAndAllocatesNothing) {
  const auto executor = Load(Must(Device::Create(options_)));
  ASSERT_OK(RunOnHost(*executor, 1));
  spy_.allocations = 0;
  ExpectFlat(100000, [&](int i) { return RunOnHost(*executor, i + 1); });
  EXPECT_EQ(spy_.allocations, 0);
}

TEST_F(EnduranceTest, RecentShapesAreKeptAndOnlyOneHoldsActivations) {
  const auto device = Must(Device::Create(options_));
  const auto executor = Load(device);
  const auto run_batch = [&](int batch) {
    executor->Resize(0, {batch, 8, 8, 3});
    const std::vector<float> images(batch * kInputs, batch);
    std::vector<float> means(batch);
    EXPECT_OK(executor->Run({images.data()}, {means.data()}));
    EXPECT_THAT(means, testing::Each(testing::FloatNear(batch, 1e-3)));
  };
  run_batch(8);
  const int64_t bytes = device->pool().used_bytes();
  for (int batch = 1; batch < 8; ++batch) run_batch(batch);
  spy_.compiles = 0;
  for (int batch = 1; batch <= 8; ++batch) run_batch(batch);
  EXPECT_EQ(spy_.compiles, 0);
  EXPECT_EQ(device->pool().used_bytes(), bytes);
}

TEST_F(EnduranceTest, ModelsMadeOnOneThreadRunAtOnceOnOthers) {
  const auto shared = Must(Device::Create(options_));
  std::vector<std::thread> threads;
  for (int t = 0; t < 4; ++t) {
    auto executor = Load(t < 2 ? shared : Must(Device::Create(options_)));
    if (t % 2 == 0) {
      EXPECT_OK(executor->Compile());
    }
    threads.emplace_back([t, executor = std::move(executor)] {
      for (int i = 1; i <= 50; ++i)
        EXPECT_OK(RunOnHost(*executor, 100 * t + i));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(EnduranceTest, AnObjectDeletedAfterItWasBoundIsNamed) {
  const auto device = Must(Device::Create(options_));
  const auto executor = Load(device);
  {
    const auto buffer =
        Must(gl::GlBuffer::Create(device->context(), 4 * kInputs));
    ASSERT_OK(executor->BindInput(0, Binding::Buffer(buffer.id())));
    ASSERT_OK(executor->Run({}, {}));
  }
  EXPECT_THAT(executor->Run({}, {}), gl::FailsWith("deleted"));
}

TEST_F(EnduranceTest, EveryQuirkGivesTheSameResults) {
  for (const gl::Quirk& quirk : gl::Quirks()) {
    SCOPED_TRACE(quirk.name);
    options_.quirks = quirk.name;
    Executor executor(Must(Device::Create(options_)), {},
                      ops::WholeSubgraph(file_, 0));
    EXPECT_OK(RunOnHost(executor, 3));
  }
}

TEST_F(EnduranceTest, EveryFaultGivesAStatusAndLeaksNothing) {
  for (const gl::Fault fault :
       {gl::Fault::kAllocation, gl::Fault::kCompile, gl::Fault::kLostContext}) {
    EXPECT_GT(gl::SweepFaults(fault,
                              [&] {
                                ASSIGN_OR_RETURN(const auto device,
                                                 Device::Create(options_));
                                const auto executor =
                                    Load(device, Memory::kTexture);
                                RETURN_IF_ERROR(RunOnHost(*executor, 2));
                                return RunOnTextures(*executor, *device);
                              }),
              1);
  }
}

TEST_F(EnduranceTest, AModelWorksAgainAfterAFailedAllocationOrCompile) {
  for (const gl::Limits limits : {gl::Limits::kDevice, gl::Limits::kEs31}) {
    options_.limits = limits;
    for (const gl::Fault fault :
         {gl::Fault::kAllocation, gl::Fault::kCompile}) {
      EXPECT_GT(gl::SweepFaults(fault,
                                [&] {
                                  const auto executor =
                                      Load(Must(Device::Create(options_)));
                                  const absl::Status first =
                                      RunOnHost(*executor, 2);
                                  if (!first.ok()) {
                                    EXPECT_OK(RunOnHost(*executor, 5));
                                  }
                                  return first;
                                }),
                0);
    }
  }
}

}  // namespace
}  // namespace glinfer
