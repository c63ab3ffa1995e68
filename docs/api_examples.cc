// Runs the examples of cpp_api.md and delegate.md on a float model, and prints
// the first number of the output that each gets from an input of halves.

#include "docs/api_examples.inc"

#include <cstdlib>
#include <iostream>

#include "gl/buffer.h"
#include "runtime/device.h"

extern "C" int run_in_c(const char* path, const float* input, float* output);

namespace {

void Must(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << "\n";
  std::exit(1);
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

struct Interpreter {
  void ModifyGraphWithDelegate(TfLiteDelegate* given) { delegate = given; }
  TfLiteDelegate* delegate = nullptr;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::vector<float> output = Must(RunOnce(argv[1]));
  std::cout << output[0] << "\n";

  glinfer::Model model = Must(glinfer::Model::Load(argv[1]));
  std::cout << Must(FirstResult(model)) << "\n";
  glinfer::Model half = Must(LoadBeside(model, argv[1]));
  std::cout << Must(FirstResult(half)) << "\n";

  const auto bytes = static_cast<int64_t>(model.inputs()[0].bytes);
  const std::vector<float> input(bytes / sizeof(float), 0.5f);
  glinfer::gl::Context& context = model.device()->context();
  const auto from =
      Must(glinfer::gl::GlBuffer::Create(context, bytes, input.data()));
  const auto to = Must(glinfer::gl::GlBuffer::Create(
      context, static_cast<int64_t>(output.size() * sizeof(float))));
  float first = 0;
  Must(RunOnGpu(model, from.id(), to.id()));
  Must(to.Read(&first, sizeof(first)));
  std::cout << first << "\n";

  output[0] = 0;
  if (run_in_c(argv[1], input.data(), output.data()) == 0) return 1;
  std::cout << output[0] << "\n";

  // With no TFLite to apply it, the delegate has no tensor to bind.
  Interpreter interpreter;
  const auto delegate = Must(Accelerate(interpreter));
  const bool given = interpreter.delegate == delegate->get();
  return given && !BindEnds(*delegate, 1, 2).ok() ? 0 : 1;
}
