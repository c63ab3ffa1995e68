// The part of tools/mobile_shaders that plans a model for the device described
// on stdin. It prints the shaders, each after a line with "@@" and its name.
//
//   emit_shaders MODEL [KEY=VALUE...]

#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "common/status_macros.h"
#include "compiler/compile.h"
#include "ops/lower.h"
#include "ops/model_file.h"
#include "runtime/options.h"
#include "testing/mobile/device_text.h"

namespace glinfer {
namespace {

absl::StatusOr<Graph> Lower(const ops::ModelFile& file) {
  const ops::Part part = ops::WholeSubgraph(file, 0);
  Builder g;
  std::vector<Value> inputs;
  for (const int input : part.inputs) {
    const ops::Tensor& tensor = part.subgraph->tensors[input];
    inputs.push_back(ops::MakeInput(g, tensor, tensor.dims));
  }
  ASSIGN_OR_RETURN(const ops::Lowered lowered, ops::Lower(g, part, inputs));
  for (const Value output : lowered.outputs) g.Output(output);
  return std::move(g).Build();
}

absl::Status Main(const char* path, const std::vector<std::string>& words) {
  const DeviceInfo device = ReadDevice(std::cin);
  ASSIGN_OR_RETURN(const Options options, ParseOptions(words));
  std::ifstream stream(path, std::ios::binary);
  const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(stream), {});
  ASSIGN_OR_RETURN(const ops::ModelFile file, ops::ReadModelFile(bytes));
  ASSIGN_OR_RETURN(const Graph graph, Lower(file));
  ASSIGN_OR_RETURN(const compiler::Module module,
                   compiler::Compile(graph, device, options.compile));
  for (const compiler::CompiledKernel& kernel : module.kernels) {
    std::cout << "@@ " << kernel.info.name << "\n"
              << module.shaders[kernel.shader];
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace glinfer

int main(int argc, char** argv) {
  const absl::Status status =
      argc > 1 ? glinfer::Main(argv[1], {argv + 2, argv + argc})
               : absl::InvalidArgumentError("wanted a model");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
