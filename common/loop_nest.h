// The loops of one step of a kernel. This is the one place that works them out
// from a schedule. Lowering writes them, the cost model counts them, and the
// device's limits are checked against them.

#ifndef GLINFER_COMMON_LOOP_NEST_H_
#define GLINFER_COMMON_LOOP_NEST_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "common/types.h"

namespace glinfer {

// How the threads of a work group share a step.
struct Threading {
  // Results that one thread computes, along each axis; texels along the last.
  Shape block;
  // Along each reduced axis: the threads that share it, and the consecutive
  // terms that one of them takes in each turn of its loop.
  Shape split;
  Shape unroll;
};

// The box is cut into items, each a block of texels that one thread holds in
// registers. A worker takes one item and one share of its terms. Workers are
// numbered with the channels fastest, then the other axes, then the shares.
struct LoopNest {
  struct Axis {
    int block;
    int items;
  };
  struct Loop {
    int size;
    int split;
    int unroll;
    int chunk;  // The terms that one pass takes; see Kernel::chunk.

    int chunks() const { return CeilDiv(size, chunk); }
    // Of all shares together. The last share then takes the rest.
    int whole_turns() const { return size / unroll; }
    int turns_of_chunk() const { return chunk / unroll; }
    int rest() const { return size % unroll; }
    // The most turns that one share takes.
    int turns() const {
      return chunks() * CeilDiv(CeilDiv(chunk, unroll), split);
    }
  };

  LoopNest() = default;
  // For a box of `texels` whose results each fold `reduced` terms. The
  // innermost loop takes them `chunk` at a time, unless that is 0.
  LoopNest(const Shape& texels, const Shape& reduced,
           const Threading& threading, int chunk = 0,
           bool may_use_halves = false) {
    for (size_t i = 0; i < texels.size(); ++i) {
      const int size = threading.block[i];
      axes.push_back({size, CeilDiv(texels[i], size)});
      block *= size;
      items *= axes.back().items;
    }
    for (size_t i = 0; i < reduced.size(); ++i) {
      const bool is_chunked = chunk > 0 && i + 1 == reduced.size();
      loops.push_back({reduced[i], threading.split[i], threading.unroll[i],
                       is_chunked ? chunk : reduced[i]});
      shares *= loops.back().split;
      unrolled *= loops.back().unroll;
      turns *= loops.back().turns();
    }
    if (!may_use_halves) return;
    // More terms than this would lose precision in a half, and fewer than eight
    // do not repay widening it.
    constexpr int kMostTermsInHalf = 32;
    const Loop& inner = loops.back();
    for (int group = 2; group * unrolled <= kMostTermsInHalf; ++group) {
      if (inner.turns_of_chunk() % (group * inner.split) == 0)
        turns_in_half = group;
    }
    in_half = turns_in_half * unrolled >= 8;
  }

  int64_t workers() const { return items * shares; }
  // The texels of shared memory in which the shares' partial sums meet.
  int64_t partials() const { return shares > 1 ? workers() * block : 0; }

  absl::InlinedVector<Axis, 6> axes;
  absl::InlinedVector<Loop, 4> loops;  // The outermost first.
  // Each is the product over all axes or all loops.
  int64_t block = 1;
  int64_t items = 1;
  int64_t shares = 1;
  int64_t unrolled = 1;
  int64_t turns = 1;
  // Whether products are taken in half precision, and how many turns of the
  // innermost loop sum them so before they join the accumulator.
  bool in_half = false;
  int turns_in_half = 1;
};

// Partial sums are folded this many at a time.
constexpr int kFoldRadix = 16;

}  // namespace glinfer

#endif  // GLINFER_COMMON_LOOP_NEST_H_
