#include "compiler/schedule/ranking.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "compiler/cost/cost.h"
#include "compiler/schedule/threading.h"

namespace glinfer::compiler {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// Compiling takes time in step with the code, and a user's first run waits for
// it. In instructions, roughly: for a step that could be smaller, and for a
// kernel of several stages. Heavy work may have twice as much.
constexpr double kLargestStep = 1000;
constexpr double kLargestKernel = 2500;

// Whether work that takes so long repays more search, and a larger shader.
bool IsHeavy(double seconds) { return seconds > 15e-6; }

Shape TileSizes(int size) {
  Shape sizes;
  for (const int most : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256,
                         512, 1024, 2048, 4096}) {
    const int even = CeilDiv(size, CeilDiv(size, most));
    if (sizes.empty() || even > sizes.back()) sizes.push_back(even);
    // An even size keeps the phases of a strided layer apart.
    if (even % 2 == 1 && even > 1 && even < size && (most & (most - 1)) == 0)
      sizes.push_back(most);
  }
  return sizes;
}

// Tiles that are not much taller than wide, and that neither starve the GPU nor
// swamp it with work groups. Past the innermost two axes of pixels, an axis is
// tiled only once those inside it are whole.
std::vector<Shape> Tiles(const Shape& shape, const DeviceInfo& device) {
  const Shape texels = InTexels(shape);
  const int64_t total = Elements(texels);
  const int64_t units = device.compute_units;
  const int64_t largest = std::clamp<int64_t>(total * 8 / units, 512,
                                              int64_t{8} * device.max_threads);
  const int64_t least = std::min<int64_t>(total / (16 * units), 64);
  std::vector<Shape> sizes;
  for (const int size : texels) sizes.push_back(TileSizes(size));
  std::vector<Shape> tiles;
  Shape tile(texels.size(), 1);
  const auto extend = [&](const auto& self, int axis, int64_t size, int tallest,
                          int cut) -> void {
    if (axis < 0) {
      // A tile of one row leaves the rest to a reduction's threads.
      if (size >= least || size == Channels(texels)) tiles.push_back(tile);
      return;
    }
    const bool is_pixels =
        axis + 1 < static_cast<int>(texels.size()) && texels[axis] > 1;
    for (const int extent : sizes[axis]) {
      if (extent > 1 && (size * extent > largest || extent > tallest)) break;
      tile[axis] = extent;
      const bool cuts = is_pixels && extent < texels[axis];
      self(self, axis - 1, size * extent,
           !cuts     ? tallest
           : cut > 0 ? 1
                     : 2 * extent,
           cut + (is_pixels ? 1 : 0));
    }
  };
  extend(extend, static_cast<int>(texels.size()) - 1, 1, INT32_MAX, 0);
  return tiles;
}

// The threads that `schedule` can keep busy, up to `most`.
int Busiest(const std::vector<StepModel>& steps, const Schedule& schedule,
            int most, const DeviceInfo& device) {
  int64_t busiest = 1;
  for (size_t i = 0; i < steps.size(); ++i) {
    busiest = std::max(busiest, steps[i].Nest(schedule.steps[i]).workers());
  }
  return static_cast<int>(
      std::min<int64_t>(RoundUp<int64_t>(busiest, device.subgroup_size), most));
}

void Offer(const Segment& segment, Schedule schedule,
           std::vector<Candidate>& found) {
  const std::optional<Kernel> kernel = Arrange(segment, schedule);
  if (!kernel) return;
  double seconds = 0;
  double size = 0;
  for (const Counts& counts : CountKernel(segment, *kernel)) {
    seconds += StepCost(counts);
    size += CodeSize(counts);
  }
  if (schedule.stages == 1 ||
      size <= kLargestKernel * (IsHeavy(seconds) ? 2 : 1))
    found.push_back({std::move(schedule), seconds, segment.hash});
}

std::vector<Candidate> BestFirst(std::vector<Candidate> found) {
  std::stable_sort(found.begin(), found.end(),
                   [](const Candidate& a, const Candidate& b) {
                     return a.seconds < b.seconds;
                   });
  return found;
}

