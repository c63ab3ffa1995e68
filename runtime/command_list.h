// A loaded module made ready to run: its activations and its dispatches.

#ifndef GLINFER_RUNTIME_COMMAND_LIST_H_
#define GLINFER_RUNTIME_COMMAND_LIST_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gl/dispatch.h"
#include "runtime/loaded_module.h"

namespace glinfer {

// The texture that holds `tensor` and nothing else.
gl::TextureSpec SpecOf(const Tensor& tensor);

// The commands are made, and checked against the device's limits, once. Only
// the slots of the ends change from run to run. Copies share their activations.
class CommandList {
 public:
  static absl::StatusOr<CommandList> Create(Device& device,
                                            SharedModule loaded);

  // Fills the slots of the ends. Of a texture, only the id counts.
  void SetEnds(absl::Span<const gl::BufferRange> ends);
  // Gives the shaders of a guarded module their atomic counter.
  void SetGuard(uint32_t counter);

  absl::Status Submit() const { return gl::Replay(*context_, dispatches_); }

  // For timing kernels whose sources have not been computed.
  absl::Status ZeroActivations() const;

  const SharedModule& loaded() const { return loaded_; }
  const compiler::Module& module() const { return loaded_->module; }
  // One for each of the module's kernels.
  const std::vector<gl::Dispatch>& dispatches() const { return dispatches_; }

 private:
  struct EndSlot {
    int end;
    size_t dispatch;
    SlotKind kind;
    size_t unit;
  };

  CommandList(gl::Context& context, SharedModule loaded)
      : context_(&context), loaded_(std::move(loaded)) {}

  absl::Status AllocateActivations(gl::Pool& pool);
  // Adds a slot to the last dispatch.
  void AddSlot(const Slot& slot);
  gl::BufferRange Locate(const Slot& slot) const;

  gl::Context* context_;
  SharedModule loaded_;
  std::shared_ptr<const gl::GlBuffer> arena_;
  std::vector<std::shared_ptr<const gl::GlTexture>> textures_;
  std::vector<gl::Dispatch> dispatches_;
  std::vector<EndSlot> end_slots_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_COMMAND_LIST_H_
