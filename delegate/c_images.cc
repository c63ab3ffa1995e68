// The C functions for frames and masks.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "delegate/c_support.h"

namespace glinfer {
namespace {

// The C enums are numbered as the C++ ones.
template <typename Enum>
absl::Status ReadEnum(int value, Enum last, const char* what, Enum& result) {
  if (value < 0 || value > static_cast<int>(last)) {
    return absl::InvalidArgumentError(absl::StrCat(value, " is no ", what));
  }
  result = static_cast<Enum>(value);
  return absl::OkStatus();
}
static_assert(GLINFER_I420 == static_cast<int>(PixelFormat::kI420));
static_assert(GLINFER_FROM_EGL_IMAGE ==
              static_cast<int>(FrameSource::kEglImage));
static_assert(GLINFER_CROP == static_cast<int>(Fit::kCrop));
static_assert(GLINFER_RGBA8UI == static_cast<int>(Texel::kUint8));
static_assert(GLINFER_ARGMAX == static_cast<int>(MaskKind::kArgmax));

}  // namespace

extern "C" {

int glinfer_model_set_image_input(GlinferModel* model, int index,
                                  const GlinferImageInput* given) {
  return Try({model, given}, [&] {
    ImageInput image = {given->width, given->height};
    RETURN_IF_ERROR(ReadEnum(given->format, PixelFormat::kI420, "pixel format",
                             image.format));
    RETURN_IF_ERROR(ReadEnum(given->source, FrameSource::kEglImage,
                             "source of frames", image.source));
    RETURN_IF_ERROR(ReadEnum(given->fit, Fit::kCrop, "fit", image.fit));
    image.yuv_matrix =
        given->bt709 != 0 ? YuvMatrix::kBt709 : YuvMatrix::kBt601;
    image.full_range = given->full_range != 0;
    image.antialias = given->no_antialias == 0;
    image.bgr = given->bgr != 0;
    image.nchw = given->nchw != 0;
    std::copy_n(given->mean, 4, image.mean.begin());
    std::copy_n(given->scale, 4, image.scale.begin());
    return model->model.SetImageInput(index, image);
  });
}

int glinfer_model_set_frame(GlinferModel* model, int index,
                            const GlinferFrame* given, float* matrix) {
  return Try({model, given}, [&]() -> absl::Status {
    Frame frame;
    for (size_t i = 0; i < frame.planes.size(); ++i) {
      frame.planes[i] = {given->data[i], given->strides[i], given->textures[i]};
    }
    frame.egl_image = given->egl_image;
    frame.width = given->width;
    frame.height = given->height;
    if (const float* r = given->region) {
      frame.region = Region{r[0], r[1], r[2], r[3], r[4]};
    }
    frame.mirror = given->mirror != 0;
    frame.flip = given->flip != 0;
    frame.gl_sync = given->gl_sync;
    frame.egl_sync = given->egl_sync;
    ASSIGN_OR_RETURN(const FrameMatrix back,
                     model->model.SetFrame(index, frame));
    if (matrix != nullptr) std::copy(back.m.begin(), back.m.end(), matrix);
    return absl::OkStatus();
  });
}

int glinfer_model_set_texture_output(GlinferModel* model, int index,
                                     const GlinferTextureOutput* given,
                                     uint32_t texture) {
  return Try({model, given}, [&] {
    TextureOutput mask = {given->width, given->height};
    RETURN_IF_ERROR(ReadEnum(given->texel, Texel::kUint8, "texel", mask.texel));
    RETURN_IF_ERROR(
        ReadEnum(given->kind, MaskKind::kArgmax, "kind of mask", mask.kind));
    mask.channel = given->channel;
    mask.nchw = given->nchw != 0;
    mask.mirror = given->mirror != 0;
    mask.flip = given->flip != 0;
    return model->model.SetTextureOutput(index, mask, texture);
  });
}

}  // extern "C"
}  // namespace glinfer
