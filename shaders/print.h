// Prints the kernel IR as the text of a compute shader.

#ifndef GLINFER_SHADERS_PRINT_H_
#define GLINFER_SHADERS_PRINT_H_

#include <optional>
#include <string>

#include "common/device_info.h"
#include "common/kernel_ir.h"

namespace glinfer::shaders {

// Strict GLSL ES 3.10. There is none if an index does not fit in 32 bits.
std::optional<std::string> Print(const ir::Shader& shader,
                                 const DeviceInfo& device);

}  // namespace glinfer::shaders

#endif  // GLINFER_SHADERS_PRINT_H_
