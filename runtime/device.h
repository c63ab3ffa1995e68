// A GPU, with all that the models running on it share.

#ifndef GLINFER_RUNTIME_DEVICE_H_
#define GLINFER_RUNTIME_DEVICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "common/device_info.h"
#include "gl/context.h"
#include "gl/pool.h"
#include "runtime/device_options.h"

namespace glinfer {

struct DeviceResources;

// Thread-safe. Work on one Device takes turns; separate Devices run at once.
class Device : public std::enable_shared_from_this<Device> {
 public:
  static absl::StatusOr<std::shared_ptr<Device>> Create(
      const DeviceOptions& options = {});
  ~Device();

  const DeviceInfo& info() const { return context_->info(); }
  gl::Context& context() const { return *context_; }
  gl::Pool& pool() { return pool_; }

  // For the library's own use.
  DeviceResources& resources() { return *resources_; }

 private:
  Device(std::shared_ptr<gl::Context> context, const DeviceOptions& options);

  const std::shared_ptr<gl::Context> context_;
  gl::Pool pool_;
  std::unique_ptr<DeviceResources> resources_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_DEVICE_H_
