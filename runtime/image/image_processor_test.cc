#include "runtime/image_processor.h"

#include <random>
#include <vector>

#include "common/evaluate.h"
#include "common/resize.h"
#include "common/status_macros.h"
#include "gl/test_util.h"
#include "image/layout_graph.h"
#include "image/texel.h"

namespace glinfer {
namespace {

using gl::FailsWith;
using gl::Must;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Numbers = std::vector<double>;

DeviceOptions Uncached(gl::Limits limits = gl::Limits::kDevice) {
  DeviceOptions options;
  options.cache_dir = "";
  options.limits = limits;
  return options;
}

class ImageProcessorTest : public gl::LeakCheckedTest {
 protected:
  // Whole numbers from 0 to 255, or for floats, any that the type holds.
  Numbers Random(const Shape& shape, DType type) {
    Numbers numbers(Elements(shape));
    std::uniform_real_distribution<double> any(IsFloat(type) ? -256 : 0, 256);
    for (double& number : numbers) number = Convert(any(random_), type);
    return numbers;
  }

  gl::GlBuffer Buffer(DType type, Numbers numbers) {
    numbers.resize(RoundUp<size_t>(numbers.size(), 4));
    return Must(gl::GlBuffer::Create(device_->context(),
                                     numbers.size() * HostBytes(type),
                                     Encode(type, numbers).get()));
  }

  template <typename Object>
  static Numbers Read(const Object& object, DType type, size_t count) {
    std::vector<char> bytes(count * HostBytes(type));
    EXPECT_OK(object.Read(bytes.data(), bytes.size()));
    Numbers numbers(count);
    for (size_t i = 0; i < count; ++i)
      numbers[i] = LoadElement(bytes.data(), type, i);
    return numbers;
  }

  ImageTensor Image(const ImageSpec& spec, DType type, const Numbers& nhwc) {
    ImageTensor image = Must(ImageTensor::Create(*device_, spec));
    EXPECT_OK(processor_->Convert(
        {Buffer(type, nhwc).id(), BufferLayout::kNhwc, type}, image));
    return image;
  }

  Numbers Contents(const ImageTensor& image, DType type,
                   BufferLayout layout = BufferLayout::kNhwc) {
    const size_t count = Elements(BufferShape(image.shape(), layout));
    const gl::GlBuffer buffer = Buffer(type, Numbers(count, 77));
    EXPECT_OK(processor_->Convert(image, {buffer.id(), layout, type}));
    return Read(buffer, type, count);
  }

  void CheckRoundTrip(const ImageSpec& spec, BufferLayout layout) {
    const DType type = ElementOf(spec.texel);
    SCOPED_TRACE(testing::Message()
                 << Name(type) << ToString(spec.shape.nhwc()) << " in layout "
                 << static_cast<int>(layout));
    Builder g;
    const Value x =
        g.Constant(type, spec.shape.nhwc(), Random(spec.shape.nhwc(), type));
    const Numbers laid_out = *g.StaticValue(ToBuffer(x, layout));
    const ImageTensor image = Must(ImageTensor::Create(*device_, spec));
    ASSERT_OK(processor_->Convert({Buffer(type, laid_out).id(), layout, type},
                                  image));
    if (device_->context().capabilities().float_readback) {
      const Numbers texels = *g.StaticValue(ToTexture(x, image.tiling()));
      EXPECT_EQ(Read(image.texture(), type, texels.size()), texels);
    }
    EXPECT_EQ(Contents(image, type, layout), laid_out);
  }

