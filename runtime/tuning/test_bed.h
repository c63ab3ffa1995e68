// Stands in for the ends and the guard of a module, so that timing it changes
// nothing of the caller's. It serves any module of the same graph.

#ifndef GLINFER_RUNTIME_TUNING_TEST_BED_H_
#define GLINFER_RUNTIME_TUNING_TEST_BED_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gl/counter.h"
#include "runtime/command_tree.h"
#include "runtime/end.h"

namespace glinfer {

class TestBed {
 public:
  enum Kind : uint8_t {
    kHostToHost,  // The ends cross to and from the host, in Run.
    kResident,    // They stay on the GPU, and start as the caller's inputs.
  };

  // `callers` says where the caller has each input; the id 0 is nowhere. Its
  // external textures are used as they are, since nothing can stand in for one.
  static absl::StatusOr<TestBed> Create(
      Device& device, const compiler::Module& module, Kind kind,
      absl::Span<const gl::BufferRange> callers = {});

  // Returns `commands`, pointed at the bed.
  CommandList Attach(CommandList commands) const;
  // The bed is that of the last module, and the whole graph has `inputs`
  // inputs.
  void Attach(CommandTree& commands, size_t inputs) const;
  // Loads a module, and attaches its commands.
  absl::StatusOr<CommandList> Load(compiler::Module module) const;

  // Takes a pointer for each end. Returns whether the run raised the guard.
  absl::StatusOr<bool> Run(const CommandList& commands,
                           absl::Span<const void* const> inputs,
                           absl::Span<void* const> outputs);

 private:
  TestBed(Device& device, gl::GlCounter guard)
      : device_(&device), guard_(std::move(guard)) {}

  absl::StatusOr<gl::BufferRange> AddEnd(const Tensor& tensor, int64_t bytes,
                                         Kind kind, gl::BufferRange callers);

  Device* device_;
  gl::GlCounter guard_;
  // For each end. It has a texture if it needs one of our own.
  std::vector<End> ends_;
  std::vector<std::shared_ptr<const gl::GlTexture>> textures_;
  std::vector<gl::BufferRange> places_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_TUNING_TEST_BED_H_
