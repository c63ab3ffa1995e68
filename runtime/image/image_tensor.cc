#include "runtime/image_tensor.h"

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"

namespace glinfer {

absl::StatusOr<ImageTensor> ImageTensor::Create(Device& device,
                                                const ImageSpec& spec,
                                                const Allocator& allocator) {
  constexpr gl::TextureFormat kFormats[] = {
      gl::TextureFormat::kRgba32F, gl::TextureFormat::kRgba16F,
      gl::TextureFormat::kRgba8, gl::TextureFormat::kRgba8UI};
  ASSIGN_OR_RETURN(const Tiling tiling,
                   Tiling::Create(spec.shape, device.info().max_texture_size,
                                  spec.row_alignment));
  const gl::TextureSpec wanted = {kFormats[static_cast<int>(spec.texel)],
                                  tiling.texture_width, tiling.texture_height};
  ASSIGN_OR_RETURN(
      std::shared_ptr<const gl::GlTexture> texture,
      allocator ? allocator(wanted) : device.pool().AcquireTexture(wanted));
  if (texture != nullptr && texture->spec() == wanted) {
    return ImageTensor(tiling, spec.texel, std::move(texture));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "wanted a ", wanted.ToString(), ", but the allocator gave ",
      texture != nullptr ? "a " + texture->spec().ToString() : "none"));
}

absl::StatusOr<ImageTensor> ImageTensor::Share(Device& device,
                                               const ImageSpec& spec,
                                               uint32_t id) {
  return Create(
      device, spec,
      [&](const gl::TextureSpec& wanted)
          -> absl::StatusOr<std::shared_ptr<const gl::GlTexture>> {
        ASSIGN_OR_RETURN(gl::GlTexture texture,
                         gl::GlTexture::Borrow(device.context(), id, wanted));
        return std::make_shared<const gl::GlTexture>(std::move(texture));
      });
}

}  // namespace glinfer
