// Stands in for the ends and the guard of a module, so that timing it changes
// nothing of the caller's.

#ifndef GLINFER_RUNTIME_TUNING_TEST_BED_H_
#define GLINFER_RUNTIME_TUNING_TEST_BED_H_

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/command_list.h"
#include "runtime/guard_flag.h"
#include "runtime/transfer.h"

namespace glinfer {

// In both factories, `callers` is empty or says where the caller has each end,
// with the id 0 for nowhere. The bed serves any module of the same graph.
class TestBed {
 public:
  // Its ends cross to and from the host. It takes from `callers` only external
  // textures, which it cannot make.
  static absl::StatusOr<TestBed> OnHost(
      Device& device, const compiler::Module& module,
      absl::Span<const gl::BufferRange> callers = {});
  // Its ends are in GPU memory, and its inputs hold what the caller's do.
  static absl::StatusOr<TestBed> OnGpu(
      Device& device, const compiler::Module& module,
      absl::Span<const gl::BufferRange> callers = {});

  // Returns `commands`, pointed at the bed.
  CommandList Attach(CommandList commands) const;
  // Loads a module, and attaches its commands.
  absl::StatusOr<CommandList> Load(compiler::Module module) const;

  // For a bed on the host, with a pointer for each end. Returns whether the run
  // raised the guard's flag.
  absl::StatusOr<bool> Run(const CommandList& commands,
                           absl::Span<const void* const> inputs,
                           absl::Span<void* const> outputs);

 private:
  struct StandIn {
    int64_t bytes = 0;  // On the host.
    std::optional<Channel> channel;
    std::shared_ptr<const gl::GlBuffer> buffer;
    std::shared_ptr<const gl::GlTexture> texture;
  };

  TestBed(Device& device, GuardFlag guard)
      : device_(&device), guard_(std::move(guard)) {}

  static absl::StatusOr<TestBed> Create(
      Device& device, const compiler::Module& module,
      absl::Span<const gl::BufferRange> callers, bool on_host);
  absl::StatusOr<gl::BufferRange> MakeEnd(const Tensor& tensor,
                                          const gl::BufferRange& callers,
                                          bool on_host, StandIn& end);

  Device* device_;
  GuardFlag guard_;
  std::vector<StandIn> ends_;
  std::vector<gl::BufferRange> places_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_TUNING_TEST_BED_H_
