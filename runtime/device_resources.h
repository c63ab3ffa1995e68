// What the executors on one device share, and its public header does not show.

#ifndef GLINFER_RUNTIME_DEVICE_RESOURCES_H_
#define GLINFER_RUNTIME_DEVICE_RESOURCES_H_

#include "runtime/device.h"
#include "runtime/disk_cache.h"
#include "runtime/parallel_copy.h"
#include "runtime/program_cache.h"
#include "runtime/weight_store.h"

namespace glinfer {

struct DeviceResources {
  DeviceResources(gl::Context& context, const DeviceOptions& options);

  // Its keys are scoped to this product version, driver, limits and quirks.
  DiskCache disk;
  ProgramCache programs;
  WeightStore weights;
  ParallelCopier copier;  // For use inside Context::Run.
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_DEVICE_RESOURCES_H_
