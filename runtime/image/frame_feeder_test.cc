#include <algorithm>
#include <cmath>
#include <vector>

#include "gl/api.h"
#include "gl/fence.h"
#include "gl/test_util.h"
#include "image/planes.h"
#include "runtime/executor.h"

namespace glinfer {
namespace {

using gl::FailsWith;
using gl::Must;
using ::testing::FloatNear;
using ::testing::Pointwise;

constexpr int kSide = 6;  // Of the model.

// A frame of random bytes, with three spare bytes after each row.
class TestFrame {
 public:
  TestFrame(const ImageInput& input, Extent size) : input_(input), size_(size) {
    frame.width = size.width;
    frame.height = size.height;
    shapes_ = PlanesOf(input.format, size);
    for (size_t i = 0; i < shapes_.size(); ++i) {
      const int stride = shapes_[i].row_bytes() + 3;
      bytes_[i] = gl::RandomBytes(stride * shapes_[i].height, i);
      frame.planes[i] = {bytes_[i].data(), stride};
    }
  }

  void Upload(gl::Context& context) {
    for (size_t i = 0; i < shapes_.size(); ++i) {
      const auto [width, height, channels] = shapes_[i];
      std::vector<uint8_t> tight;
      for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width * channels; ++x) tight.push_back(At(i, y, x));
      }
      const gl::TextureFormat formats[] = {
          gl::TextureFormat::kR8, gl::TextureFormat::kRg8,
          gl::TextureFormat::kRgb8, gl::TextureFormat::kRgba8};
      textures.push_back(Must(gl::GlTexture::CreateReadOnly(
          context, {formats[channels - 1], width, height}, tight.data(),
          tight.size())));
      frame.planes[i] = {nullptr, 0, textures.back().id()};
    }
  }

  // The definition of a stretch, one pixel at a time.
  auto IsStretched() const {
    const auto weight = [](int pixel, int i, int size) {
      const double step = 1.0 * size / kSide;
      return std::max(0.0, 1 - std::abs(pixel + 0.5 - (i + 0.5) * step) /
                                   std::max(step, 1.0));
    };
    std::vector<float> result;
    for (int i = 0; i < kSide * kSide * 3; ++i) {
      double sum = 0;
      double total = 0;
      for (int y = 0; y < size_.height; ++y) {
        for (int x = 0; x < size_.width; ++x) {
          const double w = weight(y, i / 3 / kSide, size_.height) *
                           weight(x, i / 3 % kSide, size_.width);
          sum += w * Colour(y, x, i % 3);
          total += w;
        }
      }
      result.push_back(sum / total / 255);
    }
    // Colours that come from YUV are rounded to bytes.
    return Pointwise(
        FloatNear(input_.format < PixelFormat::kYuyv ? 1e-5 : 0.501 / 255),
        result);
  }

  Frame frame;
  std::vector<gl::GlTexture> textures;

 private:
  int At(int plane, int y, int byte) const {
    return bytes_[plane][y * (shapes_[plane].row_bytes() + 3) + byte];
  }

  // With the standards' published coefficients.
  double FromYuv(double y, double u, double v, int c) const {
    const double bt601[3][2] = {{0, 1.402}, {-0.344136, -0.714136}, {1.772, 0}};
    const double bt709[3][2] = {
        {0, 1.5748}, {-0.187324, -0.468124}, {1.8556, 0}};
    const double* k =
        (input_.yuv_matrix == YuvMatrix::kBt601 ? bt601 : bt709)[c];
    const double chroma = k[0] * (u - 128) + k[1] * (v - 128);
    return std::clamp(input_.full_range
                          ? y + chroma
                          : 1.164384 * (y - 16) + 1.138393 * chroma,
                      0.0, 255.0);
  }

  double Colour(int y, int x, int c) const {
    const int pair = x / 2 * 2;
    switch (input_.format) {
      case PixelFormat::kRgba:
        return At(0, y, 4 * x + c);
      case PixelFormat::kBgra:
        return At(0, y, 4 * x + 2 - c);
      case PixelFormat::kRgb:
        return At(0, y, 3 * x + c);
      case PixelFormat::kGrey:
        return At(0, y, x);
      case PixelFormat::kYuyv:
        return FromYuv(At(0, y, 2 * x), At(0, y, 2 * pair + 1),
                       At(0, y, 2 * pair + 3), c);
      case PixelFormat::kNv12:
        return FromYuv(At(0, y, x), At(1, y / 2, pair), At(1, y / 2, pair + 1),
                       c);
      case PixelFormat::kNv21:
        return FromYuv(At(0, y, x), At(1, y / 2, pair + 1), At(1, y / 2, pair),
                       c);
      default:
        return FromYuv(At(0, y, x), At(1, y / 2, x / 2), At(2, y / 2, x / 2),
                       c);
    }
  }

  ImageInput input_;
  Extent size_;
  absl::InlinedVector<PlaneShape, 3> shapes_;
  std::vector<uint8_t> bytes_[3];
};

class FrameFeederTest : public gl::LeakCheckedTest {
 protected:
  // A model that gives back what it sees.
  void Compile(const ImageInput& input) {
    ops::Subgraph& net = file_.subgraphs.emplace_back();
    net.tensors.emplace_back().dims = {1, kSide, kSide, 3};
    net.inputs = net.outputs = {0};
    const int last = static_cast<int>(file_.subgraphs.size()) - 1;
    executor_.emplace(device_, CompileOptions(), WholeSubgraph(file_, last));
    executor_->SetImageInput(0, input);
    EXPECT_OK(executor_->Compile());
  }

