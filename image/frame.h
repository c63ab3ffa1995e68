// Camera frames and photos, and how they become a model's input.
//
// Positions in a frame are in pixels, with the frame running from (0, 0) to
// (width, height) and y counting rows in the order in which they are stored.

#ifndef GLINFER_IMAGE_FRAME_H_
#define GLINFER_IMAGE_FRAME_H_

#include <array>
#include <cstdint>
#include <optional>

namespace glinfer {

// Each sample is a byte. As a texture, a plane is R8, RG8, RGB8 or RGBA8.
enum class PixelFormat {
  kRgba,
  kBgra,
  kRgb,
  kGrey,
  kYuyv,  // Y0 U Y1 V for two pixels: an RGBA texture of half the width.
  kNv12,  // A plane of Y, then one of U V pairs at half the size.
  kNv21,  // Likewise, with V U pairs.
  kI420,  // A plane of Y, then one of U and one of V at half the size.
};

enum class FrameSource {
  kHost,
  kTexture,
  // The driver converts these two to RGBA, so their format must be kRgba.
  kExternalTexture,
  kEglImage,
};

enum class YuvMatrix { kBt601, kBt709 };

// What to do when the region and the model differ in aspect.
enum class Fit {
  kStretch,
  kLetterbox,  // Shows the whole region, centred between black bars.
  kCrop,       // Fills the model with the region's centre.
};

// What is fixed when the model is compiled.
struct ImageInput {
  // Textures have exactly this size. Host frames have at most this size.
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::kRgba;
  FrameSource source = FrameSource::kHost;
  YuvMatrix yuv_matrix = YuvMatrix::kBt601;
  bool full_range = false;  // Y runs from 0 to 255, and not from 16 to 235.

  Fit fit = Fit::kStretch;
  bool antialias = true;  // Otherwise, each pixel blends just four.

  // Channel c of the model gets (sample - mean[c]) * scale[c], with samples
  // from 0 to 255. A model of one channel gets luma, and one of four alpha too.
  std::array<float, 4> mean = {0, 0, 0, 0};
  std::array<float, 4> scale = {1 / 255.f, 1 / 255.f, 1 / 255.f, 1 / 255.f};
  bool bgr = false;   // The model takes blue first.
  bool nchw = false;  // The model takes channels before rows.
};

// A rectangle of a frame. Any part of it past the frame's edge is black.
struct Region {
  float center_x = 0;
  float center_y = 0;
  float width = 0;
  float height = 0;
  float rotation = 0;  // In radians, from the frame's x axis toward its y axis.
};

struct Plane {
  const void* data = nullptr;  // For kHost.
  int stride = 0;              // Bytes from row to row; 0 if there is no gap.
  uint32_t texture = 0;        // For kTexture and kExternalTexture.
};

// What may change from one run to the next.
struct Frame {
  // In host memory, a plane with no data follows the one before it.
  std::array<Plane, 3> planes;
  void* egl_image = nullptr;  // For kEglImage.
  int width = 0;              // With 0, those of the ImageInput.
  int height = 0;

  std::optional<Region> region;  // By default, the whole frame.
  bool mirror = false;           // Swaps left and right in what the model sees.
  bool flip = false;             // Swaps top and bottom.

  // The GPU waits for these before it reads the frame.
  void* gl_sync = nullptr;
  void* egl_sync = nullptr;
};

// Takes a point of the model's input, from (0, 0) to (1, 1), to the frame:
// x = m[0] u + m[1] v + m[2] and y = m[3] u + m[4] v + m[5].
struct FrameMatrix {
  std::array<float, 6> m = {};

  std::array<float, 2> ToFrame(float u, float v) const {
    return {m[0] * u + m[1] * v + m[2], m[3] * u + m[4] * v + m[5]};
  }
};

}  // namespace glinfer

#endif  // GLINFER_IMAGE_FRAME_H_
