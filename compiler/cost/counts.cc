// The part of StepModel that turns one thread's effort into the cost model's
// counts, resource by resource. terms.inc says what each count is.

#include <algorithm>
#include <cmath>

#include "compiler/cost/step_model.h"

namespace glinfer::compiler {

// How the workers of a step fill the threads of a group, and the groups a core.
struct StepModel::Occupancy {
  double threads;
  double turns;  // Of one worker's loops.
  // Of the loops: how often a thread goes through them, and the warps that do.
  double passes;
  double warps;
  // The same for the epilogue, and the part of a block that it takes each time.
  double finish_passes;
  double finish_part;
  double finish_warps;  // Already scaled by that part.

  double spilled_registers;
  // How often a core runs the step: group by group, and in waves of as many
  // groups as it holds at once.
  double rounds;
  double waves;
};

StepModel::Occupancy StepModel::Occupy(const LoopNest& nest, const Effort& turn,
                                       int threads, int shared_texels) const {
  const DeviceInfo& device = staged_.device;
  const double warp = device.subgroup_size;
  const auto block = static_cast<double>(nest.block);
  const auto workers = static_cast<double>(nest.workers());
  Occupancy o{1.0 * threads};
  o.turns = nest.loops.empty() ? 0 : static_cast<double>(nest.turns);
  o.passes = std::ceil(workers / threads);
  o.warps = std::ceil(workers / warp);
  // A split step finishes one texel in each thread, and any other a block.
  o.finish_part = nest.shares > 1 ? 1 / block : 1;
  const double finishers = static_cast<double>(nest.items) / o.finish_part;
  o.finish_passes = std::ceil(finishers / threads);
  o.finish_warps = std::ceil(finishers / warp) * o.finish_part;

  // A core holds twice the threads of the largest work group, but no more
  // shared memory, and 64 registers for each thread of one.
  constexpr double kBaseRegisters = 24;
  constexpr double kMostLoadsInFlight = 16;
  constexpr double kMostRegisters = 255;
  const double registers =
      kBaseRegisters + (nest.in_half ? 6 : 4) * block +
      2 * std::min(turn.loads + turn.shared_loads, kMostLoadsInFlight);
  const double register_room = 64.0 * device.max_threads / threads;
  o.spilled_registers =
      std::max(0.0, registers - std::min(register_room, kMostRegisters));
  const double resident = std::floor(
      std::min({2.0 * device.max_threads / std::max(o.threads, 2 * warp),
                register_room / registers,
                device.max_shared_bytes / 16.0 / (shared_texels + 16)}));
  const double groups_of_core = std::ceil(groups_ / device.compute_units);
  o.rounds = groups_of_core * repeats_;
  o.waves = std::ceil(groups_of_core / std::max(resident, 1.0)) * repeats_;
  return o;
}

Counts StepModel::Count(const LoopNest& nest, int threads,
                        int shared_texels) const {
  const Efforts efforts = EffortsOf(nest);
  const auto& [epilogue, turn] = efforts;
  const Occupancy o = Occupy(nest, turn, threads, shared_texels);
  Counts counts{};
  // A last, short turn has code of its own.
  double copies_of_turn = 1;
  for (const LoopNest::Loop& loop : nest.loops)
    copies_of_turn *= 1 + static_cast<double>(loop.rest()) / loop.unroll;
  counts[kCodeSize] =
      (turn.products + turn.instructions + turn.addressing) * copies_of_turn +
      (epilogue.instructions + epilogue.addressing) * o.finish_part;
  counts[kSplitStep] = nest.shares > 1 ? o.waves : 0;
  counts[kColdPasses] = footprint_.cold_bytes > 0 ? 1 : 0;
  counts[kSpills] = o.spilled_registers * o.rounds * o.warps * (o.turns + 1);
  counts[kGroups] = step_.shared < 0 ? o.rounds : 0;
  CountWaits(nest, efforts, o, counts);
  CountWork(nest, efforts, o, counts);
  CountTraffic(nest, o, counts);
  if (step_.rows >= 0) CountSort(o, counts);
  return counts;
}

void StepModel::CountWaits(const LoopNest& nest, const Efforts& efforts,
                           const Occupancy& o, Counts& counts) const {
  const auto& [epilogue, turn] = efforts;
  const auto shares = static_cast<double>(nest.shares);
  double folds =
      shares > 1 ? std::min<double>(shares, kFoldRadix) * o.finish_passes : 0;
  for (double left = shares; left > kFoldRadix; left /= kFoldRadix)
    folds += 2 * kFoldRadix;
  if (is_softmax_ && shares > 1) folds += 2 * shares;
  counts[kFoldDepth] = o.waves * folds;
  const int chunks = nest.loops.empty() ? 1 : nest.loops.back().chunks();
  counts[kChunkBarriers] = chunks > 1 ? o.waves * chunks : 0;

  const double turns = o.waves * o.passes * o.turns;
  const double load_turns = turn.loads > 0 ? turns : 0;
  const double epilogues = o.waves * o.finish_passes;
  counts[kTurns] = turns;
  counts[kLoadTurns] = load_turns;
  counts[kFirstLoadTurns] = load_turns / o.passes;
  // Only the first few groups that read a weight find it cold.
  constexpr double kColdReaders = 8;
  if (footprint_.cold_bytes > 0) {
    counts[kColdTurns] =
        load_turns * std::min(1.0, kColdReaders * footprint_.cold_bytes /
                                       (footprint_.bytes * groups_ * repeats_));
  }
  counts[kLoadEpilogues] = epilogue.loads > 0 ? epilogues : 0;
  counts[kStreamWaits] = streams_ ? counts[kLoadEpilogues] + load_turns : 0;
  counts[kEpilogueLoads] = epilogues * o.finish_part * epilogue.loads;
  counts[kOwnInstructions] =
      turns * (turn.products * (nest.in_half ? 0.5 : 1) + turn.instructions) +
      epilogues * o.finish_part * epilogue.instructions;
  counts[kOwnLoads] = turns * turn.loads;
  counts[kOwnLines] = turns * turn.lines;
  counts[kOwnSharedLoads] = turns * turn.shared_loads;
}

void StepModel::CountWork(const LoopNest& nest, const Efforts& efforts,
                          const Occupancy& o, Counts& counts) const {
  constexpr double kInstructionsOfAPartial = 6;
  const auto block = static_cast<double>(nest.block);
  const double turns = o.rounds * o.warps * o.turns;
  const double epilogues = o.rounds * o.finish_warps;
  const double partials = nest.shares > 1 ? o.rounds * o.warps * block : 0;
  const auto of_both = [&](double Effort::*field) {
    return turns * efforts.turn.*field + epilogues * efforts.epilogue.*field;
  };
  counts[nest.in_half ? kHalfProducts : kProducts] =
      turns * efforts.turn.products;
  counts[kLoopInstructions] = turns * efforts.turn.instructions;
  counts[kEpilogueInstructions] = epilogues * efforts.epilogue.instructions +
                                  partials * kInstructionsOfAPartial;
  counts[kAddressing] = of_both(&Effort::addressing);
  counts[kWarps] =
      o.rounds * std::ceil(o.threads / staged_.device.subgroup_size);
  counts[kLoads] = of_both(&Effort::loads);
  counts[kLoadLines] = of_both(&Effort::lines);
  counts[kSharedLoads] = of_both(&Effort::shared_loads);
  counts[kSharedLoadLines] = of_both(&Effort::shared_lines);
  counts[kSharedStores] =
      2 * partials + (step_.shared >= 0 ? epilogues * block : 0);
  counts[kScalarStores] =
      footprint_.stores_scalars ? epilogues * block * lanes_ * lanes_ : 0;
  counts[kLoopLines] = turns * efforts.turn.activation_lines;
}

void StepModel::CountTraffic(const LoopNest& nest, const Occupancy& o,
                             Counts& counts) const {
  const double cores = staged_.device.compute_units;
  const double boxes = groups_ * repeats_ / cores;
  counts[kGroupLines] = o.rounds * footprint_.lines;
  counts[kGroupBytes] = boxes * footprint_.bytes;
  counts[kTensorBytes] = footprint_.tensor_bytes / cores;
  counts[kColdBytes] = footprint_.cold_bytes / cores;
  counts[kStoredLines] = boxes * footprint_.stored_lines;
  counts[kStreamLines] =
      streams_ ? boxes * (footprint_.lines + footprint_.stored_lines) : 0;

  // Textures lie in small squares, of which a warp along one row takes only a
  // part.
  const auto [read, written] = footprint_.texture_bytes;
  if (read == 0 && written == 0) return;
  const Spread spread = SpreadOf(nest);
  double rows = 1;
  for (int i = 0; i + 2 < rank_; ++i) rows *= spread.side_by_side[i];
  const double stripes = std::max(0.0, 1.25 / rows - 0.25) / cores;
  counts[kTextureReadStripes] = stripes * read;
  counts[kTextureWriteStripes] = stripes * written;
  counts[kTextureWritePasses] = std::min(o.passes - 1, 4.0) * written / cores;
}

// Each pass of the network takes every pair of texels through registers.
void StepModel::CountSort(const Occupancy& o, Counts& counts) const {
  const Shape texels = step_.RowTexels();
  const double depth = std::log2(texels.back());
  const Node& node = staged_.graph[step_.node];
  // A transform costs about as much as one merge.
  const bool merges_once = node.is_bitonic || node.op == Op::kFourier;
  const double passes = merges_once ? depth : depth * (depth + 1) / 2;
  const double pairs = static_cast<double>(Elements(texels)) / 2;
  counts[kSortPasses] = o.waves * passes * std::ceil(pairs / o.threads);
  counts[kSortPairs] = o.rounds * passes * pairs;
}

}  // namespace glinfer::compiler
