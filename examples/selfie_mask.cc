// Takes a 1080p camera texture to a 1080p selfie mask texture, on the GPU
// alone.
//
//   selfie_mask selfie_segmentation.tflite FRAME.rgba MASK.rgba
//
// The two files, of 1920x1080 raw RGBA pixels, stand in for an application's
// camera and display.

#include <cstdint>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "gl/texture.h"
#include "runtime/device.h"
#include "runtime/model.h"

namespace {

constexpr int kWidth = 1920;
constexpr int kHeight = 1080;

// Once. An application with a GL context of its own would load the model with
// the option context=current.
absl::Status SetUp(glinfer::Model& model, uint32_t mask_texture) {
  glinfer::ImageInput camera = {kWidth, kHeight};
  camera.source = glinfer::FrameSource::kTexture;
  const absl::Status status = model.SetImageInput(0, camera);
  if (!status.ok()) return status;
  return model.SetTextureOutput(0, {kWidth, kHeight}, mask_texture);
}

// For each frame. Nothing is read back or waited for: whatever is drawn next in
// this context sees the mask.
absl::Status Segment(glinfer::Model& model, uint32_t frame_texture) {
  glinfer::Frame frame;
  frame.planes[0].texture = frame_texture;
  const absl::Status status = model.SetFrame(0, frame).status();
  return status.ok() ? model.Start() : status;
}

absl::Status Main(const char* model_path, const char* in, const char* out) {
  absl::StatusOr<glinfer::Model> model = glinfer::Model::Load(model_path);
  if (!model.ok()) return model.status();

  using glinfer::gl::GlTexture;
  const glinfer::gl::TextureSpec spec = {glinfer::gl::TextureFormat::kRgba8,
                                         kWidth, kHeight};
  std::vector<char> pixels(spec.bytes());
  if (!std::ifstream(in, std::ios::binary).read(pixels.data(), pixels.size())) {
    return absl::InvalidArgumentError(std::string("cannot read a frame from ") +
                                      in);
  }
  glinfer::gl::Context& context = model->device()->context();
  const auto frame =
      GlTexture::CreateReadOnly(context, spec, pixels.data(), pixels.size());
  if (!frame.ok()) return frame.status();
  const auto mask = GlTexture::Create(context, spec);
  if (!mask.ok()) return mask.status();

  absl::Status status = SetUp(*model, mask->id());
  if (status.ok()) status = Segment(*model, frame->id());
  if (status.ok()) status = mask->Read(pixels.data(), pixels.size());
  if (status.ok() && !std::ofstream(out, std::ios::binary)
                          .write(pixels.data(), pixels.size())) {
    return absl::InvalidArgumentError(std::string("cannot write ") + out);
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 4 ? Main(argv[1], argv[2], argv[3])
                : absl::InvalidArgumentError(
                      "usage: selfie_mask MODEL FRAME.rgba MASK.rgba");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
