// Spreads jobs over the cores, with one step of each on the calling thread.

#ifndef GLINFER_CLI_PIPELINE_H_
#define GLINFER_CLI_PIPELINE_H_

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace glinfer::cli {

// Has the thread that called RunPipeline call a step, and waits for that.
using OnCaller = absl::FunctionRef<void(absl::FunctionRef<void()> step)>;

// Calls `job` for each number below `count`, in rising order, on other threads.
// A GL context is slow to move between threads, so jobs hand back what needs
// it.
void RunPipeline(size_t count, absl::FunctionRef<void(size_t, OnCaller)> job);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_PIPELINE_H_
