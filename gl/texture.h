// Textures.

#ifndef GLINFER_GL_TEXTURE_H_
#define GLINFER_GL_TEXTURE_H_

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "gl/ids.h"
#include "gl/sampler.h"
#include "gl/texture_format.h"

namespace glinfer::gl {

enum class Access { kRead, kWrite, kReadWrite };

// What a shader's image sees.
struct ImageBinding {
  uint32_t id = 0;
  TextureFormat format = TextureFormat::kRgba32F;
  Access access = Access::kWrite;
};

// What a shader's sampler sees.
struct SamplerBinding {
  uint32_t id = 0;
  TextureKind kind = TextureKind::k2D;
  uint32_t sampler = 0;  // With 0, nearest and clamped, as texelFetch needs.
};

// Host data is rows of texels with no gaps, starting at y = 0.
class GlTexture {
 public:
  // A texture that shaders may read and write, with undefined contents.
  static absl::StatusOr<GlTexture> Create(Context& context,
                                          const TextureSpec& spec);

  // A texture that holds `data` for good.
  static absl::StatusOr<GlTexture> CreateReadOnly(Context& context,
                                                  const TextureSpec& spec,
                                                  const void* data,
                                                  int64_t bytes);

  // The caller's texture, which is never deleted here. The first form asks the
  // driver for its size and format. The second fails unless they are `wanted`;
  // an external texture cannot be asked, and is taken on trust.
  static absl::StatusOr<GlTexture> Borrow(Context& context, uint32_t id,
                                          TextureKind kind = TextureKind::k2D);
  static absl::StatusOr<GlTexture> Borrow(Context& context, uint32_t id,
                                          const TextureSpec& wanted);

  // An external texture that shows the caller's EGLImage, with no copy.
  static absl::StatusOr<GlTexture> FromEglImage(Context& context, void* image,
                                                int width, int height);

  uint32_t id() const { return static_cast<uint32_t>(id_.name()); }
  const TextureSpec& spec() const { return spec_; }
  bool owned() const { return id_.owned(); }

  // Both move the whole texture, after the work queued so far.
  absl::Status Write(const void* data, int64_t bytes) const;
  absl::Status Read(void* data, int64_t bytes) const;

  // Both fail where OpenGL ES forbids the use.
  absl::StatusOr<ImageBinding> AsImage(Access access) const;
  absl::StatusOr<SamplerBinding> AsSampler(const GlSampler& sampler) const;

  SamplerBinding AsSampler() const { return {id(), spec_.kind}; }

 private:
  GlTexture(TextureId id, const TextureSpec& spec)
      : id_(std::move(id)), spec_(spec) {}

  absl::Status CheckTransfer(int64_t bytes) const;
  absl::Status Refuse(absl::string_view why) const;

  TextureId id_;
  TextureSpec spec_;
  bool read_only_ = false;
  bool fixed_storage_ = true;  // Made by glTexStorage.
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_TEXTURE_H_
