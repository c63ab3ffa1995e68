// Predicts a kernel's time from what its steps do and the device's size.
//
// A step starts work groups, waits on latency, issues instructions, and moves
// data through the core's own cache, the shared cache and memory. These overlap
// in part, so its time is the root of the sum of their squares. Each is linear
// in a few counts, whose weights are fitted to timed kernels by
// tools/fit_cost_model.py.

#ifndef GLINFER_COMPILER_COST_H_
#define GLINFER_COMPILER_COST_H_

#include <array>
#include <cstdint>
#include <vector>

#include "compiler/tiling.h"

namespace glinfer::compiler {

// One for each row of cost_terms.inc.
using Counts = std::array<double, 39>;

// Seconds that a dispatch costs however little it does.
double DispatchCost();
double StepCost(const Counts& counts);
// In instructions, roughly.
double CodeSize(const Counts& counts);

// Counts what one step of a tiled kernel does under any threading.
class StepModel {
 public:
  StepModel(const Segment& segment, const Kernel& kernel, int step);

  const Shape& texels() const { return texels_; }
  const Shape& reduced() const { return member_.reads->reduced; }
  // Whether some load takes four terms of the sum at once along `axis`.
  bool LoadsAlong(int axis) const;

  // For work groups of `threads` that hold `shared_texels`.
  Counts Count(const Threading& threading, int threads,
               int shared_texels) const;

 private:
  struct Load {
    const Read* read;
    bool is_shared;
    bool is_masked;
    int texel_bytes;
    bool is_scalar;
    int row_texels;
  };
  struct Loops;

  double Repeats(const Read& read, const Loops& loops) const;
  double Lines(const Load& load, const Loops& loops) const;
  void AddFootprint(const Read& read);

  const Staged& program_;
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

// A figure that ranks the tiles of one segment from their boxes alone.
double RoughCost(const Segment& segment, const Kernel& kernel);

// The counts of each step of a finished kernel, and its time in seconds.
std::vector<Counts> CountKernel(const Segment& segment, const Kernel& kernel);
double KernelCost(const Segment& segment, const Kernel& kernel);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_COST_H_
