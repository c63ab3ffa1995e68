// A batch of images in one RGBA texture.

#ifndef GLINFER_RUNTIME_IMAGE_TENSOR_H_
#define GLINFER_RUNTIME_IMAGE_TENSOR_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "gl/texture.h"
#include "image/layout.h"
#include "image/texel_type.h"
#include "runtime/device.h"

namespace glinfer {

struct ImageSpec {
  ImageShape shape;
  Texel texel = Texel::kFloat32;
  int row_alignment = 1;  // Pads the texture's rows to a multiple of this.
};

// Copies refer to the same texture. See Tiling for where each element is.
class ImageTensor {
 public:
  // Gives a texture of exactly the size and format asked for. It is released,
  // through the pointer's deleter, with the last tensor that uses it.
  using Allocator =
      std::function<absl::StatusOr<std::shared_ptr<const gl::GlTexture>>(
          const gl::TextureSpec&)>;

  // In a texture from `allocator` or, without one, from the device's pool.
  static absl::StatusOr<ImageTensor> Create(Device& device,
                                            const ImageSpec& spec,
                                            const Allocator& allocator = {});

  // In the caller's texture, which is never deleted here. An ordinary picture
  // is one image of up to four channels.
  static absl::StatusOr<ImageTensor> Share(Device& device,
                                           const ImageSpec& spec, uint32_t id);

  const ImageShape& shape() const { return tiling_.shape; }
  const Tiling& tiling() const { return tiling_; }
  Texel texel() const { return texel_; }
  const gl::GlTexture& texture() const { return *texture_; }

 private:
  ImageTensor(const Tiling& tiling, Texel texel,
              std::shared_ptr<const gl::GlTexture> texture)
      : tiling_(tiling), texel_(texel), texture_(std::move(texture)) {}

  Tiling tiling_;
  Texel texel_;
  std::shared_ptr<const gl::GlTexture> texture_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_IMAGE_TENSOR_H_
