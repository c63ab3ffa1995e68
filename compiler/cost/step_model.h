// Counts what one step of a kernel does, for the cost model to weigh.

#ifndef GLINFER_COMPILER_COST_STEP_MODEL_H_
#define GLINFER_COMPILER_COST_STEP_MODEL_H_

#include <array>
#include <cstdint>
#include <vector>

#include "compiler/schedule/tiling.h"

namespace glinfer::compiler {

// "Far" is GPU memory, through its caches. "Own" is one thread's share, which
// sets the latency. Most other counts are for all the work of one core.
enum Term : uint8_t {
#define TERM(name, resource, weight) k##name,
#include "compiler/cost/terms.inc"
#undef TERM
  kTermCount
};
using Counts = std::array<double, kTermCount>;

// A step of a tiled kernel, under any threading.
class StepModel {
 public:
  StepModel(const Segment& segment, const Kernel& kernel, int step);

  const Shape& texels() const { return texels_; }
  const Shape& reduced() const { return member_.reads->reduced; }
  // Whether some load takes four terms of the sum at once along `axis`.
  bool LoadsAlong(int axis) const;

  LoopNest Nest(const Threading& threading) const {
    return segment_.Nest(index_, texels_, threading);
  }

  // For work groups of `threads` that hold `shared_texels`.
  Counts Count(const LoopNest& nest, int threads, int shared_texels) const;

 private:
  struct Load {
    const Read* read;
    bool is_shared;
    bool is_masked;
    bool is_constant;
    bool is_scalar;
    int texel_bytes;
    int row_texels;
  };
  struct Loops;
  struct Effort;

  Loops Spread(const LoopNest& nest) const;
  std::array<Effort, 2> Efforts(const Loops& loops) const;
  double Repeats(const Read& read, const Loops& loops) const;
  double Lines(const Load& load, const Loops& loops) const;
  void AddFootprint(const Read& read);
  void CountSort(int threads, double rounds, double waves,
                 Counts& counts) const;

  const Segment& segment_;
  const int index_;
  const StagedGraph& staged_;
  const Segment::Member& member_;
  const Step& step_;
  const Shape texels_;
  const int rank_;
  const int lanes_;
  const double groups_;
  std::vector<Load> loads_;
  double far_bytes_ = 0;  // That one work group reads, in whole sectors.
  double far_lines_ = 0;
  double stored_lines_ = 0;
  std::array<double, 2> texture_bytes_{};  // Read and written.
  bool stores_scalars_ = false;
  double cold_bytes_ = 0;    // Of weights that no cache holds.
  double memory_bytes_ = 0;  // That all of them read and write, once each.
};

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_COST_STEP_MODEL_H_
