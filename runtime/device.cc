#include "runtime/device.h"

#include <algorithm>
#include <string>
#include <thread>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "common/version.h"
#include "runtime/device_resources.h"

namespace glinfer {
namespace {

std::string CacheScope(const DeviceInfo& info, const DeviceOptions& options) {
  return absl::StrCat(kVersion, "\n", info.name, "\n", info.driver, "\n",
                      static_cast<int>(options.limits), "\n", options.quirks);
}

// Copying takes at most half of the cores, and none from a software renderer.
int CopyHelpers(const DeviceInfo& info) {
  if (info.software) return 0;
  return std::clamp<int>(std::thread::hardware_concurrency() / 2, 1, 8) - 1;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Device>> Device::Create(
    const DeviceOptions& options) {
  ASSIGN_OR_RETURN(std::shared_ptr<gl::Context> context,
                   gl::Context::Create(options));
  return std::shared_ptr<Device>(new Device(std::move(context), options));
}

Device::Device(std::shared_ptr<gl::Context> context,
               const DeviceOptions& options)
    : context_(std::move(context)),
      pool_(*context_),
      resources_(std::make_unique<DeviceResources>(*context_, options)) {}

Device::~Device() {
  // The copier would wait for threads that only the parent has.
  if (gl::InForkedChild()) std::ignore = resources_.release();
}

DeviceResources::DeviceResources(gl::Context& context,
                                 const DeviceOptions& options)
    : disk(options.cache_dir.value_or(DiskCache::DefaultFolder()),
           CacheScope(context.info(), options)),
      programs(context, disk),
      copier(options.parallel_copies ? CopyHelpers(context.info()) : 0) {}

}  // namespace glinfer
