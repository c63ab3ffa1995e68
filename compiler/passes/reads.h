// What a stage reads and computes, summed up in numbers. Tiles are sized and
// costed from this alone, with no index algebra in the search.

#ifndef GLINFER_COMPILER_PASSES_READS_H_
#define GLINFER_COMPILER_PASSES_READS_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "common/kernel.h"

namespace glinfer::compiler {

// A stage's loops are numbered: the root's axes, then the reduced axes.
constexpr int kMaxLoops = 32;

template <typename Visit>
void ForEachLoop(uint32_t loops, const Visit& visit) {
  for (; loops != 0; loops &= loops - 1) visit(__builtin_ctz(loops));
}

// How far a read reaches along one axis of its source. The coordinate is
// (the sum of factor * root axis + [lo, hi]) / divisor + [after_lo, after_hi].
struct Reach {
  std::vector<std::pair<int, int64_t>> factors;
  int64_t lo = 0;
  int64_t hi = 0;
  // What the innermost reduced axis is multiplied by, within [lo, hi], or 0.
  int64_t term_factor = 0;
  int64_t divisor = 1;
  int64_t after_lo = 0;
  int64_t after_hi = 0;
  // A clamp can move the coordinate, so the above only tells the size.
  bool is_clamped = false;
};

// Something that is done once for each value of the loops that it uses.
struct Work {
  uint32_t loops = 0;
  bool in_reduce = false;
  float cost = 0;  // In operations on each lane.
};

// Its cost is that of its address.
struct Read : Work {
  // Neighbours along the root's `axis` share elements. With a reduced `loop`,
  // the coordinate is (stride * axis) / divisor + dilation * loop.
  struct Window {
    int axis;
    int loop;  // Or -1.
    int stride;
    int divisor;
    int dilation;
  };

  NodeId node = -1;
  int tensor = -1;
  Coords coords;  // Over the loops.
  std::vector<Reach> reach;
  std::vector<Window> windows;
  // Axes of the root along which the read repeats, each with its period.
  std::vector<std::pair<int, int>> phases;
  std::optional<double> fill;  // Of the view that pads the source, if one does.
  int repeats = 1;             // From short folds around the read.
  // The loop that steps through the source's memory, and the source's axis
  // along which it does; or -1.
  int contiguous_axis = -1;
  int contiguous_loop = -1;
};

struct StageReads {
  Shape reduced;
  std::vector<Read> reads;
  std::vector<Work> work;
  std::vector<int> labels;
  // Equal for stages that differ only in which tensors they use.
  uint64_t hash = 0;
};

// Whether one thread may take neighbours along an axis. Along the innermost one
// that has several texels, neighbouring threads must, or their stores scatter.
inline bool MaySlide(const Shape& shape, int axis) {
  return axis >= 0 &&
         axis < static_cast<int>(shape.size()) - (Channels(shape) > 4 ? 1 : 2);
}

// Walks from stage.root down to the nodes for which `is_stored` holds, and
// fills in the stage's `reduce`, `reduce_at`, `product`, mask and
// `sliding_axes`. The reads' `tensor` and contiguity are left to whoever lays
// the tensors out.
StageReads Analyze(const Graph& graph, const std::vector<bool>& is_stored,
                   const std::vector<std::vector<NodeId>>& users, Stage& stage);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_READS_H_
