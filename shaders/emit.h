// Turns a kernel into the text of a compute shader.

#ifndef GLINFER_SHADERS_EMIT_H_
#define GLINFER_SHADERS_EMIT_H_

#include <string>

#include "absl/status/statusor.h"
#include "common/device_info.h"
#include "common/plan.h"

namespace glinfer::shaders {

// Strict GLSL ES 3.10. The text holds no name from the model and no place in a
// buffer, so layers of one shape get the same text. Blocks, samplers and images
// each take their units from zero, in the order of the kernel's bindings.
absl::StatusOr<std::string> Emit(const Program& program, const Kernel& kernel,
                                 const DeviceInfo& device);

}  // namespace glinfer::shaders

#endif  // GLINFER_SHADERS_EMIT_H_
