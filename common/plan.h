// What the compiler decides, as plain data for the emitter and the runtime.
//
// A Program cuts a graph into stages and gives a tensor to each value that can
// be stored. A Kernel runs a few consecutive stages over one tile. Only kernels
// depend on the schedule, so the tuner never packs weights again.

#ifndef GLINFER_COMMON_PLAN_H_
#define GLINFER_COMMON_PLAN_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/numeric/bits.h"
#include "common/graph.h"
#include "common/loop_nest.h"
#include "common/storage.h"

namespace glinfer {

// `shape`, with its last axis counted in texels.
inline Shape InTexels(Shape shape) {
  if (!shape.empty()) shape.back() = CeilDiv(shape.back(), 4);
  return shape;
}

// The value of a node, in GPU memory.
struct Tensor {
  enum Role : uint8_t { kInput, kOutput, kActivation, kConstant };

  NodeId node = -1;
  Role role = kActivation;
  int port = -1;  // Which input or output. Checks follow the outputs.
  Storage storage;
  DType element = DType::kFloat32;  // May be narrower than the node's type.
  // The layout: where each element is, over Axes(shape), out of `size`.
  Index position;
  int64_t size = 0;
  // Whether shaders see an array of elements, and not one of texels.
  bool is_scalar = false;
  int64_t offset = 0;  // Of a constant, in bytes into the constants' buffer.

  int64_t bytes() const {
    return CeilDiv<int64_t>(size * DeviceBits(element), 8);
  }
  int height() const {
    return static_cast<int>(CeilDiv<int64_t>(size, int64_t{4} * storage.width));
  }
};

// One expression, down to the values that other stages store. It holds at most
// one long Reduce, and the rest of it is that Reduce's epilogue.
struct Stage {
  NodeId root = -1;
  NodeId reduce = -1;
  // The product that the Reduce sums, if it is one that is not stored.
  NodeId product = -1;
  Coords reduce_at;  // Where each element of the root takes the Reduce.
  // The axes of the root along which neighbours read overlapping windows.
  uint32_t sliding_axes = 0;
  bool half_products = false;
  // Whether the result is stored in halves that it may not fit.
  bool guards_result = false;

  int tensor = -1;
  Coords destination;          // Where in the tensor each element goes.
  std::vector<int> constants;  // Tensors that only this stage reads.
};

struct Program {
  Graph graph;
  std::vector<Tensor> tensors;
  std::vector<Stage> stages;  // Each after those that it reads.
  int64_t constant_bytes = 0;
  // Whether a kernel may raise the guard: increment atomic counter 0, because a
  // value was out of the range of a fast form.
  bool is_guarded = false;
};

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
  // Places in shared memory, in texels, or -1: for the value, for the rows of a
  // sort, and for the partial sums of a split reduction.
  int shared = -1;
  int sorting = -1;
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
  // The shape of a sort's keys there, and of the tags that follow them. Rows
  // are padded to a power of two.
  Shape SortedTexels() const {
    Shape texels = Texels();
    texels.back() =
        static_cast<int>(absl::bit_ceil(std::max<unsigned>(texels.back(), 2)));
    return texels;
  }
};

// Whether the step sorts. Its box then holds whole rows.
inline bool Sorts(const Graph& graph, const Step& step) {
  return step.stage >= 0 && graph[step.node].op == Op::kSort;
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
  int threads = 1;
  int shared_texels = 0;
};

}  // namespace glinfer

#endif  // GLINFER_COMMON_PLAN_H_
