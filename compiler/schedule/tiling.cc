#include "compiler/schedule/tiling.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace glinfer::compiler {
namespace {

// The most terms that one turn of a loop may unroll.
constexpr int64_t kMaxUnrolled = 512;

Interval Whole(int size) { return {-1, 0, 0, size, true}; }

// The least interval that covers both. An extent of 0 is none yet.
Interval Union(const Interval& a, const Interval& b, int size) {
  if (b.step < 0 ||
      (a.extent > 0 && (a.tile_axis != b.tile_axis || a.step != b.step))) {
    return Whole(size);
  }
  if (a.extent == 0) return b;
  const int start = std::min(a.start, b.start);
  const int end = std::max(a.start + a.extent, b.start + b.extent);
  return {a.tile_axis, a.step, start, end - start, a.clipped};
}

// Rounds the last axis to texels, and cuts off what lies outside the value in
// every tile. With `keeps_halo`, a modest halo stays: it holds the padding, so
// that readers need no bounds tests.
Interval TrimToValue(Interval axis, int size, bool is_last, bool keeps_halo) {
  int end = axis.start + axis.extent;
  if (is_last) {
    if (axis.step % 4 != 0) return Whole(size);
    axis.start = FloorDiv(axis.start, 4) * 4;
    end = RoundUp(end, 4);
  }
  if (axis.tile_axis >= 0 && end - axis.start >= size) return Whole(size);
  const bool overhangs = axis.start < 0 || end > size;
  if (axis.tile_axis < 0 && overhangs &&
      (is_last || !keeps_halo || end - axis.start > 2 * size)) {
    axis.start =
        std::clamp(axis.start, 0, is_last ? (size - 1) / 4 * 4 : size - 1);
    end = std::clamp(end, axis.start + 1, size);
    axis.clipped = true;
  }
  axis.extent = end - axis.start;
  return axis;
}

// Whether the boxes of all tiles together hold every element of `shape`.
bool Covers(const std::vector<Interval>& box, const Shape& shape,
            const Shape& tiles) {
  uint32_t used = 0;
  for (size_t i = 0; i < box.size(); ++i) {
    const Interval& axis = box[i];
    int64_t end = axis.start + axis.extent;
    if (axis.tile_axis >= 0) {
      if (axis.extent < axis.step || (used >> axis.tile_axis & 1) != 0)
        return false;
      used |= 1U << axis.tile_axis;
      end += int64_t{axis.step} * (tiles[axis.tile_axis] - 1);
    }
    if (axis.start > 0 || end < shape[i]) return false;
  }
  return true;
}

// Gives each member a step with an empty box, and the last one its tile.
void StartKernel(const Segment& segment, const Shape& tile, Kernel& kernel) {
  kernel.steps.resize(segment.members.size());
  kernel.tiles.clear();
  for (size_t i = 0; i < kernel.steps.size(); ++i) {
    const Segment::Member& member = segment.members[i];
    Step& step = kernel.steps[i];
    step.stage = member.stage;
    step.node = member.node;
    step.writes_tensor = member.writes_tensor;
    step.box.assign(segment.staged->graph[member.node].rank(), {-1, 0, 0, 0});
  }
  const Shape& shape = segment.shape();
  for (int i = 0; i < static_cast<int>(shape.size()); ++i) {
    const int size =
        i + 1 == static_cast<int>(shape.size()) ? tile[i] * 4 : tile[i];
    kernel.tiles.push_back(CeilDiv(shape[i], size));
    kernel.steps.back().box[i] =
        size < shape[i] ? Interval{i, size, 0, size} : Whole(shape[i]);
  }
}

// Completes the box of step `index`, once all its readers have added to it.
bool FinishBox(const Segment& segment, size_t index, Kernel& kernel) {
  const Graph& graph = segment.staged->graph;
  const Segment::Member& member = segment.members[index];
  Step& step = kernel.steps[index];
  const Shape& shape = graph[step.node].shape;
  const bool is_last = index + 1 == kernel.steps.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Interval& range = step.box[axis];
    const bool is_channels = axis + 1 == shape.size();
    if (member.last_reader < 0 && !is_last) {  // A sibling.
      const int size = RoundUp(CeilDiv(shape[axis], kernel.tiles[axis]),
                               is_channels ? 4 : 1);
      range = {static_cast<int>(axis), size, 0, size};
    }
    range = TrimToValue(range, shape[axis], is_channels, member.stage < 0);
    // Later kernels may read the slices that this one does not.
    if (step.writes_tensor && range.tile_axis < 0 && range.extent < shape[axis])
      range = Whole(shape[axis]);
  }
  if (TakesRows(graph, step)) {
    if (is_last && kernel.tiles.back() > 1) return false;
    step.box.back() = Whole(shape.back());
  }
  double bytes = 4;
  step.follows_chunks = false;
  for (const Interval& range : step.box) {
    bytes *= range.extent;
    step.follows_chunks |=
        range.tile_axis == static_cast<int>(kernel.tiles.size());
  }
  if (step.writes_tensor &&
      (step.follows_chunks || !Covers(step.box, shape, kernel.tiles)))
    return false;
  return member.last_reader < 0 ||
         bytes <= segment.staged->device.max_shared_bytes;
}

