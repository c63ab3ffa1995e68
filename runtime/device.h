// A GPU, with all that the models running on it share.

#ifndef GLINFER_RUNTIME_DEVICE_H_
#define GLINFER_RUNTIME_DEVICE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "common/device_info.h"
#include "gl/context.h"
#include "gl/pool.h"
#include "gl/program.h"
#include "runtime/device_options.h"
#include "runtime/disk_cache.h"

namespace glinfer {

class ParallelCopier;

// Thread-safe. Work on one Device takes turns; separate Devices run at once.
class Device : public std::enable_shared_from_this<Device> {
 public:
  using Program = std::shared_ptr<const gl::GlProgram>;

  enum class Disk {
    kUse,
    kSkip,  // For programs that will be tried and dropped.
  };

  static absl::StatusOr<std::shared_ptr<Device>> Create(
      const DeviceOptions& options = {});
  ~Device();

  const DeviceInfo& info() const { return context_->info(); }
  gl::Context& context() const { return *context_; }
  gl::Pool& pool() { return pool_; }

  // Its keys are scoped to this product version, driver, limits and quirks.
  DiskCache& cache() { return cache_; }

  // For use inside context().Run.
  ParallelCopier& copier() { return *copier_; }

  // One result for each GLSL source. Equal sources share a program for as long
  // as anyone holds it; the rest come from the cache or compile in parallel.
  std::vector<absl::StatusOr<Program>> Compile(
      absl::Span<const std::string> sources, Disk disk = Disk::kUse);

 private:
  struct Known {
    std::weak_ptr<const gl::GlProgram> program;
    bool on_disk = false;
  };

  Device(std::shared_ptr<gl::Context> context, const DeviceOptions& options);

  Program FindProgram(absl::string_view source, Disk disk);
  void StoreProgram(absl::string_view source, const gl::GlProgram& program);

  const std::shared_ptr<gl::Context> context_;
  gl::Pool pool_;
  DiskCache cache_;
  std::unique_ptr<ParallelCopier> copier_;
  absl::node_hash_map<std::string, Known> programs_;  // Under context_'s lock.
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_DEVICE_H_
