#include "runtime/command_tree.h"

#include <utility>

#include "common/status_macros.h"
#include "runtime/transfer.h"

namespace glinfer {
namespace {

// The host runs no further ahead of the GPU than this, so that a run can stop.
constexpr int kMostQueuedBlocks = 128;

}  // namespace

absl::StatusOr<CommandTree> CommandTree::Create(
    Device& device, const compiler::Routine& routine,
    absl::Span<const SharedModule> modules) {
  CommandTree tree(device.context(), routine);
  for (const SharedModule& loaded : modules) {
    ASSIGN_OR_RETURN(CommandList list, CommandList::Create(device, loaded));
    tree.lists_.push_back(std::move(list));
    tree.is_guarded_ |= loaded->module.is_guarded;
  }
  for (const int64_t bytes : routine.buffer_bytes) {
    ASSIGN_OR_RETURN(tree.buffers_.emplace_back(),
                     device.pool().AcquireBuffer(WholeVectors(bytes)));
  }
  tree.turns_.resize(routine.loops.size());
  return tree;
}

void CommandTree::SetEnds(absl::Span<const gl::BufferRange> ends) {
  ends_.assign(ends.begin(), ends.end());
}

void CommandTree::SetGuard(const gl::GlCounter& guard) {
  guard_ = &guard;
  for (CommandList& list : lists_) list.SetGuard(guard.id());
}

int64_t CommandTree::buffer_bytes() const {
  int64_t bytes = 0;
  for (const auto& buffer : buffers_) bytes += buffer->bytes();
  return bytes;
}

absl::Span<const gl::BufferRange> CommandTree::Locate(size_t block) {
  places_.clear();
  for (const int cell : routine_->blocks[block].cells) {
    const bool is_end = static_cast<size_t>(cell) < ends_.size();
    places_.push_back(is_end ? ends_[cell] : BufferOf(cell).range());
  }
  return places_;
}

absl::Status CommandTree::SubmitBlock(size_t block) {
  lists_[block].SetEnds(Locate(block));
  return lists_[block].Submit();
}

absl::StatusOr<bool> CommandTree::TurnsAgain(const compiler::BlockLoop& loop,
                                             int64_t turns_so_far) {
  if (loop.turns) return turns_so_far < *loop.turns;
  uint8_t flag = 0;
  RETURN_IF_ERROR(BufferOf(loop.flag).Read(&flag, 1));
  if (flag == 0 || !is_guarded_) return flag != 0;
  // On wrong values the loop might never end, and the run must repeat anyway.
  ASSIGN_OR_RETURN(const uint32_t raised, guard_->Read());
  return raised == 0;
}

absl::Status CommandTree::SubmitLoops(Watchdog& watchdog) {
  int queued = 0;
  for (int block = 0; routine_->blocks[block].loop >= 0;) {
    RETURN_IF_ERROR(SubmitBlock(block));
    if (++queued == kMostQueuedBlocks) {
      queued = 0;
      RETURN_IF_ERROR(context_->Finish());
      RETURN_IF_ERROR(context_->CheckForReset());
    }
    RETURN_IF_ERROR(watchdog.Check());
    const int index = routine_->blocks[block].loop;
    const compiler::BlockLoop& loop = routine_->loops[index];
    int64_t& turns = turns_[index];
    turns = block < loop.first ? 0 : turns + 1;
    if (turns > 0) {
      for (const auto& [a, b] : loop.swaps)
        std::swap(buffers_[a - ends_.size()], buffers_[b - ends_.size()]);
    }
    ASSIGN_OR_RETURN(const bool again, TurnsAgain(loop, turns));
    block = again ? loop.first : loop.last + 1;
  }
  return absl::OkStatus();
}

}  // namespace glinfer