// Grows the boxes that step `index` reads, so that they hold what it needs.
void GrowSources(const Segment& segment, size_t index, const Chunks& chunks,
                 Kernel& kernel) {
  const Segment::Member& member = segment.members[index];
  for (size_t r = 0; r < member.sources.size(); ++r) {
    if (member.sources[r] < 0) continue;
    const Read& read = member.reads->reads[r];
    Step& source = kernel.steps[member.sources[r]];
    if (!source.halo && !source.box.empty()) source.halo = read.fill;
    for (size_t axis = 0; axis < source.box.size(); ++axis) {
      source.box[axis] =
          Union(source.box[axis],
                ReadInterval(read.reach[axis], kernel.steps[index].box, chunks),
                segment.staged->graph[source.node].shape[axis]);
    }
  }
}

// The gaps between the values that `is_live` picks, in order.
template <typename IsLive>
std::vector<TiledKernel::Room> Gaps(const Kernel& kernel, int capacity,
                                    const IsLive& is_live) {
  std::vector<TiledKernel::Room> taken;
  for (size_t i = 0; i < kernel.steps.size(); ++i) {
    const Step& step = kernel.steps[i];
    if (step.shared < 0 || !is_live(i)) continue;
    taken.push_back(
        {step.shared, static_cast<int>(Elements(step.SharedTexels()))});
  }
  std::sort(taken.begin(), taken.end(),
            [](auto a, auto b) { return a.start < b.start; });
  taken.push_back({capacity, 0});
  int start = 0;
  for (TiledKernel::Room& room : taken) {
    const int end = room.start;
    room = {std::exchange(start, end + room.size), 0};
    room.size = end - room.start;
  }
  return taken;
}

TiledKernel::Room Largest(const std::vector<TiledKernel::Room>& rooms) {
  return *std::max_element(rooms.begin(), rooms.end(),
                           [](auto a, auto b) { return a.size < b.size; });
}

// Whether the box of step `j` is needed while step `i` runs. Chunks come round
// again, so with them nothing is ever freed.
bool IsLive(const Segment& segment, const Kernel& kernel, int j, int i) {
  return kernel.chunk > 0 || j == i ||
         (j < i && segment.members[j].last_reader >= i);
}

// The same for the time after step `i` has read the terms of its reduction.
bool OutlivesReduce(const Segment& segment, const Kernel& kernel, int j,
                    int i) {
  const Segment::Member& member = segment.members[j];
  const bool is_last = i + 1 == static_cast<int>(kernel.steps.size());
  if (kernel.chunk > 0 && !is_last) return true;
  return j == i || (j < i && member.last_reader > i) ||
         (member.last_reader == i && member.read_by_last_epilogue);
}

