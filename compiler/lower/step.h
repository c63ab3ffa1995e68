// Shares one step of a kernel among the threads of a work group: register
// blocks, split reductions, sorts, and the stores of the results. It never sees
// an op or a layout.

#ifndef GLINFER_COMPILER_LOWER_STEP_H_
#define GLINFER_COMPILER_LOWER_STEP_H_

#include <map>

#include "compiler/lower/ir_builder.h"
#include "compiler/lower/values.h"
#include "compiler/passes/stages.h"

namespace glinfer::compiler {

// What the steps of one kernel have in common while it is lowered.
struct Lowering {
  const StagedGraph& staged;
  const Kernel& kernel;
  IrBuilder& builder;
  Values& values;
  std::map<int, int> targets;  // The array of each tensor that it writes.
  Coords tile;                 // Which tile the work group has.
};

// Adds the step's statements. Later steps then read it from shared memory.
void LowerStep(const Lowering& lowering, const Step& step);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_LOWER_STEP_H_
