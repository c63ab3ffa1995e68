// A routine made ready to run: a command list for each block, and the buffers
// between them. The host drives the loops.

#ifndef GLINFER_RUNTIME_COMMAND_TREE_H_
#define GLINFER_RUNTIME_COMMAND_TREE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "compiler/routine.h"
#include "gl/counter.h"
#include "runtime/command_list.h"
#include "runtime/watchdog.h"

namespace glinfer {

// Copies share their buffers.
class CommandTree {
 public:
  // `modules` has one for each block. The routine must outlive the tree.
  static absl::StatusOr<CommandTree> Create(
      Device& device, const compiler::Routine& routine,
      absl::Span<const SharedModule> modules);

  // Says where the ends of the whole graph are.
  void SetEnds(absl::Span<const gl::BufferRange> ends);
  // The counter must outlive the tree.
  void SetGuard(const gl::GlCounter& guard);

  // Queues all blocks but the last, which is the only one that writes an end.
  // It waits for each turn of a loop whose count is not known.
  absl::Status SubmitLoops(Watchdog& watchdog);
  absl::Status SubmitLast() { return SubmitBlock(lists_.size() - 1); }

  const std::vector<CommandList>& lists() const { return lists_; }
  const compiler::Module& last_module() const { return lists_.back().module(); }
  bool is_guarded() const { return is_guarded_; }
  int64_t buffer_bytes() const;
  // Where each end of a block is now.
  absl::Span<const gl::BufferRange> Locate(size_t block);

 private:
  CommandTree(gl::Context& context, const compiler::Routine& routine)
      : context_(&context), routine_(&routine) {}

  absl::Status SubmitBlock(size_t block);
  absl::StatusOr<bool> TurnsAgain(const compiler::BlockLoop& loop,
                                  int64_t turns_so_far);
  const gl::GlBuffer& BufferOf(int cell) const {
    return *buffers_[cell - ends_.size()];
  }

  gl::Context* context_;
  const compiler::Routine* routine_;
  std::vector<CommandList> lists_;
  bool is_guarded_ = false;
  const gl::GlCounter* guard_ = nullptr;
  // The routine's cells are the ends, and then the buffers.
  std::vector<gl::BufferRange> ends_;
  std::vector<std::shared_ptr<const gl::GlBuffer>> buffers_;
  // These are kept, so that a run allocates nothing.
  std::vector<int64_t> turns_;  // For each loop.
  std::vector<gl::BufferRange> places_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_COMMAND_TREE_H_
