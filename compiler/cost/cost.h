// Predicts a kernel's time from what its steps do and the device's size.
//
// A step starts work groups, waits on latency, issues instructions, and moves
// data through the core's own cache, the shared cache and memory. These overlap
// in part, so its time is the root of the sum of their squares. Each is linear
// in a few counts, whose weights are fitted to timed kernels by
// tools/fit_cost_model.py.

#ifndef GLINFER_COMPILER_COST_COST_H_
#define GLINFER_COMPILER_COST_COST_H_

#include <vector>

#include "compiler/cost/step_model.h"

namespace glinfer::compiler {

// Seconds that a dispatch costs however little it does.
double DispatchCost();
double StepCost(const Counts& counts);
// In instructions, roughly.
double CodeSize(const Counts& counts);

// A figure that ranks the tiles of one segment from their boxes alone.
double RoughCost(const Segment& segment, const Kernel& kernel);

// The counts of each step of a finished kernel, and its time in seconds.
std::vector<Counts> CountKernel(const Segment& segment, const Kernel& kernel);
double KernelCost(const Segment& segment, const Kernel& kernel);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_COST_COST_H_