  std::vector<float> See(const Frame& frame) {
    EXPECT_OK(executor_->SetFrame(0, frame).status());
    std::vector<float> seen(kSide * kSide * 3);
    EXPECT_OK(executor_->Run({}, {seen.data()}));
    return seen;
  }

  std::shared_ptr<Device> device_ = Must(Device::Create({{}, ""}));
  ops::ModelFile file_;
  std::optional<Executor> executor_;
};

TEST_F(FrameFeederTest, EveryFormatArrivesFromHostMemoryAndFromTextures) {
  for (int format = 0; format <= static_cast<int>(PixelFormat::kI420);
       ++format) {
    for (const FrameSource source :
         {FrameSource::kHost, FrameSource::kTexture}) {
      SCOPED_TRACE(testing::Message() << "format " << format << ", source "
                                      << static_cast<int>(source));
      const ImageInput input = {
          21,
          13,
          static_cast<PixelFormat>(format),
          source,
          format % 2 ? YuvMatrix::kBt709 : YuvMatrix::kBt601,
          source == FrameSource::kHost};
      Compile(input);
      TestFrame picture(input, {21, 13});
      if (source == FrameSource::kTexture) picture.Upload(device_->context());
      EXPECT_THAT(See(picture.frame), picture.IsStretched());
    }
  }
}

TEST_F(FrameFeederTest, ThreePlanesFitTheLeastGpu) {
  device_ = Must(
      Device::Create({{gl::ContextMode::kOwn, "", gl::Limits::kEs31}, ""}));
  for (const int side : {5, 14}) {
    const ImageInput input = {side, side, PixelFormat::kI420};
    Compile(input);
    const TestFrame picture(input, {side, side});
    EXPECT_THAT(See(picture.frame), picture.IsStretched());
  }
}

TEST_F(FrameFeederTest, SizeAndRegionChangeWithNoRecompile) {
  const ImageInput input = {40, 30, PixelFormat::kNv21};
  Compile(input);
  spy_.compiles = 0;
  for (const Extent size : {Extent{40, 30}, {17, 29}, {1, 1}, {4, 3}}) {
    const TestFrame picture(input, size);
    EXPECT_THAT(See(picture.frame), picture.IsStretched());
  }
  TestFrame picture(input, {20, 20});
  picture.frame.region = {10, 10, 20, 20, M_PI};
  picture.frame.mirror = picture.frame.flip = true;  // Which undoes the turn.
  EXPECT_THAT(See(picture.frame), picture.IsStretched());
  EXPECT_EQ(spy_.compiles, 0);
}

TEST_F(FrameFeederTest, EglImagesAndExternalTexturesArriveAfterTheirFence) {
  gl::Context& context = device_->context();
  if (!context.capabilities().external_textures) GTEST_SKIP();
  ImageInput input = {9, 14, PixelFormat::kRgba, FrameSource::kEglImage};
  TestFrame picture(input, {9, 14});
  picture.Upload(context);
  ASSERT_OK(context.Run([&] {
    const EGLDisplay display = eglGetCurrentDisplay();
    const auto create_image = reinterpret_cast<PFNEGLCREATEIMAGEKHRPROC>(
        eglGetProcAddress("eglCreateImageKHR"));
    const auto create_sync = reinterpret_cast<PFNEGLCREATESYNCKHRPROC>(
        eglGetProcAddress("eglCreateSyncKHR"));
    Frame frame;
    frame.egl_image = create_image(
        display, eglGetCurrentContext(), EGL_GL_TEXTURE_2D_KHR,
        reinterpret_cast<EGLClientBuffer>(uintptr_t{picture.textures[0].id()}),
        nullptr);
    frame.egl_sync = create_sync(display, EGL_SYNC_FENCE_KHR, nullptr);
    Compile(input);
    EXPECT_THAT(See(frame), picture.IsStretched());

    const auto external =
        Must(gl::GlTexture::FromEglImage(context, frame.egl_image, 9, 14));
    const auto fence = Must(gl::GlFence::Insert(context));
    Frame second;
    second.planes[0].texture = external.id();
    second.gl_sync = fence.sync();
    input.source = FrameSource::kExternalTexture;
    Compile(input);
    EXPECT_THAT(See(second), picture.IsStretched());

    reinterpret_cast<PFNEGLDESTROYSYNCKHRPROC>(
        eglGetProcAddress("eglDestroySyncKHR"))(display, frame.egl_sync);
    reinterpret_cast<PFNEGLDESTROYIMAGEKHRPROC>(
        eglGetProcAddress("eglDestroyImageKHR"))(display, frame.egl_image);
    return absl::OkStatus();
  }));
}

TEST_F(FrameFeederTest, AWrongFrameIsNamed) {
  ImageInput input = {8, 8};
  Compile(input);
  TestFrame large(input, {9, 8});
  EXPECT_THAT(executor_->SetFrame(0, large.frame),
              FailsWith("wanted a frame of at most 8x8, but was given 9x8"));
  input.source = FrameSource::kTexture;
  Compile(input);
  large.Upload(device_->context());
  large.frame.width = 0;
  EXPECT_THAT(executor_->SetFrame(0, large.frame),
              FailsWith("wanted a 8x8 rgba8 2D texture, but was given a 9x8"));
}

}  // namespace
}  // namespace glinfer
