// What the element does with its model, apart from GStreamer's negotiation.

#ifndef GLINFER_GSTREAMER_INFERENCE_H_
#define GLINFER_GSTREAMER_INFERENCE_H_

#include <gst/gst.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "gl/texture.h"
#include "runtime/model.h"

namespace glinfer::gstreamer {

enum class Mode { kAlpha, kMask, kTensors };

// The element's properties.
struct Settings {
  std::string model;
  std::string options;
  std::string mean = "0";
  std::string std = "255";
  Mode mode = Mode::kAlpha;
  Fit fit = Fit::kStretch;
  bool bgr = false;
  bool nchw = false;
  int output = 0;
  MaskKind mask = MaskKind::kChannel;
  int channel = 0;
};

struct Size {
  int width = 0;
  int height = 0;
};

// Use it only while the pipeline's GL context is current.
class Inference {
 public:
  static absl::StatusOr<std::unique_ptr<Inference>> Create(
      const Settings& settings);

  Mode mode() const { return settings_.mode; }

  // Queues a run, and returns the texture that then holds the mask.
  absl::StatusOr<uint32_t> MakeMask(uint32_t frame, Size frame_size,
                                    Size mask_size);

  // Runs, and sets the fields "tensors" and "matrix" of `result`.
  absl::Status ReadTensors(uint32_t frame, Size frame_size,
                           GstStructure* result);

 private:
  Inference(Settings settings, Model model, const ImageInput& image)
      : settings_(std::move(settings)),
        model_(std::move(model)),
        image_(image) {}

  absl::StatusOr<FrameMatrix> SetFrame(uint32_t texture, Size size);

  const Settings settings_;
  Model model_;
  ImageInput image_;
  std::optional<gl::GlTexture> mask_;
};

}  // namespace glinfer::gstreamer

#endif  // GLINFER_GSTREAMER_INFERENCE_H_
