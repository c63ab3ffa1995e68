// Runs a float model on an input of ones, and makes a delegate.

#include <algorithm>
#include <iostream>

#include "delegate/delegate.h"
#include "runtime/model.h"

namespace {

absl::Status Run(const char* path) {
  absl::StatusOr<glinfer::Model> model = glinfer::Model::Load(path);
  if (!model.ok()) return model.status();
  const auto input = model->LendInput(0);
  if (!input.ok()) return input.status();
  std::fill_n(reinterpret_cast<float*>(input->data()),
              input->size() / sizeof(float), 1.0f);
  if (absl::Status status = model->Run(); !status.ok()) return status;
  const auto output = model->LendOutput(0);
  if (!output.ok()) return output.status();
  std::cout << *reinterpret_cast<const float*>(output->data()) << "\n";

  // With TFLite: interpreter->ModifyGraphWithDelegate((*delegate)->get()).
  return glinfer::Delegate::Create().status();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? Run(argv[1])
                : absl::InvalidArgumentError("usage: main MODEL");
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