// The best threading of each step, for work groups of up to `threads`. The time
// is infinite if a step has none.
Candidate Thread(const Segment& segment, const TiledKernel& tiled,
                 const std::vector<StepModel>& steps, int threads,
                 Breadth breadth) {
  const DeviceInfo& device = segment.staged->device;
  Candidate result;
  result.seconds = DispatchCost();
  for (size_t i = 0; i < steps.size(); ++i) {
    const TiledKernel::Room& room = tiled.rooms[i].after_reading;
    Threading& best = result.schedule.steps.emplace_back();
    double least = kNever;
    ForEachThreading(
        steps[i], device, threads, room.size, breadth,
        [&](const Threading& threading) {
          const LoopNest nest = steps[i].Nest(threading);
          const int64_t used = std::clamp(
              RoundUp<int64_t>(nest.workers(), device.subgroup_size),
              std::min<int64_t>(steps.size() > 1 ? threads : 1, threads),
              int64_t{threads});
          const Counts counts = (steps[i].Count(
              nest, static_cast<int>(used),
              std::max(tiled.kernel.shared_texels,
                       room.start + static_cast<int>(nest.partials()))));
          const double seconds = StepCost(counts);
          if (seconds >= least ||
              (least < kNever &&
               CodeSize(counts) > kLargestStep * (IsHeavy(seconds) ? 2 : 1)))
            return;
          least = seconds;
          best = threading;
        });
    result.seconds += least;
    if (least == kNever) return result;
  }
  result.schedule.threads = Busiest(steps, result.schedule, threads, device);
  return result;
}

std::vector<StepModel> Models(const Segment& segment,
                              const TiledKernel& tiled) {
  std::vector<StepModel> steps;
  steps.reserve(segment.members.size());
  for (int i = 0; i < static_cast<int>(segment.members.size()); ++i) {
    steps.emplace_back(segment, tiled.kernel, i);
  }
  return steps;
}

// A tile and a chunk that are worth a closer look.
struct Prospect {
  double seconds;
  const Segment* segment;
  const Shape* tile;
  int chunk;
};

void SortProspects(std::vector<Prospect>& prospects) {
  std::stable_sort(prospects.begin(), prospects.end(),
                   [](const Prospect& a, const Prospect& b) {
                     return a.seconds < b.seconds;
                   });
}

// Ranks all tiles roughly, and adds the best `count` with a quick guess at
// their threads. Heavy work gets more, since the rough ranks are poor there.
void AddProspects(const Segment& segment, const std::vector<Shape>& tiles,
                  int chunk, int count, std::vector<Prospect>& found) {
  const DeviceInfo& device = segment.staged->device;
  std::vector<Prospect> all;
  Kernel boxes;
  for (const Shape& tile : tiles) {
    if (InferBoxes(segment, tile, chunk, boxes))
      all.push_back({RoughCost(segment, boxes), &segment, &tile, chunk});
  }
  SortProspects(all);
  if (!all.empty() && IsHeavy(2 * all[0].seconds)) count = 2 * count + 16;
  // The smallest tile comes last whatever its rank, since it is the likeliest
  // to be legal.
  for (Prospect& prospect : all) {
    if (count <= 0 && prospect.tile != tiles.data()) continue;
    const std::optional<TiledKernel> tiled =
        Tile(segment, *prospect.tile, chunk);
    if (!tiled) continue;
    const bool is_crowded =
        Elements(tiled->kernel.tiles) > int64_t{2} * device.compute_units;
    const int threads = std::min(device.max_threads, is_crowded ? 256 : 512);
    prospect.seconds = Thread(segment, *tiled, Models(segment, *tiled), threads,
                              Breadth::kNarrow)
                           .seconds;
    if (prospect.seconds == kNever) continue;
    found.push_back(prospect);
    --count;
  }
}

// Chunks pay where a box would not fit otherwise, or would crowd out others.
std::vector<int> ChunkSizes(const Segment& segment) {
  const Segment::Member& last = segment.members.back();
  const bool reads_shared =
      std::any_of(last.sources.begin(), last.sources.end(),
                  [](int source) { return source >= 0; });
  const int terms = Channels(last.reads->reduced);
  if (!reads_shared || terms < 96) return {0};
  if (terms < 256) return {0, terms % 48 == 0 ? 48 : 32};
  return {0, 32, 128};
}

// Threads a tile with care, for up to `sizes` sizes of work group.
void AddCandidates(const Prospect& prospect, int stages, int sizes,
                   std::vector<Candidate>& found) {
  const Segment& segment = *prospect.segment;
  const DeviceInfo& device = segment.staged->device;
  const std::optional<TiledKernel> tiled =
      Tile(segment, *prospect.tile, prospect.chunk);
  if (!tiled) return;
  const std::vector<StepModel> steps = Models(segment, *tiled);
  const bool is_crowded = Elements(tiled->kernel.tiles) > device.compute_units;
  int threads = std::min(device.max_threads, sizes > 1    ? 1024
                                             : is_crowded ? 256
                                                          : 512);
  for (; sizes > 0 && threads >= 64; --sizes) {
    auto [schedule, seconds, hash] =
        Thread(segment, *tiled, steps, threads, Breadth::kWide);
    if (seconds == kNever) return;
    schedule.stages = stages;
    schedule.copies = static_cast<int>(steps.size()) > stages;
    schedule.tile = *prospect.tile;
    schedule.chunk = prospect.chunk;
    while (threads >= schedule.threads) threads /= 2;
    Offer(segment, std::move(schedule), found);
  }
}

