#include "shaders/emit.h"

#include <map>

#include "shaders/code.h"
#include "shaders/skeletons.h"
#include "shaders/step.h"
#include "shaders/storage.h"
#include "shaders/values.h"

namespace glinfer::shaders {

std::vector<int> BindingUnits(const Program& program, const Kernel& kernel) {
  int blocks = 0;
  int samplers = 0;
  int images = 0;
  std::vector<int> units;
  for (const Kernel::Binding& binding : kernel.bindings) {
    const Memory memory = program.tensors[binding.tensors[0]].storage.memory;
    units.push_back(memory == Memory::kBuffer ? blocks++
                    : binding.writes          ? images++
                                              : samplers++);
  }
  return units;
}

absl::StatusOr<std::string> Emit(const Program& program, const Kernel& kernel,
                                 const DeviceInfo& device) {
  Code code;
  Values values(program.graph, code);
  std::map<int, Array> targets;
  std::string declarations;
  std::string extensions;
  const std::vector<int> units = BindingUnits(program, kernel);
  for (size_t i = 0; i < units.size(); ++i) {
    const Kernel::Binding& binding = kernel.bindings[i];
    const Tensor& first = program.tensors[binding.tensors[0]];
    const char* prefix = binding.writes                    ? "result"
                         : first.role == Tensor::kConstant ? "weights"
                                                           : "source";
    Array array;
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
    const char* qualifier = binding.writes                   ? "writeonly"
                            : device.rejects_readonly_blocks ? ""
                                                             : "readonly";
    absl::StrAppend(&declarations, Declaration(array, units[i], qualifier),
                    "\n");
    if (first.storage.memory == Memory::kExternalTexture) {
      extensions = "#extension GL_OES_EGL_image_external_essl3 : require";
    }
  }
  if (kernel.shared_texels > 0) {
    absl::StrAppend(&declarations, "shared uvec4 local[", kernel.shared_texels,
                    "];");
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
  });
  if (code.overflowed()) {
    return absl::OutOfRangeError(
        absl::StrCat("an index into ",
                     ToString(program.graph[kernel.steps.back().node].shape),
                     " does not fit in 32 bits"));
  }
  return Expand(
      kKernelSkeleton,
      {{"EXTENSIONS", extensions},
       {"THREADS", absl::StrCat(kernel.threads)},
       {"DECLARATIONS", declarations},
       {"DEFINITIONS", code.definitions()},
       {"GROUP", grid.y == 1
                     ? "gl_WorkGroupID.x"
                     : absl::StrCat("min(gl_WorkGroupID.y * ", grid.x,
                                    "u + gl_WorkGroupID.x, ", tiles - 1, "u)")},
       {"STEPS", steps}});
}

}  // namespace glinfer::shaders
