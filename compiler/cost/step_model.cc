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

StepModel::StepModel(const Segment& segment, const Kernel& kernel, int step)
    : segment_(segment),
      index_(step),
      staged_(*segment.staged),
      member_(segment.members[step]),
      step_(kernel.steps[step]),
      texels_(step_.Texels()),
      rank_(static_cast<int>(texels_.size())),
      lanes_(std::min(4, Channels(staged_.graph[step_.node].shape))),
      groups_(static_cast<double>(Elements(kernel.tiles))),
      chunk_(&step_ == &kernel.steps.back() ? kernel.chunk : 0),
      repeats_(Passes(kernel, step_)),
      reduced_at_once_(reduced()) {
  if (chunk_ > 0) reduced_at_once_.back() = chunk_;
  if (step_.stage >= 0 && !reduced().empty()) {
    const Node& reduce = staged_.graph[staged_.stages[step_.stage].reduce];
    is_softmax_ = reduce.function == Function::kSoftmax;
  }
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
    if (!is_shared && is_first) AddRead(read);
  }
  if (step_.writes_tensor) AddWrite();
  streams_ =
      2 * footprint_.tensor_bytes >
      static_cast<double>(kCacheBytesOfACore * staged_.device.compute_units);
}

void StepModel::AddWrite() {
  const Tensor& tensor = staged_.tensors[staged_.stages[step_.stage].tensor];
  footprint_.stores_scalars = tensor.is_scalar;
  if (tensor.storage.memory != Memory::kBuffer)
    footprint_.texture_bytes[1] = static_cast<double>(tensor.bytes());
  const Shape& shape = staged_.graph[step_.node].shape;
  double run =
      DeviceBits(tensor.element) / 8.0;  // Of bytes that are neighbours.
  int axis = rank_;
  while (axis > 0 && (axis == rank_ || step_.box[axis].extent >= shape[axis]))
    run *= step_.box[--axis].extent;
  footprint_.stored_lines = std::ceil(run / kLineBytes);
  while (axis > 0) footprint_.stored_lines *= step_.box[--axis].extent;
  footprint_.tensor_bytes +=
      static_cast<double>(Elements(staged_.graph[step_.node].shape)) *
      DeviceBits(tensor.element) / 8;
}

void StepModel::AddRead(const Read& read) {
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
  footprint_.bytes +=
      runs * std::ceil(bytes / runs / kSectorBytes) * kSectorBytes;
  const bool is_cold = tensor.role == Tensor::kConstant &&
                       staged_.constant_bytes >
                           kCacheBytesOfACore * staged_.device.compute_units;
  if (is_cold) footprint_.cold_bytes += static_cast<double>(tensor.bytes());
  if (tensor.storage.memory != Memory::kBuffer)
    footprint_.texture_bytes[0] += static_cast<double>(tensor.bytes());
  footprint_.lines += runs * std::ceil(bytes / runs / kLineBytes);
  footprint_.tensor_bytes +=
      std::min(static_cast<double>(tensor.bytes()), bytes * groups_ * repeats_);
}

bool StepModel::LoadsAlong(int axis) const {
  return std::any_of(loads_.begin(), loads_.end(), [&](const Load& load) {
    return load.read->contiguous_loop == rank_ + axis;
  });
}