bool PlaceInSharedMemory(const Segment& segment, TiledKernel& tiled) {
  const int capacity = segment.staged->device.max_shared_bytes / 16;
  Kernel& kernel = tiled.kernel;
  const int steps = static_cast<int>(kernel.steps.size());
  const auto gaps = [&](int i, auto is_taken) {
    return Gaps(kernel, capacity,
                [&](int j) { return is_taken(segment, kernel, j, i); });
  };
  const auto take = [&](int start, int64_t size) {
    kernel.shared_texels =
        std::max(kernel.shared_texels, start + static_cast<int>(size));
    return start;
  };
  for (int i = 0; i < steps; ++i) {
    if (segment.members[i].last_reader < 0) continue;
    Step& step = kernel.steps[i];
    const int64_t size = Elements(step.SharedTexels());
    for (const TiledKernel::Room& gap : gaps(i, IsLive)) {
      if (step.shared < 0 && gap.size >= size)
        step.shared = take(gap.start, size);
    }
    if (step.shared < 0) return false;
  }
  for (int i = 0; i < steps; ++i) {
    const TiledKernel::Room free = Largest(gaps(i, IsLive));
    tiled.rooms.push_back({free, Largest(gaps(i, OutlivesReduce))});
    Step& step = kernel.steps[i];
    if (!TakesRows(segment.staged->graph, step)) continue;
    const int64_t size = 2 * Elements(step.RowTexels());
    if (size > free.size) return false;
    step.rows = take(free.start, size);
  }
  return true;
}

bool AllWithin(const Shape& values, const Shape& most) {
  return std::equal(
      values.begin(), values.end(), most.begin(), most.end(),
      [](int value, int limit) { return value >= 1 && value <= limit; });
}

// Whether `threading` has a size within the step's for each of its loops.
bool Suits(const Threading& threading, const Shape& texels, Shape reduced,
           int chunk) {
  if (chunk > 0) reduced.back() = chunk;
  if (!AllWithin(threading.block, texels) ||
      !AllWithin(threading.unroll, reduced) ||
      Elements(threading.unroll) > kMaxUnrolled / Elements(threading.block)) {
    return false;
  }
  if (chunk > 0 && chunk % threading.unroll.back() != 0) return false;
  Shape turns = reduced;
  for (size_t i = 0; i < turns.size(); ++i)
    turns[i] = CeilDiv(turns[i], threading.unroll[i]);
  return AllWithin(threading.split, turns);
}

// Finds room for the partial sums of a split reduction, if there is any.
bool PlacePartials(const TiledKernel::Rooms& rooms, Step& step,
                   Kernel& kernel) {
  const int64_t size = step.nest.partials();
  if (size == 0) return true;
  if (step.nest.workers() > kernel.threads || size > rooms.after_reading.size)
    return false;
  step.partials_overlap = size > rooms.free.size;
  step.partials =
      (step.partials_overlap ? rooms.after_reading : rooms.free).start;
  kernel.shared_texels =
      std::max(kernel.shared_texels, step.partials + static_cast<int>(size));
  return true;
}

// How often the loops of one thread turn. Each loop also counts the test that
// ends it, and each step a few rounds of folding partial sums.
int64_t Iterations(const Kernel& kernel) {
  int64_t total = 0;
  for (const Step& step : kernel.steps) {
    int64_t count = 1;
    for (size_t i = step.nest.loops.size(); i-- > 0;)
      count = step.nest.loops[i].turns() * count + 2;
    // A loop in chunks, or in groups of halves, is a nest of its own.
    const bool nests = kernel.chunk > 0 || step.nest.turns_in_half > 1;
    count *=
        CeilDiv<int64_t>(step.nest.workers(), kernel.threads) * (nests ? 3 : 1);
    if (step.nest.shares > 1)
      count += int64_t{8} * kFoldRadix + 2 * step.nest.shares;
    total += count * Passes(kernel, step);
  }
  return total;
}

}  // namespace

std::string ToString(const Schedule& schedule) {
  const auto sizes = [](const Shape& shape) {
    return absl::StrJoin(shape, "x");
  };
  std::string text = absl::StrCat("tile ", sizes(schedule.tile), ", ",
                                  schedule.threads, " threads");
  if (schedule.chunk > 0)
    absl::StrAppend(&text, ", chunks of ", schedule.chunk);
  for (const Threading& step : schedule.steps) {
    absl::StrAppend(&text, "; block ", sizes(step.block));
    if (step.split.empty()) continue;
    absl::StrAppend(&text, " split ", sizes(step.split), " unroll ",
                    sizes(step.unroll));
  }
  return text;
}

