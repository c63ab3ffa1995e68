// A run of consecutive stages that one kernel could compute.

#ifndef GLINFER_COMPILER_SCHEDULE_SEGMENT_H_
#define GLINFER_COMPILER_SCHEDULE_SEGMENT_H_

#include <memory>
#include <optional>
#include <vector>

#include "compiler/passes/stages.h"

namespace glinfer::compiler {

// What does not depend on the tile: who reads whom, and what is bound.
struct Segment {
  // Becomes a step of the kernel.
  struct Member {
    int stage = -1;  // None for a copy into shared memory.
    NodeId node = -1;
    std::shared_ptr<const StageReads> reads;
    std::vector<int> sources;  // For each read: a member, or -1 for memory.
    bool writes_tensor = false;
    int last_reader = -1;
    bool read_by_last_epilogue = false;  // By that reader, after its sum.
  };

  const StagedGraph* staged = nullptr;
  std::vector<Member> members;
  std::vector<Slot> slots;
  // Equal for segments that differ only in which tensors they use.
  uint64_t hash = 0;

  // The loops of member `index` over a box of `texels`.
  LoopNest Nest(size_t index, const Shape& texels, const Threading& threading,
                int chunk) const {
    const Member& member = members[index];
    // A compiler that must not unroll has no registers for a second set of
    // sums.
    const bool may_use_halves = member.stage >= 0 &&
                                staged->stages[member.stage].half_products &&
                                !staged->device.hides_trip_counts;
    return {texels, member.reads->reduced, threading, chunk, may_use_halves};
  }

  const Shape& shape() const {
    return staged->graph[members.back().node].shape;
  }
};

// Stages `first` to `last`. Those that no later one reads are siblings of the
// last, and are cut into as many tiles as it is. With `copies`, each tensor
// that a reduction reads many times is first copied into shared memory. There
// is no result if there is no such tensor, if siblings differ in rank, or if
// the device has too few slots.
std::optional<Segment> MakeSegment(const StagedGraph& staged, int first,
                                   int last, bool copies);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_SCHEDULE_SEGMENT_H_