// The distinct places that `read` takes in one thread's unrolled code.
double StepModel::Repeats(const Read& read, const Spread& spread) const {
  double count = read.repeats;
  ForEachLoop(read.loops, [&](int loop) { count *= spread.unrolled[loop]; });
  for (const auto& [axis, period] : read.phases) {
    const int block = spread.unrolled[axis];
    const bool is_constant =
        staged_.tensors[read.tensor].role == Tensor::kConstant;
    if (is_constant && CeilDiv(texels_[axis], block) % period == 0)
      count /= block;
  }
  for (const Read::Window& window : read.windows) {
    const int block = spread.unrolled[window.axis];
    const int taps = window.loop < 0 ? 1 : spread.unrolled[window.loop];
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
double StepModel::Lines(const Load& load, const Spread& spread) const {
  const Read& read = *load.read;
  double distinct = 1;
  ForEachLoop(read.loops,
              [&](int loop) { distinct *= spread.side_by_side[loop]; });
  if (load.is_shared) return std::ceil(distinct * 16 / kLineBytes);
  const int loop = read.contiguous_loop;
  if (loop < 0) return distinct;
  double run = spread.side_by_side[loop];
  double stride = load.is_constant && read.in_reduce ? 16 : load.texel_bytes;
  if (loop != rank_ - 1)
    stride *= (loop < rank_ ? 1 : spread.unrolled[loop]) / 4.0;
  if (!load.is_constant && run >= load.row_texels && read.windows.empty())
    run = distinct;
  return std::min(distinct,
                  distinct / run * std::ceil(run * stride / kLineBytes));
}

StepModel::Spread StepModel::SpreadOf(const LoopNest& nest) const {
  Spread spread;
  double left = staged_.device.subgroup_size;
  const auto take = [&](int loop, int unrolled, int across) {
    spread.unrolled[loop] = unrolled;
    left /= spread.side_by_side[loop] = std::min<double>(left, across);
  };
  for (int i = rank_; i-- > 0;) take(i, nest.axes[i].block, nest.axes[i].items);
  for (int i = static_cast<int>(nest.loops.size()); i-- > 0;)
    take(rank_ + i, nest.loops[i].unroll, nest.loops[i].split);
  return spread;
}

StepModel::Efforts StepModel::EffortsOf(const LoopNest& nest) const {
  // In instructions: to find a block's place and store each of its texels; to
  // go round a loop; and to widen one texel of halves and add it to its sum.
  constexpr double kItem = 12;
  constexpr double kStore = 6;
  constexpr double kTurn = 4;
  constexpr double kWidening = 8;
  const auto block = static_cast<double>(nest.block);
  Efforts efforts = {{kItem + kStore * block}, {kTurn}};
  if (!nest.loops.empty())
    efforts.turn.products = block * static_cast<double>(nest.unrolled) * lanes_;
  if (nest.in_half)
    efforts.turn.instructions += kWidening * block / nest.turns_in_half;
  if (is_softmax_) efforts.turn.instructions += block * lanes_;

  const Spread spread = SpreadOf(nest);
  for (const Work& work : member_.reads->work) {
    const bool by_lane = rank_ > 0 && (work.loops >> (rank_ - 1) & 1) != 0;
    double count = by_lane ? lanes_ : 1;
    ForEachLoop(work.loops, [&](int loop) { count *= spread.unrolled[loop]; });
    (work.in_reduce ? efforts.turn : efforts.epilogue).instructions +=
        count * work.cost;
  }
  for (const Load& load : loads_) {
    const bool in_reduce = load.read->in_reduce;
    AddLoad(load, spread, in_reduce && nest.in_half,
            in_reduce ? efforts.turn : efforts.epilogue);
  }
  return efforts;
}

void StepModel::AddLoad(const Load& load, const Spread& spread, bool in_half,
                        Effort& effort) const {
  // In instructions: the load itself, its bounds test, a change between halves
  // and floats, and the unpacking of narrow integers.
  constexpr double kLoad = 2;
  constexpr double kMask = 5;
  constexpr double kConversion = 4;
  constexpr double kUnpacking = 16;
  const Read& read = *load.read;
  const int along = read.contiguous_loop;
  double count = Repeats(read, spread);
  const bool by_lane = rank_ > 0 && (read.loops >> (rank_ - 1) & 1) != 0;
  if (by_lane && (along != rank_ - 1 || load.is_scalar)) count *= lanes_;

  // Four neighbours along the contiguous loop share a fetch.
  const bool slides = step_.stage >= 0 && !read.in_reduce &&
                      MaySlide(staged_.graph[step_.node].shape, along) &&
                      step_.box[along].step % 4 == 0;
  if ((along >= rank_ || slides) && !load.is_scalar) {
    const int unrolled = spread.unrolled[along];
    const int whole = slides ? texels_[along] : reduced()[along - rank_];
    if (unrolled % 4 == 0 || unrolled == whole)
      count *= CeilDiv(unrolled, 4) / static_cast<double>(unrolled);
  }
  const bool converts = (load.texel_bytes == 8) != in_half;
  effort.addressing += count * read.cost;
  effort.instructions += count * (kLoad + (load.is_masked ? kMask : 0) +
                                  (converts ? kConversion : 0) +
                                  (load.texel_bytes < 8 ? kUnpacking : 0));

  // So do narrow weights for consecutive terms.
  const int last = static_cast<int>(reduced().size()) - 1;
  if (load.is_constant && read.in_reduce && read.windows.empty() && last >= 0 &&
      LoadsAlong(last)) {
    count *=
        std::max(load.texel_bytes / 16.0, 1.0 / spread.unrolled[rank_ + last]);
  }
  const double lines = count * Lines(load, spread);
  (load.is_shared ? effort.shared_loads : effort.loads) += count;
  (load.is_shared ? effort.shared_lines : effort.lines) += lines;
  if (!load.is_shared && !load.is_constant) effort.activation_lines += lines;
}

}  // namespace glinfer::compiler