Interval ReadInterval(const Reach& reach, const std::vector<Interval>& box,
                      const Chunks& chunks) {
  int64_t lo = reach.lo;
  int64_t hi = reach.hi;
  int64_t step = 0;
  int tile_axis = -1;
  bool is_even = !reach.is_clamped;
  for (const auto& [axis, factor] : reach.factors) {
    const Interval& own = box[axis];
    lo += factor * own.start;
    hi += factor * (own.start + own.extent - 1);
    if (own.tile_axis < 0) continue;
    is_even &= tile_axis < 0 || tile_axis == own.tile_axis;
    tile_axis = own.tile_axis;
    step += factor * own.step;
  }
  if (chunks.chunk > 0 && reach.term_factor > 0 && tile_axis < 0) {
    hi -= reach.term_factor * (chunks.terms - chunks.chunk);
    tile_axis = static_cast<int>(box.size());
    step = reach.term_factor * chunks.chunk;
  }
  lo = FloorDiv(lo, reach.divisor) + reach.after_lo;
  hi = FloorDiv(hi, reach.divisor) + reach.after_hi;
  const auto extent = static_cast<int>(std::min(hi - lo + 1, kMaxLookup));
  if (!is_even || step % reach.divisor != 0 ||
      std::max({-lo, hi, step / reach.divisor}) > kMaxLookup / 4) {
    return {-1, -1, 0, extent};
  }
  return {tile_axis, static_cast<int>(step / reach.divisor),
          static_cast<int>(lo), extent};
}

bool InferBoxes(const Segment& segment, const Shape& tile, int chunk,
                Kernel& kernel) {
  const Shape& reduced = segment.members.back().reads->reduced;
  if (chunk != 0 && (chunk < 0 || reduced.empty() || chunk >= reduced.back()))
    return false;
  StartKernel(segment, tile, kernel);
  kernel.chunk = chunk;
  kernel.chunks = chunk > 0 ? CeilDiv(reduced.back(), chunk) : 1;
  bool uses_chunks = false;
  for (size_t i = kernel.steps.size(); i-- > 0;) {
    if (!FinishBox(segment, i, kernel)) return false;
    const bool is_chunked = chunk > 0 && i + 1 == kernel.steps.size();
    GrowSources(segment, i,
                is_chunked ? Chunks{reduced.back(), chunk} : Chunks(), kernel);
    uses_chunks |= kernel.steps[i].follows_chunks;
  }
  return uses_chunks == (chunk > 0);
}

std::optional<TiledKernel> Tile(const Segment& segment, const Shape& tile,
                                int chunk) {
  TiledKernel tiled;
  if (!InferBoxes(segment, tile, chunk, tiled.kernel) ||
      !PlaceInSharedMemory(segment, tiled))
    return std::nullopt;
  return tiled;
}

std::optional<Kernel> Arrange(const Segment& segment,
                              const Schedule& schedule) {
  const DeviceInfo& device = segment.staged->device;
  if (!AllWithin(schedule.tile, InTexels(segment.shape())) ||
      !AllWithin({schedule.threads}, {device.max_threads}) ||
      schedule.steps.size() != segment.members.size()) {
    return std::nullopt;
  }
  std::optional<TiledKernel> tiled =
      Tile(segment, schedule.tile, schedule.chunk);
  if (!tiled) return std::nullopt;
  Kernel& kernel = tiled->kernel;
  kernel.threads = schedule.threads;
  kernel.slots = segment.slots;
  for (size_t i = 0; i < kernel.steps.size(); ++i) {
    Step& step = kernel.steps[i];
    const Shape texels = step.Texels();
    const int chunk = i + 1 == kernel.steps.size() ? kernel.chunk : 0;
    if (!Suits(schedule.steps[i], texels, segment.members[i].reads->reduced,
               chunk))
      return std::nullopt;
    step.nest = segment.Nest(i, texels, schedule.steps[i], chunk);
    if (chunk > 0 && step.nest.workers() > kernel.threads) return std::nullopt;
    if (!PlacePartials(tiled->rooms[i], step, kernel)) return std::nullopt;
  }
  // Half of the limit is left for the loops of scalar functions.
  if (device.max_loop_iterations > 0 &&
      Iterations(kernel) > device.max_loop_iterations / 2) {
    return std::nullopt;
  }
  return std::move(kernel);
}

}  // namespace glinfer::compiler
