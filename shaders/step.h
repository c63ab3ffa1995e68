// The one tiled skeleton: register blocks, split reductions, sorts and
// barriers. It calls generated loads and stores, and never sees an op or a
// layout.

#ifndef GLINFER_SHADERS_STEP_H_
#define GLINFER_SHADERS_STEP_H_

#include "common/device_info.h"
#include "common/plan.h"
#include "shaders/code.h"
#include "shaders/storage.h"
#include "shaders/values.h"

namespace glinfer::shaders {

struct StepSite {
  const DeviceInfo& device;
  const Program& program;
  const Kernel& kernel;
  const Step& step;
  const Coords& tile;   // Which tile the work group has.
  const Array* target;  // Where the step writes its tensor, if it does.
};

// Adds the step to `code`, and tells `values` what it leaves in shared memory.
void EmitStep(const StepSite& site, Code& code, Values& values);

}  // namespace glinfer::shaders

#endif  // GLINFER_SHADERS_STEP_H_
