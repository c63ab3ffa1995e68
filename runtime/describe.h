// Describes a pipeline for people.

#ifndef GLINFER_RUNTIME_DESCRIBE_H_
#define GLINFER_RUNTIME_DESCRIBE_H_

#include "compiler/schedule/search.h"
#include "runtime/executable.h"
#include "runtime/pipeline.h"

namespace glinfer {

// `plan` has a schedule for each of the pipeline's kernels.
Summary Summarize(const Pipeline& pipeline, const compiler::Plan& plan);

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_DESCRIBE_H_
