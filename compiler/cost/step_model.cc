#include "compiler/cost/step_model.h"

#include <algorithm>
#include <cmath>

namespace glinfer::compiler {
namespace {

// Weights that outgrow the shared cache come from memory in every run.
constexpr int64_t kCacheBytesOfACore = 256 << 10;
constexpr double kSectorBytes = 32;
constexpr double kLineBytes = 128;

}  // namespace

// Along each of a stage's loops: the values that one thread unrolls, and those
// that the threads of one warp take side by side.
struct StepModel::Loops {
  std::array<int, kMaxLoops> unrolled;
  std::array<double, kMaxLoops> side_by_side;

  double items = 1;
  double block = 1;
  double shares = 1;
  double turns = 0;           // Of one thread's loops,
  double terms = 0;           // and the texels that it adds in each.
  double copies_of_turn = 1;  // A last, short turn has code of its own.
  bool in_half = false;
};

// What one thread does for its block's epilogue, or in one turn of its loop.
struct StepModel::Effort {
  double instructions = 0;
  double addressing = 0;
  double far_loads = 0;
  double far_lines = 0;
  double activation_lines = 0;  // Of those.
  double shared_loads = 0;
  double shared_lines = 0;
};

StepModel::StepModel(const Segment& segment, const Kernel& kernel, int step)
    : segment_(segment),
      index_(step),
      staged_(*segment.staged),
      member_(segment.members[step]),
      step_(kernel.steps[step]),
      texels_(step_.Texels()),
      rank_(static_cast<int>(texels_.size())),
      lanes_(std::min(4, Channels(staged_.graph[step_.node].shape))),
      groups_(static_cast<double>(Elements(kernel.tiles))) {
  for (size_t i = 0; i < member_.sources.size(); ++i) {
    const Read& read = member_.reads->reads[i];
    const Tensor& tensor = staged_.tensors[read.tensor];
    const bool is_shared = member_.sources[i] >= 0;
    bool is_masked = read.fill.has_value();
    if (is_shared && is_masked) {
      const std::vector<Interval>& box = kernel.steps[member_.sources[i]].box;
      is_masked = std::any_of(
          read.windows.begin(), read.windows.end(), [&](const auto& window) {
            return window.axis < static_cast<int>(box.size()) &&
                   box[window.axis].clipped;
          });
    }
    loads_.push_back({&read, is_shared, is_masked,
                      tensor.role == Tensor::kConstant,
                      !is_shared && tensor.is_scalar,
                      is_shared ? 16 : DeviceBits(tensor.element) / 2,
                      CeilDiv(Channels(staged_.graph[read.node].shape), 4)});
    const auto& all = member_.reads->reads;
    const bool is_first = std::none_of(
        all.begin(), all.begin() + static_cast<int>(i),
        [&](const Read& other) { return other.tensor == read.tensor; });
    if (!is_shared && is_first) AddFootprint(read);
  }
  if (step_.writes_tensor) {
    const Tensor& tensor = staged_.tensors[staged_.stages[step_.stage].tensor];
    stores_scalars_ = tensor.is_scalar;
    if (tensor.storage.memory != Memory::kBuffer)
      texture_bytes_[1] = static_cast<double>(tensor.bytes());
    const Shape& shape = staged_.graph[step_.node].shape;
    double run =
        DeviceBits(tensor.element) / 8.0;  // Of bytes that are neighbours.
    int axis = rank_;
    while (axis > 0 && (axis == rank_ || step_.box[axis].extent >= shape[axis]))
      run *= step_.box[--axis].extent;
    stored_lines_ = std::ceil(run / kLineBytes);
    while (axis > 0) stored_lines_ *= step_.box[--axis].extent;
    memory_bytes_ +=
        static_cast<double>(Elements(staged_.graph[step_.node].shape)) *
        DeviceBits(tensor.element) / 8;
  }
}

void StepModel::AddFootprint(const Read& read) {
  const Tensor& tensor = staged_.tensors[read.tensor];
  const Shape& shape = staged_.graph[read.node].shape;
  const double element_bytes = DeviceBits(tensor.element) / 8.0;
  double elements = 1;
  double run = 1;  // Of elements that are neighbours in memory.
  bool is_unbroken = true;
  for (int axis = static_cast<int>(shape.size()); axis-- > 0;) {
    const int extent =
        std::min(ReadInterval(read.reach[axis], step_.box).extent, shape[axis]);
    elements *= extent;
    if (tensor.role == Tensor::kConstant ? axis == read.contiguous_axis
                                         : is_unbroken)
      run *= extent;
    is_unbroken &= extent == shape[axis];
  }
  double touched = read.repeats;
  ForEachLoop(read.loops, [&](int loop) {
    touched *= loop < rank_ ? step_.box[loop].extent : reduced()[loop - rank_];
  });
  const double bytes = std::min(elements, touched) * element_bytes;
  const double run_bytes =
      run * (tensor.role == Tensor::kConstant ? 4 : element_bytes);
  const double runs = is_unbroken ? 1 : std::max(1.0, bytes / run_bytes);
  far_bytes_ += runs * std::ceil(bytes / runs / kSectorBytes) * kSectorBytes;
  const bool is_cold = tensor.role == Tensor::kConstant &&
                       staged_.constant_bytes >
                           kCacheBytesOfACore * staged_.device.compute_units;
  if (is_cold) cold_bytes_ += static_cast<double>(tensor.bytes());
  if (tensor.storage.memory != Memory::kBuffer)
    texture_bytes_[0] += static_cast<double>(tensor.bytes());
  far_lines_ += runs * std::ceil(bytes / runs / kLineBytes);
  memory_bytes_ +=
      std::min(static_cast<double>(tensor.bytes()), bytes * groups_);
}

bool StepModel::LoadsAlong(int axis) const {
  return std::any_of(loads_.begin(), loads_.end(), [&](const Load& load) {
    return load.read->contiguous_loop == rank_ + axis;
  });
}

// The distinct places that `read` takes in one thread's unrolled code.
double StepModel::Repeats(const Read& read, const Loops& loops) const {
  double count = read.repeats;
  ForEachLoop(read.loops, [&](int loop) { count *= loops.unrolled[loop]; });
  for (const auto& [axis, period] : read.phases) {
    const int block = loops.unrolled[axis];
    const bool is_constant =
        staged_.tensors[read.tensor].role == Tensor::kConstant;
    if (is_constant && CeilDiv(texels_[axis], block) % period == 0)
      count /= block;
  }
  for (const Read::Window& window : read.windows) {
    const int block = loops.unrolled[window.axis];
    const int taps = window.loop < 0 ? 1 : loops.unrolled[window.loop];
    const int divisor = window.divisor;
    if (block % divisor != 0 || step_.box[window.axis].step % divisor != 0)
      continue;
    const int span = (block - 1) * window.stride / divisor +
                     (taps - 1) * window.dilation + 1;
    count *= std::min(1.0, static_cast<double>(span) / (block * taps));
  }
  return count;
}

// The cache lines, or rows of banks, that one load of one warp touches.
double StepModel::Lines(const Load& load, const Loops& loops) const {
  const Read& read = *load.read;
  double distinct = 1;
  ForEachLoop(read.loops,
              [&](int loop) { distinct *= loops.side_by_side[loop]; });
  if (load.is_shared) return std::ceil(distinct * 16 / kLineBytes);
  const int loop = read.contiguous_loop;
  if (loop < 0) return distinct;
  double run = loops.side_by_side[loop];
  double stride = load.is_constant && read.in_reduce ? 16 : load.texel_bytes;
  if (loop != rank_ - 1)
    stride *= (loop < rank_ ? 1 : loops.unrolled[loop]) / 4.0;
  if (!load.is_constant && run >= load.row_texels && read.windows.empty())
    run = distinct;
  return std::min(distinct,
                  distinct / run * std::ceil(run * stride / kLineBytes));
}

StepModel::Loops StepModel::Spread(const LoopNest& nest) const {
  Loops loops;
  double left = staged_.device.subgroup_size;
  const auto take = [&](int loop, int unrolled, int across) {
    loops.unrolled[loop] = unrolled;
    left /= loops.side_by_side[loop] = std::min<double>(left, across);
  };
  for (int i = rank_; i-- > 0;) take(i, nest.axes[i].block, nest.axes[i].items);
  for (int i = static_cast<int>(nest.loops.size()); i-- > 0;) {
    const LoopNest::Loop& loop = nest.loops[i];
    take(rank_ + i, loop.unroll, loop.split);
    loops.copies_of_turn *= 1 + static_cast<double>(loop.rest()) / loop.unroll;
  }
  loops.items = static_cast<double>(nest.items);
  loops.block = static_cast<double>(nest.block);
  loops.shares = static_cast<double>(nest.shares);
  loops.turns = nest.loops.empty() ? 0 : static_cast<double>(nest.turns);
  loops.terms = nest.loops.empty() ? 0 : loops.block * nest.unrolled;
  loops.in_half = nest.in_half;
  return loops;
}

// [0] for the epilogue, and [1] for a turn.
std::array<StepModel::Effort, 2> StepModel::Efforts(const Loops& loops) const {
  std::array<Effort, 2> effort = {
      Effort{12 + 6 * loops.block},
      Effort{4 + (loops.in_half ? 8 * loops.block : 0)}};
  const uint32_t lane_loop = rank_ > 0 && lanes_ > 1 ? 1U << (rank_ - 1) : 0;
  for (const Work& work : member_.reads->work) {
    double count = (work.loops & lane_loop) != 0 ? lanes_ : 1;
    ForEachLoop(work.loops, [&](int loop) { count *= loops.unrolled[loop]; });
    effort[work.in_reduce ? 1 : 0].instructions += count * work.cost;
  }
  for (const Load& load : loads_) {
    const Read& read = *load.read;
    const int along = read.contiguous_loop;
    double count = Repeats(read, loops);
    if ((read.loops & lane_loop) != 0 && (along != rank_ - 1 || load.is_scalar))
      count *= lanes_;
    const bool slides = step_.stage >= 0 && !read.in_reduce &&
                        MaySlide(staged_.graph[step_.node].shape, along) &&
                        step_.box[along].step % 4 == 0;
    if ((along >= rank_ || slides) && !load.is_scalar) {
      const int unrolled = loops.unrolled[along];
      if (unrolled % 4 == 0 ||
          unrolled == (slides ? texels_[along] : reduced()[along - rank_])) {
        count *= CeilDiv(unrolled, 4) / static_cast<double>(unrolled);
      }
    }
    Effort& own = effort[read.in_reduce ? 1 : 0];
    own.addressing += count * read.cost;
    const bool converts =
        (load.texel_bytes == 8) != (loops.in_half && read.in_reduce);
    own.instructions +=
        count * (2 + (load.is_masked ? 5 : 0) + (converts ? 4 : 0) +
                 (load.texel_bytes < 8 ? 16 : 0));
    // Narrow weights for consecutive terms share a fetch.
    const int last = static_cast<int>(reduced().size()) - 1;
    if (load.is_constant && read.in_reduce && read.windows.empty() &&
        last >= 0 && LoadsAlong(last)) {
      count *=
          std::max(load.texel_bytes / 16.0, 1.0 / loops.unrolled[rank_ + last]);
    }
    (load.is_shared ? own.shared_loads : own.far_loads) += count;
    const double lines = count * Lines(load, loops);
    (load.is_shared ? own.shared_lines : own.far_lines) += lines;
    if (!load.is_shared && !load.is_constant) own.activation_lines += lines;
  }
  return effort;
}

Counts StepModel::Count(const LoopNest& nest, int threads,
                        int shared_texels) const {
  const DeviceInfo& device = staged_.device;
  const int warp = device.subgroup_size;
  const Loops loops = Spread(nest);
  const std::array<Effort, 2> effort = Efforts(loops);
  const auto& [epilogue, turn] = effort;
  const double items = loops.items;
  const double block = loops.block;
  const double shares = loops.shares;
  const double turns = loops.turns;
  const double products = loops.terms * lanes_ * (loops.in_half ? 0.75 : 1);

  // A split step finishes one texel in each thread, and any other a block.
  const bool is_split = shares > 1;
  const double workers = items * shares;
  const double passes = std::ceil(workers / threads);
  const double warps = std::ceil(workers / warp);
  const double finishers = is_split ? items * block : items;
  const double part = is_split ? 1 / block : 1;
  const double finish_passes = std::ceil(finishers / threads);
  const double finish_warps = std::ceil(finishers / warp) * part;
  double fold_depth =
      is_split ? std::min<double>(shares, kFoldRadix) * finish_passes : 0;
  for (double s = shares; s > kFoldRadix; s /= kFoldRadix)
    fold_depth += 2 * kFoldRadix;
  const double partials = is_split ? warps * block : 0;

  // A core holds twice the threads of the largest work group, but no more
  // shared memory, and 64 registers for each thread of one.
  const double registers =
      24 + 4 * block + 2 * std::min(turn.far_loads + turn.shared_loads, 16.0);
  const double register_room = 64.0 * device.max_threads / threads;
  const double resident = std::max(
      1.0, std::floor(std::min(
               {2.0 * device.max_threads / std::max(threads, 2 * warp),
                register_room / registers,
                device.max_shared_bytes / 16.0 / (shared_texels + 16)})));
  const double rounds = std::ceil(groups_ / device.compute_units);
  const double waves = std::ceil(rounds / resident);
  const double share_of_all = groups_ / device.compute_units;
  const double far_turns = turn.far_loads > 0 ? waves * passes * turns : 0;

  Counts counts{};
  counts[kSplitStep] = is_split ? waves : 0;
  counts[kCodeSize] =
      (products + turn.instructions + turn.addressing) * loops.copies_of_turn +
      (epilogue.instructions + epilogue.addressing) * part;
  counts[kSpills] =
      std::max(0.0, registers - register_room) * rounds * warps * (turns + 1);
  counts[kFoldDepth] = waves * fold_depth;
  counts[kFarTurns] = far_turns;
  // Later passes find the weights in the core's own cache.
  counts[kFirstFarTurns] = far_turns / passes;
  counts[kOwnFarLines] = far_turns * turn.far_lines;
  counts[kNearTurns] = waves * passes * turns;
  counts[kFarPasses] = epilogue.far_loads > 0 ? waves * finish_passes : 0;
  counts[kOwnInstructions] =
      waves * (passes * turns * (products + turn.instructions) +
               finish_passes * part * epilogue.instructions);
  counts[kOwnFarLoads] = waves * passes * turns * turn.far_loads;
  counts[kOwnSharedLoads] = waves * passes * turns * turn.shared_loads;
  counts[kEpilogueFarLoads] = waves * finish_passes * part * epilogue.far_loads;
  counts[kWaves] = waves;
  counts[kProducts] = rounds * warps * turns * products;
  counts[kLoopInstructions] = rounds * warps * turns * turn.instructions;
  counts[kEpilogueInstructions] =
      rounds * (finish_warps * epilogue.instructions + partials * 6);
  counts[kWarps] = rounds * CeilDiv(threads, warp);
  const auto of_both = [&](double Effort::*field) {
    return rounds *
           (warps * turns * effort[1].*field + finish_warps * effort[0].*field);
  };
  counts[kAddressing] = of_both(&Effort::addressing);
  counts[kFarLoads] = of_both(&Effort::far_loads);
  counts[kFarLoadLines] = of_both(&Effort::far_lines);
  counts[kSharedLoads] = of_both(&Effort::shared_loads);
  counts[kSharedLoadLines] = of_both(&Effort::shared_lines);
  counts[kSharedStores] =
      rounds * (2 * partials + (step_.shared >= 0 ? finish_warps * block : 0));
  counts[kFarLines] = rounds * far_lines_;
  // A warp takes a little of each line of activations in a turn, and the core's
  // cache often loses the rest before the next.
  counts[kLoopLines] = rounds * warps * turns * turn.activation_lines;
  counts[kAllFarBytes] = share_of_all * far_bytes_;
  const double stored_lines = share_of_all * stored_lines_;
  counts[kStoredLines] = stored_lines;
  counts[kScalarStores] =
      stores_scalars_ ? rounds * finish_warps * block * lanes_ * lanes_ : 0;
  // A tensor that no cache holds makes each wave wait for memory.
  const bool streams =
      2 * memory_bytes_ >
      static_cast<double>(kCacheBytesOfACore * device.compute_units);
  counts[kStreamWaits] = streams ? counts[kFarPasses] + far_turns : 0;
  counts[kStreamLines] = streams ? share_of_all * far_lines_ + stored_lines : 0;
  counts[kGroups] = step_.shared < 0 ? rounds : 0;
  // Textures lie in small squares, of which a warp along one row takes only a
  // part.
  double rows = 1;
  for (int i = 0; i + 2 < rank_; ++i) rows *= loops.side_by_side[i];
  const double stripes =
      std::max(0.0, 1.25 / rows - 0.25) / device.compute_units;
  counts[kTextureReadStripes] = stripes * texture_bytes_[0];
  counts[kTextureWriteStripes] = stripes * texture_bytes_[1];
  counts[kTextureWritePasses] =
      std::min(passes - 1, 4.0) * texture_bytes_[1] / device.compute_units;
  counts[kColdBytes] = cold_bytes_ / device.compute_units;
  counts[kColdTurns] =
      cold_bytes_ > 0
          ? far_turns * std::min(1.0, 8 * cold_bytes_ / (far_bytes_ * groups_))
          : 0;
  counts[kColdPasses] = cold_bytes_ > 0 ? 1 : 0;
  counts[kMemoryBytes] = memory_bytes_ / device.compute_units;
  if (step_.rows >= 0) CountSort(threads, rounds, waves, counts);
  return counts;
}

// Each pass of the network takes every pair of texels through registers.
void StepModel::CountSort(int threads, double rounds, double waves,
                          Counts& counts) const {
  const Shape texels = step_.RowTexels();
  const double depth = std::log2(texels.back());
  const Node& node = staged_.graph[step_.node];
  // A transform costs about as much as one merge.
  const bool merges_once = node.is_bitonic || node.op == Op::kFourier;
  const double passes = merges_once ? depth : depth * (depth + 1) / 2;
  const double pairs = static_cast<double>(Elements(texels)) / 2;
  counts[kSortPasses] = waves * passes * std::ceil(pairs / threads);
  counts[kSortPairs] = rounds * passes * pairs;
}

}  // namespace glinfer::compiler
