#include "shaders/emit.h"

#include <algorithm>
#include <map>

#include "absl/base/casts.h"
#include "absl/strings/match.h"
#include "shaders/code.h"
#include "shaders/skeletons.h"
#include "shaders/step.h"
#include "shaders/storage.h"
#include "shaders/values.h"

namespace glinfer::shaders {

namespace {

// Blocks, samplers and images each count their units from zero.
std::string Declare(const Kernel& kernel, const DeviceInfo& device,
                    const std::vector<Array>& arrays, const std::string& body) {
  int blocks = 0;
  int samplers = 0;
  int images = 0;
  std::string text;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const bool writes = kernel.slots[i].writes;
    int& unit = arrays[i].storage.memory == Memory::kBuffer ? blocks
                : writes                                    ? images
                                                            : samplers;
    const char* qualifier = writes                           ? "writeonly"
                            : device.rejects_readonly_blocks ? ""
                                                             : "readonly";
    absl::StrAppend(&text, Declaration(arrays[i], unit++, qualifier, body),
                    "\n", WordReader(arrays[i], body));
  }
  if (kernel.shared_texels == 0) return text;
  return absl::StrCat(
      text, "shared uvec4 local[", kernel.shared_texels, "];\n",
      WordReader(Array::Shared(DType::kFloat32, kernel.shared_texels), body));
}

}  // namespace

absl::StatusOr<std::string> Emit(const Program& program, const Kernel& kernel,
                                 const DeviceInfo& device) {
  Code code;
  Values values(program.graph, code);
  std::map<int, Array> targets;
  std::vector<Array> arrays;  // One of each binding.
  for (size_t i = 0; i < kernel.slots.size(); ++i) {
    const Slot& binding = kernel.slots[i];
    const Tensor& first = program.tensors[binding.tensors[0]];
    const char* prefix = binding.writes                    ? "result"
                         : first.role == Tensor::kConstant ? "weights"
                                                           : "source";
    Array& array = arrays.emplace_back();
    for (const int index : binding.tensors) {
      const Tensor& tensor = program.tensors[index];
      array = Array::Of(absl::StrCat(prefix, i), tensor,
                        program.graph[tensor.node].type);
      array.start =
          (tensor.offset - first.offset) * 8 / DeviceBits(tensor.element);
      if (binding.writes) {
        targets[index] = array;
      } else {
        values.AddTensor(tensor, array);
      }
    }
  }

  const int64_t tiles = Elements(kernel.tiles);
  const Grid grid(tiles, device.max_groups);
  const std::string steps = code.Capture([&] {
    Coords tile = Unflatten(code.Variable("group", 0, tiles - 1), kernel.tiles);
    for (Index& index : tile) index = code.Name(index);
    for (const Step& step : kernel.steps) {
      const Array* target = step.writes_tensor
                                ? &targets[program.stages[step.stage].tensor]
                                : nullptr;
      EmitStep({device, program, kernel, step, tile, target}, code, values);
    }
    if (absl::StrContains(code.definitions(), "atomic_uint")) {
      code.Line("if (peak > ", absl::bit_cast<uint32_t>(float{kGuardLimit}),
                "u) atomicCounterIncrement(guard);");
    }
  });
  if (code.overflowed()) {
    return absl::OutOfRangeError(
        absl::StrCat("an index into ",
                     ToString(program.graph[kernel.steps.back().node].shape),
                     " does not fit in 32 bits"));
  }
  const bool has_external =
      std::any_of(arrays.begin(), arrays.end(), [](const Array& array) {
        return array.storage.memory == Memory::kExternalTexture;
      });
  return Expand(
      kKernelSkeleton,
      {{"EXTENSIONS",
        has_external ? "#extension GL_OES_EGL_image_external_essl3 : require"
                     : ""},
       {"THREADS", absl::StrCat(kernel.threads)},
       {"SYNC", device.barrier_orders_shared
                    ? "barrier()"
                    : "memoryBarrierShared(); barrier()"},
       {"DECLARATIONS", Declare(kernel, device, arrays, steps)},
       {"DEFINITIONS", code.definitions()},
       {"GROUP", grid.y == 1
                     ? "gl_WorkGroupID.x"
                     : absl::StrCat("min(gl_WorkGroupID.y * ", grid.x,
                                    "u + gl_WorkGroupID.x, ", tiles - 1, "u)")},
       {"STEPS", steps}});
}

}  // namespace glinfer::shaders
