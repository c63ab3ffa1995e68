// Describes a kernel for people.

#ifndef GLINFER_COMPILER_DESCRIBE_H_
#define GLINFER_COMPILER_DESCRIBE_H_

#include "common/kernel_info.h"
#include "compiler/schedule/search.h"

namespace glinfer::compiler {

// Fills in all but the shader.
KernelInfo Describe(const StagedGraph& staged, const Kernel& kernel,
                    const Schedule& schedule);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_DESCRIBE_H_
