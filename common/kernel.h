// A kernel: a few consecutive stages, run over one tile by each work group. It
// holds all that follows from a schedule.

#ifndef GLINFER_COMMON_KERNEL_H_
#define GLINFER_COMMON_KERNEL_H_

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/numeric/bits.h"
#include "common/loop_nest.h"
#include "common/stage.h"

namespace glinfer {

// Along one axis, the part of a value that one work group computes: `extent`
// elements from step * (the group's tile along `tile_axis`) + start. The last
// axis is in elements too, but all three are multiples of four there.
struct Interval {
  int tile_axis = -1;  // None where the step is 0.
  int step = 0;
  int start = 0;
  int extent = 1;
  // Whether readers look past it, where it was cut at the value's edges.
  bool clipped = false;
};

// A kernel's part in computing one value.
struct Step {
  int stage = -1;  // None for a plain copy of a tensor into shared memory.
  NodeId node = -1;
  std::vector<Interval> box;
  LoopNest nest;

  bool writes_tensor = false;
  bool follows_chunks = false;  // Whether it runs again for each chunk.
  // Places in shared memory, in texels, or -1: for the value, for the rows of a
  // sort or a transform, and for the partial sums of a split reduction.
  int shared = -1;
  int rows = -1;
  int partials = -1;
  // Whether those sums overwrite what the reduction reads.
  bool partials_overlap = false;
  // What shared memory holds where the box reaches outside the value.
  std::optional<double> halo;

  Shape Extents() const {
    Shape extents(box.size());
    for (size_t i = 0; i < box.size(); ++i) extents[i] = box[i].extent;
    return extents;
  }
  // The box's size, in texels along the last axis.
  Shape Texels() const { return InTexels(Extents()); }
  // The box's shape in shared memory. Rows of an odd length spread the pixels
  // of a column over all banks.
  Shape SharedTexels() const {
    Shape texels = Texels();
    if (!texels.empty()) texels.back() |= 1;
    return texels;
  }
  // The shape of each half of `rows`: a sort's keys and tags, or the two places
  // between which a transform passes. Rows are padded to a power of two.
  Shape RowTexels() const {
    Shape texels = Texels();
    texels.back() =
        static_cast<int>(absl::bit_ceil(std::max<unsigned>(texels.back(), 2)));
    return texels;
  }
};

// Whether the step sorts or transforms. Its box then holds whole rows.
inline bool TakesRows(const Graph& graph, const Step& step) {
  return step.stage >= 0 && TakesRows(graph[step.node].op);
}

// A storage block, sampler or image. Constants that lie end to end share one.
struct Slot {
  std::vector<int> tensors;
  bool writes = false;
  SlotKind kind = SlotKind::kBlock;
  int unit = 0;
};

// One dispatch. Each work group takes one tile of the last step's value.
struct Kernel {
  std::vector<Step> steps;
  std::vector<Slot> slots;
  Shape tiles;  // How many there are along each axis.
  // Unless this is 0, the last step takes its innermost reduced axis in chunks
  // of so many terms, and the steps that it reads compute only what one chunk
  // needs. To their boxes, the chunk's number is one more axis of `tiles`.
  int chunk = 0;
  int chunks = 1;
  int threads = 1;
  int shared_texels = 0;
};

// How often a work group runs the step.
inline int Passes(const Kernel& kernel, const Step& step) {
  return step.follows_chunks ? kernel.chunks : 1;
}

}  // namespace glinfer

#endif  // GLINFER_COMMON_KERNEL_H_
