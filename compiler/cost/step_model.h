// Counts what one step of a kernel does, for the cost model to weigh.

#ifndef GLINFER_COMPILER_COST_STEP_MODEL_H_
#define GLINFER_COMPILER_COST_STEP_MODEL_H_

#include <array>
#include <cstdint>
#include <vector>

#include "compiler/schedule/tiling.h"

namespace glinfer::compiler {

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
  // The same, but one chunk along the innermost axis if the step takes chunks.
  const Shape& reduced_at_once() const { return reduced_at_once_; }
  bool takes_chunks() const { return chunk_ > 0; }
  // Whether some load takes four terms of the sum at once along `axis`.
  bool LoadsAlong(int axis) const;

  LoopNest Nest(const Threading& threading) const {
    return segment_.Nest(index_, texels_, threading, chunk_);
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

  // The memory that the step touches, whatever its threading.
  struct Footprint {
    // What one box reads, in whole sectors and cache lines, and writes.
    double bytes = 0;
    double lines = 0;
    double stored_lines = 0;
    bool stores_scalars = false;
    // What all boxes together read and write, once each; of that the weights
    // that no cache holds; and the textures that are read and written.
    double tensor_bytes = 0;
    double cold_bytes = 0;
    std::array<double, 2> texture_bytes{};
  };

  // Along each of a stage's loops: the values that one thread unrolls, and
  // those that the threads of one warp take side by side.
  struct Spread {
    std::array<int, kMaxLoops> unrolled;
    std::array<double, kMaxLoops> side_by_side;
  };

  // What one thread does for its block's epilogue, or in one turn of its loops.
  struct Effort {
    double instructions = 0;
    double products = 0;
    double addressing = 0;
    double loads = 0;
    double lines = 0;
    double activation_lines = 0;  // Of those.
    double shared_loads = 0;
    double shared_lines = 0;
  };
  struct Efforts {
    Effort epilogue;
    Effort turn;
  };
  struct Occupancy;

  // In step_model.cc.
  void AddRead(const Read& read);
  void AddWrite();
  Spread SpreadOf(const LoopNest& nest) const;
  Efforts EffortsOf(const LoopNest& nest) const;
  void AddLoad(const Load& load, const Spread& spread, bool in_half,
               Effort& effort) const;
  double Repeats(const Read& read, const Spread& spread) const;
  double Lines(const Load& load, const Spread& spread) const;

  // In counts.cc.
  Occupancy Occupy(const LoopNest& nest, const Effort& turn, int threads,
                   int shared_texels) const;
  void CountWaits(const LoopNest& nest, const Efforts& efforts,
                  const Occupancy& o, Counts& counts) const;
  void CountWork(const LoopNest& nest, const Efforts& efforts,
                 const Occupancy& o, Counts& counts) const;
  void CountTraffic(const LoopNest& nest, const Occupancy& o,
                    Counts& counts) const;
  void CountSort(const Occupancy& o, Counts& counts) const;

  const Segment& segment_;
  const int index_;
  const StagedGraph& staged_;
  const Segment::Member& member_;
  const Step& step_;
  const Shape texels_;
  const int rank_;
  const int lanes_;
  const double groups_;
  const int chunk_;    // Of the step's own reduction, or 0.
  const int repeats_;  // How often one work group runs the step.
  Shape reduced_at_once_;
  bool is_softmax_ = false;
  std::vector<Load> loads_;
  Footprint footprint_;
  bool streams_ = false;  // Whether its tensors are too large for the caches.
};

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_COST_STEP_MODEL_H_
