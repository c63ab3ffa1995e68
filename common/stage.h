// Tensors and stages: what the compiler decides before any schedule. The tuner
// leaves them as they are, so it never packs weights again.

#ifndef GLINFER_COMMON_STAGE_H_
#define GLINFER_COMMON_STAGE_H_

#include <cstdint>
#include <vector>

#include "common/graph.h"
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
  // Of the ends of an update in place: the input whose memory they all use.
  int memory_of = -1;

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
  // A select of the epilogue that has the Reduce in only one of its branches,
  // so that the sum can be skipped: its condition, where each element of the
  // root takes that, and the value for which it picks the sum.
  NodeId mask = -1;
  Coords mask_at;
  bool mask_keeps = false;
  // Whether the Reduce is a softmax of scores that have such a mask.
  bool has_masked_scores = false;
  // Whether the value is the scores of the next stage's softmax, which are too
  // many to store.
  bool joins_next = false;
  // The axes of the root along which neighbours read overlapping windows.
  uint32_t sliding_axes = 0;
  bool half_products = false;
  // Whether the result is stored in halves that it may not fit.
  bool guards_result = false;

  int tensor = -1;
  Coords destination;          // Where in the tensor each element goes.
  std::vector<int> constants;  // Tensors that only this stage reads.
};

}  // namespace glinfer

#endif  // GLINFER_COMMON_STAGE_H_
