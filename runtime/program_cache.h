// Turns shaders into programs, and compiles none that it can find elsewhere.

#ifndef GLINFER_RUNTIME_PROGRAM_CACHE_H_
#define GLINFER_RUNTIME_PROGRAM_CACHE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gl/program.h"
#include "runtime/disk_cache.h"

namespace glinfer {

using SharedProgram = std::shared_ptr<const gl::GlProgram>;

enum class Disk {
  kUse,
  kSkip,  // For programs that will be tried and dropped.
};

// Thread-safe.
class ProgramCache {
 public:
  ProgramCache(gl::Context& context, DiskCache& disk)
      : context_(context), disk_(disk) {}

  // A program for each shader. Equal shaders share one for as long as anyone
  // holds it; the rest come from the disk or compile in parallel.
  absl::StatusOr<std::vector<SharedProgram>> Get(
      absl::Span<const std::string> shaders, Disk disk = Disk::kUse);

 private:
  struct Known {
    std::weak_ptr<const gl::GlProgram> program;
    bool on_disk = false;
  };

  // These are called inside Context::Run, whose lock also guards `known_`.
  absl::StatusOr<std::vector<SharedProgram>> GetInside(
      absl::Span<const std::string> shaders, Disk disk);
  SharedProgram Find(absl::string_view shader, Disk disk);
  void Store(absl::string_view shader, const gl::GlProgram& program);

  gl::Context& context_;
  DiskCache& disk_;
  absl::node_hash_map<std::string, Known> known_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_PROGRAM_CACHE_H_
