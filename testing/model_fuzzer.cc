// Fuzzes a model file or a bundle, custom options included, from its bytes to
// shader text.

#include <cstdint>
#include <cstring>
#include <iterator>
#include <random>
#include <utility>
#include <vector>

#include "common/builder.h"
#include "compiler/compile.h"
#include "compiler/routine.h"
#include "ops/bundle.h"
#include "ops/lower.h"
#include "ops/model_file.h"
#include "ops/variables.h"

namespace glinfer {
namespace {

// For the least device that ES 3.1 allows.
void EmitShaders(const Graph& graph, int variables) {
  std::vector<compiler::Carried> carried;
  for (int i = variables; i > 0; --i) {
    carried.push_back({static_cast<int>(graph.inputs.size()) - i,
                       static_cast<int>(graph.outputs.size()) - i});
  }
  for (const compiler::Block& block :
       compiler::MakeRoutine(graph, {}, carried).blocks)
    compiler::Compile(block.graph, DeviceInfo(), block.options).IgnoreError();
}

void Compile(const ops::Part& part) {
  Builder g;
  g.AllowLoops();
  std::vector<Value> inputs;
  for (const int i : part.inputs) {
    const ops::Tensor& tensor = part.subgraph->tensors[i];
    inputs.push_back(ops::MakeInput(g, tensor, tensor.dims));
  }
  const absl::StatusOr<ops::Lowered> lowered = ops::Lower(g, part, inputs);
  if (!lowered.ok()) {
    ops::SurveyPart(part);
    return;
  }
  for (const Value output : lowered->outputs) g.Output(output);
  const absl::StatusOr<Graph> graph = std::move(g).Build();
  if (graph.ok()) EmitShaders(*graph, part.variables);
}

}  // namespace
}  // namespace glinfer

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto model = glinfer::ops::FindModel({data, size}, "");
  if (!model.ok()) return 0;
  const std::vector<uint8_t> aligned(model->begin(), model->end());
  const auto file = glinfer::ops::ReadModelFile(aligned);
  if (!file.ok()) return 0;
  glinfer::ops::InitialValues(*file).IgnoreError();
  glinfer::Compile(glinfer::ops::WholeSubgraph(*file, 0));
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

// Most changes to bytes only break the FlatBuffer. Sizes, axes, options and op
// codes are small words, so mostly replace one of those by a telling number.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                          size_t most, unsigned seed) {
  constexpr int32_t kEdges[] = {INT32_MIN, -INT32_MAX, -2,       -1,
                                0,         1,          255,      1 << 15,
                                1 << 20,   1 << 30,    INT32_MAX};
  std::minstd_rand random(seed);
  if (size < 4 || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  for (int tries = 0; tries < 16; ++tries) {
    uint8_t* at = data + random() % (size / 4) * 4;
    int32_t word = 0;
    std::memcpy(&word, at, sizeof(word));
    if (word < -8 || word > 255) continue;
    const auto small =
        static_cast<int32_t>(random() % (random() % 4 == 0 ? 210 : 9));
    word = random() % 2 == 0 ? small : kEdges[random() % std::size(kEdges)];
    std::memcpy(at, &word, sizeof(word));
    break;
  }
  return size;
}
