// Resizes one float32 image on the GPU, from standard input to standard output,
// so that tests can compare the result with other libraries'.
//
//   resize_tool H W C OUT_H OUT_W FILTER COORDINATES ANTIALIAS SY SX OY OX

#include <cstdlib>
#include <iostream>
#include <vector>

#include "common/status_macros.h"
#include "runtime/image_processor.h"

namespace glinfer {
namespace {

absl::Status Main(char** argument) {
  const auto whole = [&] { return std::atoi(*++argument); };
  const auto real = [&] { return std::atof(*++argument); };
  const ImageShape in = {1, whole(), whole(), whole()};
  const ImageShape out = {1, whole(), whole(), in.channels};
  const ResizeOptions options = {static_cast<ResizeFilter>(whole()),
                                 static_cast<ResizeCoordinates>(whole()),
                                 whole() != 0,
                                 {real(), real()},
                                 {real(), real()}};
  const int64_t in_bytes = 4 * Elements(in.nhwc());
  const int64_t out_bytes = 4 * Elements(out.nhwc());
  std::vector<char> data(in_bytes + out_bytes);
  std::cin.read(data.data(), in_bytes);

  ASSIGN_OR_RETURN(const auto device, Device::Create({{}, /*cache_dir=*/""}));
  ASSIGN_OR_RETURN(
      const auto buffer,
      gl::GlBuffer::Create(device->context(), data.size(), data.data()));
  ASSIGN_OR_RETURN(const auto from, ImageTensor::Create(*device, {in}));
  ASSIGN_OR_RETURN(const auto to, ImageTensor::Create(*device, {out}));
  ImageProcessor processor(device);
  RETURN_IF_ERROR(processor.Convert({buffer.id()}, from));
  RETURN_IF_ERROR(processor.Resize(from, to, options));
  RETURN_IF_ERROR(processor.Convert(to, {buffer.id()}));
  RETURN_IF_ERROR(buffer.Read(data.data(), out_bytes));
  std::cout.write(data.data(), out_bytes);
  return absl::OkStatus();
}

}  // namespace
}  // namespace glinfer

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 13 ? glinfer::Main(argv)
                 : absl::InvalidArgumentError("wanted 12 arguments");
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
