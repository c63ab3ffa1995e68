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

    // Of all shares together. The last share then takes the rest.
    int whole_turns() const { return size / unroll; }
    int rest() const { return size % unroll; }
    // The most turns that one share takes.
    int turns() const { return CeilDiv(CeilDiv(size, unroll), split); }
  };

  LoopNest() = default;
  // For a box of `texels` whose results each fold `reduced` terms.
  LoopNest(const Shape& texels, const Shape& reduced,
           const Threading& threading, bool may_use_halves = false) {
    for (size_t i = 0; i < texels.size(); ++i) {
      const int size = threading.block[i];
      axes.push_back({size, CeilDiv(texels[i], size)});
      block *= size;
      items *= axes.back().items;
    }
    for (size_t i = 0; i < reduced.size(); ++i) {
      loops.push_back({reduced[i], threading.split[i], threading.unroll[i]});
      shares *= loops.back().split;
      unrolled *= loops.back().unroll;
      turns *= loops.back().turns();
    }
    // A short turn does not repay widening its products for the sum.
    in_half = may_use_halves && unrolled >= 8;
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
  bool in_half = false;  // Whether a turn takes its products in half precision.
};

// Partial sums are folded this many at a time.
constexpr int kFoldRadix = 16;

}  // namespace glinfer

#endif  // GLINFER_COMMON_LOOP_NEST_H_
