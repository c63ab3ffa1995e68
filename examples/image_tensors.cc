// Packs a planar buffer into a half-float image tensor, and shrinks it.

#include <iostream>
#include <memory>
#include <vector>

#include "runtime/image_processor.h"

namespace {

// Writes a thumbnail of a 640x480 picture back over its start.
absl::Status Shrink(const std::shared_ptr<glinfer::Device>& device,
                    uint32_t buffer_id) {
  using glinfer::ImageTensor;
  using glinfer::Texel;
  auto large =
      ImageTensor::Create(*device, {{1, 480, 640, 3}, Texel::kFloat16});
  if (!large.ok()) return large.status();
  auto small = ImageTensor::Create(*device, {{1, 48, 64, 3}, Texel::kFloat16});
  if (!small.ok()) return small.status();

  const glinfer::BufferTensor planar = {buffer_id,
                                        glinfer::BufferLayout::kNchw};
  glinfer::ResizeOptions smooth;
  smooth.antialias = true;
  glinfer::ImageProcessor processor(device);
  absl::Status status = processor.Convert(planar, *large);
  if (status.ok()) status = processor.Resize(*large, *small, smooth);
  return status.ok() ? processor.Convert(*small, planar) : status;
}

absl::Status Main() {
  const auto device = glinfer::Device::Create();
  if (!device.ok()) return device.status();
  std::vector<float> stripes(3 * 480 * 640);
  for (size_t i = 0; i < stripes.size(); ++i) stripes[i] = i % 2;
  const auto buffer = glinfer::gl::GlBuffer::Create(
      (*device)->context(), 4 * stripes.size(), stripes.data());
  if (!buffer.ok()) return buffer.status();

  float grey = 0;
  absl::Status status = Shrink(*device, buffer->id());
  if (status.ok()) status = buffer->Read(&grey, sizeof grey, 10 * sizeof grey);
  if (status.ok()) std::cout << "The stripes blend to " << grey << "\n";
  return status;
}

}  // namespace

int main() {
  const absl::Status status = Main();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
