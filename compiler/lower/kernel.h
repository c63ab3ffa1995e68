// Turns a kernel into the kernel IR, and on into a shader.

#ifndef GLINFER_COMPILER_LOWER_KERNEL_H_
#define GLINFER_COMPILER_LOWER_KERNEL_H_

#include <string>

#include "absl/status/statusor.h"
#include "common/kernel_ir.h"
#include "compiler/passes/stages.h"

namespace glinfer::compiler {

// The result holds no name from the model and no place in a buffer, so layers
// of one shape get the same shader.
ir::Shader LowerKernel(const StagedGraph& staged, const Kernel& kernel);

// Lowers the kernel and prints it as GLSL.
absl::StatusOr<std::string> WriteShader(const StagedGraph& staged,
                                        const Kernel& kernel);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_LOWER_KERNEL_H_
