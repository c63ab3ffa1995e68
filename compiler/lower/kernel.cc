#include "compiler/lower/kernel.h"

#include "absl/strings/str_cat.h"
#include "compiler/lower/step.h"
#include "shaders/print.h"

namespace glinfer::compiler {
namespace {

// Tensor `index` as it lies in slot number `number` of a kernel.
ir::Array ArrayOf(const StagedGraph& staged, const Slot& slot, size_t number,
                  int index) {
  const Tensor& tensor = staged.tensors[index];
  const bool is_constant = tensor.role == Tensor::kConstant;
  const char* role = slot.writes   ? "result"
                     : is_constant ? "weights"
                                   : "source";
  ir::Array array{absl::StrCat(role, number),
                  slot.kind,
                  slot.unit,
                  slot.writes,
                  tensor.storage,
                  staged.graph[tensor.node].type,
                  tensor.element};
  const int bits = DeviceBits(tensor.element);
  if (!is_constant) array.entry_bits = tensor.is_scalar ? bits : 4 * bits;
  array.is_scalar = tensor.is_scalar;
  array.start =
      (tensor.offset - staged.tensors[slot.tensors[0]].offset) * 8 / bits;
  array.size = tensor.size;
  return array;
}

}  // namespace

ir::Shader LowerKernel(const StagedGraph& staged, const Kernel& kernel) {
  IrBuilder builder(
      {kernel.threads, Elements(kernel.tiles), kernel.shared_texels});
  Values values(staged.graph, builder);
  Lowering lowering{staged, kernel, builder, values};
  for (size_t i = 0; i < kernel.slots.size(); ++i) {
    const Slot& slot = kernel.slots[i];
    for (const int tensor : slot.tensors) {
      const int array = builder.AddArray(ArrayOf(staged, slot, i, tensor));
      if (slot.writes) {
        lowering.targets[tensor] = array;
      } else {
        values.AddTensor(staged.tensors[tensor], array);
      }
    }
  }
  for (const Index& index : Unflatten(builder.group(), kernel.tiles))
    lowering.tile.push_back(builder.Name(index));
  for (const Step& step : kernel.steps) {
    if (step.follows_chunks) continue;  // The last step runs those.
    LowerStep(lowering, step);
    if (&step != &kernel.steps.back()) builder.Add({ir::Barrier()});
  }
  return std::move(builder).Finish();
}

absl::StatusOr<std::string> WriteShader(const StagedGraph& staged,
                                        const Kernel& kernel) {
  if (std::optional<std::string> text =
          shaders::Print(LowerKernel(staged, kernel), staged.device))
    return *std::move(text);
  return absl::OutOfRangeError(absl::StrCat(
      "an index into ", ToString(staged.graph[kernel.steps.back().node].shape),
      " does not fit in 32 bits"));
}

}  // namespace glinfer::compiler
