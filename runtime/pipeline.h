// Kernels made ready to run: their programs, their memory and their dispatches.

#ifndef GLINFER_RUNTIME_PIPELINE_H_
#define GLINFER_RUNTIME_PIPELINE_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/passes/stages.h"
#include "compiler/schedule/memory.h"
#include "gl/dispatch.h"
#include "runtime/device.h"
#include "runtime/ports.h"

namespace glinfer {

// A program whose constants are on the GPU.
struct LoadedProgram : compiler::StagedGraph {
  using Shared = std::shared_ptr<const LoadedProgram>;

  // Other threads pack the constants while this one calls `meanwhile`, which
  // may do all with the program but run it.
  static absl::StatusOr<Shared> Create(
      Device& device, compiler::StagedGraph staged,
      const std::function<absl::Status(const Shared&)>& meanwhile = nullptr);

  gl::BufferRange weights() const {
    return constants ? constants->range() : gl::BufferRange();
  }

  std::shared_ptr<const gl::GlBuffer> constants;
};

class Pipeline {
 public:
  // `kernels` may be any of the program's, each after those that it reads.
  static absl::StatusOr<Pipeline> Create(
      Device& device, std::shared_ptr<const LoadedProgram> program,
      std::vector<Kernel> kernels, Device::Disk disk);

  // Points the dispatches at the ports. Call it again after binding one.
  absl::Status Link(Ports& ports);

  const std::shared_ptr<const LoadedProgram>& program() const {
    return program_;
  }
  const compiler::MemoryPlan& memory() const { return memory_; }
  const std::vector<Kernel>& kernels() const { return kernels_; }
  const std::vector<Device::Program>& programs() const { return programs_; }
  // In the order in which they run, with the index of each one's kernel.
  const std::vector<gl::Dispatch>& dispatches() const { return dispatches_; }
  const std::vector<int>& order() const { return order_; }

 private:
  Pipeline() = default;

  absl::Status Allocate(Device& device);
  absl::StatusOr<gl::BufferRange> Find(const Slot& binding, Ports& ports) const;

  std::shared_ptr<const LoadedProgram> program_;
  std::vector<Kernel> kernels_;
  compiler::MemoryPlan memory_;
  std::vector<Device::Program> programs_;
  std::shared_ptr<const gl::GlBuffer> arena_;
  std::vector<std::shared_ptr<const gl::GlTexture>> textures_;
  std::vector<int> order_;
  std::vector<gl::Dispatch> dispatches_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_PIPELINE_H_
