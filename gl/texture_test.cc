#include "gl/texture.h"

#include <optional>
#include <random>

#include "absl/strings/str_cat.h"
#include "gl/api.h"
#include "gl/binders.h"
#include "gl/dispatch.h"
#include "gl/pool.h"
#include "gl/program.h"
#include "gl/test_util.h"

namespace glinfer::gl {
namespace {

class TextureTest : public LeakCheckedTest {
 protected:
  // Any bytes that hold no NaN, infinity or subnormal.
  static std::vector<uint8_t> RandomTexels(const TextureSpec& spec, int seed) {
    std::vector<uint8_t> bytes = RandomBytes(spec.bytes(), seed);
    const FormatTraits& traits = TraitsOf(spec.format);
    const size_t size = traits.channel_bytes;
    if (traits.integer || size == 1) return bytes;
    for (size_t i = size - 1; i < bytes.size(); i += size) {
      bytes[i] = (bytes[i] & 0xbf) | 0x20;
    }
    return bytes;
  }

  static std::vector<uint8_t> Contents(const GlTexture& texture) {
    std::vector<uint8_t> bytes(texture.spec().bytes());
    EXPECT_OK(texture.Read(bytes.data(), bytes.size()));
    return bytes;
  }

  // Runs `statement` once for each texel of `grid`, at `p`.
  void Run(const std::string& declarations, const std::string& statement,
           const TextureSpec& grid, std::vector<ImageBinding> images,
           std::vector<SamplerBinding> samplers = {}) {
    const auto program = Must(GlProgram::Compile(
        *context_,
        absl::StrCat(
            "#version 310 es\nlayout(local_size_x = 1) in;\n", declarations,
            "void main() { ivec3 p = ivec3(gl_WorkGroupID);", statement, "}")));
    ASSERT_OK(Submit(*context_, {{program.id(),
                                  {grid.width, grid.height, grid.depth},
                                  {},
                                  images,
                                  samplers}}));
  }