// Tiles near that of `schedule`, in whole blocks: a little longer or shorter
// along one axis, or just so long that the work groups fill all cores evenly.
std::set<Shape> NearbyTiles(const Segment& segment, const Schedule& schedule) {
  const Shape texels = InTexels(segment.shape());
  const int64_t cores = segment.staged->device.compute_units;
  int64_t groups = 1;
  for (size_t i = 0; i < texels.size(); ++i)
    groups *= CeilDiv(texels[i], schedule.tile[i]);
  std::set<Shape> tiles;
  for (size_t axis = 0; axis < texels.size(); ++axis) {
    const int size = schedule.tile[axis];
    const int block = schedule.steps.back().block[axis];
    Shape sizes = {size - block, size + block, size / 2, size * 2};
    const int64_t across = groups / CeilDiv(texels[axis], size);
    for (const int64_t rounds : {groups / cores, groups / cores + 1}) {
      const int64_t along = std::max<int64_t>(rounds * cores / across, 1);
      sizes.push_back(static_cast<int>(CeilDiv<int64_t>(texels[axis], along)));
    }
    for (const int other : sizes) {
      Shape tile = schedule.tile;
      tile[axis] = std::clamp(RoundUp(other, block), 1, texels[axis]);
      tiles.insert(std::move(tile));
    }
  }
  return tiles;
}

// Climbs from the best of `found` through nearby tiles and chunks.
void Climb(const Segment& plain, const std::optional<Segment>& copying,
           std::vector<Candidate>& found) {
  constexpr int kSteps = 4;
  std::set<std::pair<Shape, int>> seen;
  double reached = kNever;
  for (int step = 0; step < kSteps && found[0].seconds < reached; ++step) {
    const Schedule best = found[0].schedule;
    reached = found[0].seconds;
    const Segment& segment = best.copies && copying ? *copying : plain;
    const auto visit = [&](const Shape& tile, int chunk) {
      if (seen.emplace(tile, chunk).second)
        AddCandidates({0, &segment, &tile, chunk}, best.stages, 1, found);
    };
    for (const Shape& tile : NearbyTiles(segment, best))
      visit(tile, best.chunk);
    if (best.chunk % 8 == 0) visit(best.tile, best.chunk / 2);
    visit(best.tile, best.chunk * 2);
    found = BestFirst(std::move(found));
  }
}

}  // namespace

std::vector<Candidate> RankSchedules(const StagedGraph& staged, int first,
                                     int last, int effort) {
  const std::optional<Segment> plain = MakeSegment(staged, first, last, false);
  if (!plain) return {};
  const std::optional<Segment> copying = MakeSegment(staged, first, last, true);
  const std::vector<Shape> tiles = Tiles(plain->shape(), staged.device);
  std::vector<Prospect> prospects;
  for (const int chunk : ChunkSizes(*plain))
    AddProspects(*plain, tiles, chunk, 2 + 4 * effort, prospects);
  if (copying) {
    for (const int chunk : ChunkSizes(*copying))
      AddProspects(*copying, tiles, chunk, 4 * effort, prospects);
  }
  SortProspects(prospects);
  std::vector<Candidate> found;
  for (const Prospect& prospect : prospects) {
    AddCandidates(prospect, last - first + 1, effort > 1 ? 4 : 1, found);
    const bool needs_one =
        found.empty() && (first == last || staged.stages[last - 1].joins_next);
    const int wanted = effort + (IsHeavy(prospects[0].seconds) ? 2 : 0);
    if (&prospect - prospects.data() + 1 >= wanted && !needs_one) break;
  }
  found = BestFirst(std::move(found));
  if (effort > 1 && !found.empty() && IsHeavy(2 * found[0].seconds))
    Climb(*plain, copying, found);
  return found;
}

std::vector<Candidate> RankNeighbours(const StagedGraph& staged, int first,
                                      const Schedule& schedule) {
  const std::optional<Segment> segment =
      MakeSegment(staged, first, first + schedule.stages - 1, schedule.copies);
  const std::optional<TiledKernel> tiled =
      segment ? Tile(*segment, schedule.tile, schedule.chunk) : std::nullopt;
  if (!segment || !tiled) return {};
  const std::vector<StepModel> steps = Models(*segment, *tiled);
  std::vector<Candidate> found;
  for (size_t i = 0; i < steps.size(); ++i) {
    ForEachThreading(steps[i], staged.device, schedule.threads,
                     tiled->rooms[i].after_reading.size, Breadth::kWide,
                     [&](const Threading& threading) {
                       Schedule other = schedule;
                       other.steps[i] = threading;
                       other.threads = Busiest(steps, other, schedule.threads,
                                               staged.device);
                       Offer(*segment, std::move(other), found);
                     });
  }
  return BestFirst(std::move(found));
}

}  // namespace glinfer::compiler
