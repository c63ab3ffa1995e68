// A module whose programs and weights are on a device.

#ifndef GLINFER_RUNTIME_LOADED_MODULE_H_
#define GLINFER_RUNTIME_LOADED_MODULE_H_

#include <map>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/module.h"
#include "runtime/device_resources.h"

namespace glinfer {

// It has no memory for activations, so it costs little to keep while idle.
struct LoadedModule {
  compiler::Module module;  // Without the host's copy of the weights.
  std::vector<SharedProgram> programs;  // For each of its shaders.
  // Where each slot of weights starts, by the slot's first tensor.
  std::map<int, WeightStore::Place> weights;
};

using SharedModule = std::shared_ptr<const LoadedModule>;

// Other threads pack the weights that the device lacks, while this one compiles
// the shaders.
absl::StatusOr<SharedModule> Load(Device& device, compiler::Module module,
                                  Disk disk = Disk::kUse);

// The bytes from the start of a slot's first weight to the end of its last.
int64_t WeightBytes(const compiler::Module& module, const Slot& slot);

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_LOADED_MODULE_H_