  const std::shared_ptr<Context> context_ = Must(Context::Create());
};

TEST_F(TextureTest, EveryFormatAndKindSurvivesARoundTrip) {
  std::minstd_rand random(1);
  for (int format = 0; format <= static_cast<int>(TextureFormat::kRgb8);
       ++format) {
    for (const TextureKind kind :
         {TextureKind::k2D, TextureKind::k2DArray, TextureKind::k3D}) {
      const auto side = [&] { return static_cast<int>(1 + random() % 7); };
      const TextureSpec spec = {static_cast<TextureFormat>(format), side(),
                                side(), kind == TextureKind::k2D ? 1 : side(),
                                kind};
      SCOPED_TRACE(spec.ToString());
      const std::vector<uint8_t> data = RandomTexels(spec, format);
      const auto texture = Must(
          GlTexture::CreateReadOnly(*context_, spec, data.data(), data.size()));
      EXPECT_EQ(Contents(texture), data);
      EXPECT_EQ(Must(GlTexture::Borrow(*context_, texture.id(), kind)).spec(),
                spec);
      EXPECT_EQ(Contents(texture), data) << "a borrower must not delete it";
    }
  }
}

TEST_F(TextureTest, ShadersReadAndWriteLayeredImages) {
  const TextureSpec spec = {TextureFormat::kRgba16I, 3, 2, 4, TextureKind::k3D};
  const std::vector<uint8_t> data = RandomTexels(spec, 0);
  const auto from = Must(
      GlTexture::CreateReadOnly(*context_, spec, data.data(), data.size()));
  const auto to = Must(GlTexture::Create(*context_, spec));
  Run("layout(rgba16i, binding = 0) readonly uniform highp iimage3D a;"
      "layout(rgba16i, binding = 1) writeonly uniform highp iimage3D b;",
      "imageStore(b, p, imageLoad(a, p));", spec,
      {Must(from.AsImage(Access::kRead)), Must(to.AsImage(Access::kWrite))});
  EXPECT_EQ(Contents(to), data);
}

TEST_F(TextureTest, AOneWordImageIsReadAndWrittenAtOnce) {
  const auto texture =
      Must(GlTexture::Create(*context_, {TextureFormat::kR32I}));
  int value = 20;
  ASSERT_OK(texture.Write(&value, 4));
  Run("layout(r32i, binding = 0) uniform highp iimage2D a;",
      "imageStore(a, p.xy, imageLoad(a, p.xy) * 2);", texture.spec(),
      {Must(texture.AsImage(Access::kReadWrite))});
  ASSERT_OK(texture.Read(&value, 4));
  EXPECT_EQ(value, 40);
}

TEST_F(TextureTest, SamplersFilterAndAddress) {
  const uint8_t row[] = {0, 80, 160, 240};
  const auto from = Must(
      GlTexture::CreateReadOnly(*context_, {TextureFormat::kR8, 4}, row, 4));
  const auto to = Must(GlTexture::Create(*context_, {TextureFormat::kRgba8}));
  const auto sample = [&](Filter filter, AddressMode address, const char* u) {
    const auto sampler = Must(GlSampler::Create(*context_, filter, address));
    Run("layout(binding = 0) uniform highp sampler2D a;"
        "layout(rgba8, binding = 0) writeonly uniform highp image2D b;",
        absl::StrCat("imageStore(b, p.xy, textureLod(a, vec2(", u,
                     ", 0.5), 0.0));"),
        to.spec(), {Must(to.AsImage(Access::kWrite))},
        {Must(from.AsSampler(sampler))});
    return Contents(to)[0];
  };
  EXPECT_NEAR(sample(Filter::kLinear, AddressMode::kClamp, "0.5"), 120, 1);
  EXPECT_EQ(sample(Filter::kNearest, AddressMode::kClamp, "1.3"), 240);
  EXPECT_EQ(sample(Filter::kNearest, AddressMode::kRepeat, "1.3"), 80);
  EXPECT_EQ(sample(Filter::kNearest, AddressMode::kMirror, "1.3"), 160);
}

TEST_F(TextureTest, ForbiddenUsesSayWhy) {
  const int texel[4] = {};
  const auto fixed = Must(GlTexture::CreateReadOnly(
      *context_, {TextureFormat::kRgba32I}, texel, 16));
  const auto plane = Must(GlTexture::Create(*context_, {TextureFormat::kRg8}));
  const auto plain = Must(GlTexture::Create(*context_, {}));
  const auto linear =
      Must(GlSampler::Create(*context_, Filter::kLinear, AddressMode::kClamp));
  EXPECT_THAT(fixed.Write(texel, 16), FailsWith("read-only"));
  EXPECT_THAT(fixed.AsImage(Access::kWrite), FailsWith("read-only"));
  EXPECT_THAT(fixed.AsSampler(linear),
              FailsWith("integers cannot be filtered"));
  EXPECT_THAT(plane.AsImage(Access::kRead), FailsWith("must be RGBA"));
  EXPECT_THAT(plain.AsImage(Access::kReadWrite), FailsWith("must be r32f"));
  EXPECT_THAT(
      plain.Write(texel, 4),
      FailsWith(
          "wanted 16 bytes for a 1x1 rgba32f 2D texture, but was given 4"));
}

TEST_F(TextureTest, BorrowingNamesWhatWasWantedAndGiven) {
  const TextureSpec wanted = {TextureFormat::kRgba8, 4, 3};
  std::optional<GlTexture> texture =
      Must(GlTexture::Create(*context_, {TextureFormat::kRgba16F, 2, 2}));
  const uint32_t id = texture->id();
  EXPECT_THAT(GlTexture::Borrow(*context_, id, wanted),
              FailsWith("wanted a 4x3 rgba8 2D texture, but was given a 2x2 "
                        "rgba16f 2D texture"));
  EXPECT_THAT(GlTexture::Borrow(*context_, id, TextureKind::k3D),
              FailsWith("of another kind"));
  texture.reset();
  EXPECT_THAT(GlTexture::Borrow(*context_, id, wanted),
              FailsWith("which is deleted"));

  const auto buffer = Must(GlBuffer::Create(*context_, 8));
  EXPECT_THAT(GlBuffer::Borrow(*context_, buffer.id(), 12),
              FailsWith("wanted 12 bytes, but was given buffer"));
  EXPECT_THAT(GlBuffer::Borrow(*context_, buffer.id() + 1),
              FailsWith("which is deleted"));
}

TEST_F(TextureTest, ATextureFromGlTexImageIsSampledButIsNoImage) {
  ASSERT_OK(context_->Run([&] {
    const TextureId id(*context_);
    const TextureBinder binder(GL_TEXTURE_2D, id.name());
    const uint8_t texel[] = {
        1, 2, 3, 4};  // It has no mipmaps, so GL's default filter would read 0.
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                 texel);
    const auto from = Must(GlTexture::Borrow(*context_, id.name()));
    EXPECT_THAT(from.AsImage(Access::kRead), FailsWith("glTexStorage"));
    const auto to = Must(GlTexture::Create(*context_, from.spec()));
    Run("layout(binding = 0) uniform highp sampler2D a;"
        "layout(rgba8, binding = 0) writeonly uniform highp image2D b;",
        "imageStore(b, p.xy, texelFetch(a, p.xy, 0));", to.spec(),
        {Must(to.AsImage(Access::kWrite))}, {from.AsSampler()});
    EXPECT_THAT(Contents(to), testing::ElementsAreArray(texel));
    return absl::OkStatus();
  }));
}

TEST_F(TextureTest, ThePoolReusesBySizeAndFormatWithinItsBound) {
  Pool pool(*context_, /*max_idle_bytes=*/100);
  const uint32_t id =
      Must(pool.AcquireTexture({TextureFormat::kRgba8, 2, 2}))->id();
  const auto other = Must(pool.AcquireTexture({TextureFormat::kRgba8UI, 2, 2}));
  EXPECT_NE(other->id(), id);
  EXPECT_EQ(pool.used_bytes(), 16);
  EXPECT_EQ(pool.idle_bytes(), 16);
  const int allocations = spy_.allocations;
  EXPECT_EQ(Must(pool.AcquireTexture({TextureFormat::kRgba8, 2, 2}))->id(), id);
  EXPECT_EQ(spy_.allocations, allocations);
  Must(pool.AcquireBuffer(90));
  EXPECT_EQ(pool.idle_bytes(), 90);
  pool.Trim();
  EXPECT_EQ(pool.idle_bytes(), 0);
}

}  // namespace
}  // namespace glinfer::gl