  std::minstd_rand random_{3};
  std::shared_ptr<Device> device_ = Must(Device::Create(Uncached()));
  std::optional<ImageProcessor> processor_{device_};
};

TEST_F(ImageProcessorTest, RoundTripsAreExactInEveryLayoutAndType) {
  const auto upto = [&](int most) {
    return static_cast<int>(1 + random_() % most);
  };
  for (const BufferLayout layout :
       {BufferLayout::kNhwc, BufferLayout::kNchw, BufferLayout::kNc4hw4}) {
    for (const Texel texel :
         {Texel::kFloat32, Texel::kFloat16, Texel::kUnorm8, Texel::kUint8}) {
      for (int trial = 0; trial < 3; ++trial) {
        CheckRoundTrip({{upto(3), upto(9), upto(9), upto(10)},
                        texel,
                        upto(2) == 1 ? 1 : 16},
                       layout);
      }
    }
  }
}

TEST_F(ImageProcessorTest, FiltersAndBiasesPackLikeImages) {
  CheckRoundTrip({ImageShape::Filter(5, 3, 3, 6)}, BufferLayout::kNchw);
  CheckRoundTrip({ImageShape::PointwiseFilter(7, 9)}, BufferLayout::kNhwc);
  CheckRoundTrip({ImageShape::DepthwiseFilter(3, 5, 6), Texel::kFloat16},
                 BufferLayout::kNchw);
  CheckRoundTrip({ImageShape::Bias(13)}, BufferLayout::kNhwc);
}

TEST_F(ImageProcessorTest, TilesSpreadAcrossOnASmallGpu) {
  device_ = Must(Device::Create(Uncached(gl::Limits::kEs31)));
  processor_.emplace(device_);
  const ImageSpec spec = {{2, 600, 3, 13}};
  EXPECT_EQ(Must(ImageTensor::Create(*device_, spec)).tiling().tiles_across, 3);
  CheckRoundTrip(spec, BufferLayout::kNchw);
}

TEST_F(ImageProcessorTest, ValuesKeepTheirMeaningAcrossTypes) {
  const ImageShape shape = {1, 1, 1, 4};
  const ImageTensor unorm =
      Image({shape, Texel::kUnorm8}, DType::kFloat32, {-1, 0.2, 1, 9});
  EXPECT_THAT(Contents(unorm, DType::kUint8), ElementsAre(0, 51, 255, 255));
  EXPECT_THAT(Contents(unorm, DType::kFloat32),
              Pointwise(DoubleNear(1e-6), {0.0, 0.2, 1.0, 1.0}));
  EXPECT_THAT(Contents(Image({shape, Texel::kFloat16}, DType::kFloat32,
                             {-3, 1.4, 1.6, 300}),
                       DType::kUint8),
              ElementsAre(0, 1, 2, 255));
}

TEST_F(ImageProcessorTest, EveryResizeAgreesWithTheHost) {
  const ResizeOptions modes[] = {
      {ResizeFilter::kNearestFloor, ResizeCoordinates::kAsymmetric},
      {ResizeFilter::kNearestRound, ResizeCoordinates::kAlignCorners},
      {ResizeFilter::kNearestRound,
       ResizeCoordinates::kExplicit,
       false,
       {1.3, 0.3},
       {-2, 0.1}},
      {ResizeFilter::kBilinear, ResizeCoordinates::kHalfPixel},
      {ResizeFilter::kBilinear, ResizeCoordinates::kAlignCorners, true},
      {ResizeFilter::kBicubic,
       ResizeCoordinates::kExplicit,
       false,
       {2.5, -0.4},
       {0.3, 6}},
      {ResizeFilter::kBicubic, ResizeCoordinates::kHalfPixel, true}};
  const ImageShape shape = {2, 11, 7, 5};
  const Numbers pixels = Random(shape.nhwc(), DType::kFloat16);
  for (const Texel texel : {Texel::kFloat32, Texel::kFloat16}) {
    const ImageTensor from = Image({shape, texel}, DType::kFloat32, pixels);
    const ImageTensor to =
        Must(ImageTensor::Create(*device_, {{2, 4, 17, 5}, texel}));
    for (const ResizeOptions& mode : modes) {
      ASSERT_OK(processor_->Resize(from, to, mode));
      Builder g;
      const Value x = g.Constant(DType::kFloat32, shape.nhwc(), pixels);
      EXPECT_THAT(Contents(to, DType::kFloat32),
                  Pointwise(DoubleNear(texel == Texel::kFloat16 ? 0.26 : 1e-3),
                            *g.StaticValue(Resize(x, 4, 17, mode))))
          << "mode " << &mode - modes;
    }
  }
}

TEST_F(ImageProcessorTest, ARepeatedCallCompilesNothingAndMayReturnAFence) {
  const ImageTensor image =
      Image({{1, 1, 1, 4}}, DType::kFloat32, {1, 2, 3, 4});
  const gl::GlBuffer buffer = Buffer(DType::kFloat32, {5, 6, 7, 8});
  spy_.compiles = spy_.allocations = 0;
  std::optional<gl::GlFence> fence;
  ASSERT_OK(processor_->Convert({buffer.id()}, image, &fence));
  EXPECT_EQ(spy_.compiles + spy_.allocations, 0);
  ASSERT_OK(fence.value().Wait());
  EXPECT_THAT(Read(image.texture(), DType::kFloat32, 4),
              ElementsAre(5, 6, 7, 8));
}

TEST_F(ImageProcessorTest, TexturesComeFromThePoolAnAllocatorOrTheCaller) {
  const ImageSpec spec = {{1, 2, 3, 5}, Texel::kFloat16};
  std::shared_ptr<const gl::GlTexture> mine;
  const auto allocate = [&](const gl::TextureSpec& wanted) {
    return mine = std::make_shared<gl::GlTexture>(
               Must(gl::GlTexture::Create(device_->context(), wanted)));
  };
  const ImageTensor allocated =
      Must(ImageTensor::Create(*device_, spec, allocate));
  EXPECT_EQ(&allocated.texture(), mine.get());
  EXPECT_EQ(Must(ImageTensor::Share(*device_, spec, mine->id())).texture().id(),
            mine->id());
  EXPECT_EQ(device_->pool().used_bytes(), 0);
  const ImageTensor pooled = Must(ImageTensor::Create(*device_, spec));
  EXPECT_EQ(device_->pool().used_bytes(), 3 * 4 * 8);
  EXPECT_THAT(
      ImageTensor::Share(*device_, {spec.shape}, mine->id()),
      FailsWith(
          "wanted a 3x4 rgba32f 2D texture, but was given a 3x4 rgba16f"));
  EXPECT_THAT(
      ImageTensor::Create(*device_, {}, [&](const auto&) { return mine; }),
      FailsWith("but the allocator gave a 3x4"));
}

TEST_F(ImageProcessorTest, BadBuffersAndTexturesAreNamed) {
  std::optional<gl::GlTexture> texture = Must(gl::GlTexture::Create(
      device_->context(), {gl::TextureFormat::kRgba32F, 2}));
  const ImageTensor image =
      Must(ImageTensor::Share(*device_, {{1, 1, 2, 4}}, texture->id()));
  EXPECT_THAT(
      processor_->Convert({Buffer(DType::kFloat32, Numbers(4)).id()}, image),
      FailsWith("wanted 32 bytes, but was given buffer"));
  const gl::GlBuffer buffer = Buffer(DType::kFloat32, Numbers(8));
  EXPECT_THAT(processor_->Resize(image, image),
              FailsWith("the same one twice"));
  EXPECT_OK(processor_->Convert(image, {buffer.id()}));
  texture.reset();
  EXPECT_THAT(processor_->Convert(image, {buffer.id()}), FailsWith("deleted"));
}

TEST_F(ImageProcessorTest, FaultsGiveAStatusAndLeakNothing) {
  for (const gl::Fault fault :
       {gl::Fault::kAllocation, gl::Fault::kCompile, gl::Fault::kLostContext}) {
    EXPECT_GT(gl::SweepFaults(
                  fault,
                  [] {
                    ASSIGN_OR_RETURN(const auto device,
                                     Device::Create(Uncached()));
                    ASSIGN_OR_RETURN(const auto from,
                                     ImageTensor::Create(*device, {}));
                    ASSIGN_OR_RETURN(const auto to,
                                     ImageTensor::Create(*device, {{1, 2, 2}}));
                    return ImageProcessor(device).Resize(from, to);
                  }),
              0);
  }
}

}  // namespace
}  // namespace glinfer
