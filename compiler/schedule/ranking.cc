#include "compiler/schedule/ranking.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "compiler/cost/cost.h"
#include "compiler/schedule/threading.h"

namespace glinfer::compiler {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// Compiling takes time in step with the code, and a user's first run waits for
// it. In instructions, roughly: for a step that could be smaller, and for a
// kernel of several stages.
constexpr double kLargestStep = 1000;
constexpr double kLargestKernel = 2500;

Shape TileSizes(int size) {
  Shape sizes;
  for (const int most : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512,
                         1024, 2048, 4096}) {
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
  if (schedule.stages == 1 || size <= kLargestKernel)
    found.push_back({std::move(schedule), seconds, segment.hash});
}

std::vector<Candidate> BestFirst(std::vector<Candidate> found) {
  std::stable_sort(found.begin(), found.end(),
                   [](const Candidate& a, const Candidate& b) {
                     return a.seconds < b.seconds;
                   });
  return found;
}

// The best threading of each step, for work groups of up to `threads`.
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
              (least < kNever && CodeSize(counts) > kLargestStep))
            return;
          least = seconds;
          best = threading;
        });
    result.seconds += least;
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

// A tile that is worth a closer look.
struct Prospect {
  double seconds;
  const Segment* segment;
  const Shape* tile;
};

void SortProspects(std::vector<Prospect>& prospects) {
  std::stable_sort(prospects.begin(), prospects.end(),
                   [](const Prospect& a, const Prospect& b) {
                     return a.seconds < b.seconds;
                   });
}

// Ranks all tiles roughly, and adds the best `count` with a quick guess at
// their threads.
void AddProspects(const Segment& segment, const std::vector<Shape>& tiles,
                  int count, std::vector<Prospect>& found) {
  const DeviceInfo& device = segment.staged->device;
  std::vector<Prospect> all;
  Kernel boxes;
  for (const Shape& tile : tiles) {
    if (InferBoxes(segment, tile, boxes))
      all.push_back({RoughCost(segment, boxes), &segment, &tile});
  }
  SortProspects(all);
  // The smallest tile comes last whatever its rank, since it is the likeliest
  // to be legal.
  for (Prospect& prospect : all) {
    if (count <= 0 && prospect.tile != tiles.data()) continue;
    const std::optional<TiledKernel> tiled = Tile(segment, *prospect.tile);
    if (!tiled) continue;
    const bool is_crowded =
        Elements(tiled->kernel.tiles) > int64_t{2} * device.compute_units;
    const int threads = std::min(device.max_threads, is_crowded ? 256 : 512);
    prospect.seconds = Thread(segment, *tiled, Models(segment, *tiled), threads,
                              Breadth::kNarrow)
                           .seconds;
    found.push_back(prospect);
    --count;
  }
}

// Threads a tile with care, for up to `sizes` sizes of work group.
void AddCandidates(const Prospect& prospect, int stages, int sizes,
                   std::vector<Candidate>& found) {
  const Segment& segment = *prospect.segment;
  const DeviceInfo& device = segment.staged->device;
  const std::optional<TiledKernel> tiled = Tile(segment, *prospect.tile);
  if (!tiled) return;
  const std::vector<StepModel> steps = Models(segment, *tiled);
  const bool is_crowded = Elements(tiled->kernel.tiles) > device.compute_units;
  int threads = std::min(device.max_threads, sizes > 1    ? 1024
                                             : is_crowded ? 256
                                                          : 512);
  for (; sizes > 0 && threads >= 64; --sizes) {
    Schedule schedule =
        Thread(segment, *tiled, steps, threads, Breadth::kWide).schedule;
    schedule.stages = stages;
    schedule.copies = static_cast<int>(steps.size()) > stages;
    schedule.tile = *prospect.tile;
    while (threads >= schedule.threads) threads /= 2;
    Offer(segment, std::move(schedule), found);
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
  AddProspects(*plain, tiles, 2 + 4 * effort, prospects);
  if (copying) AddProspects(*copying, tiles, 4 * effort, prospects);
  SortProspects(prospects);
  std::vector<Candidate> found;
  for (const Prospect& prospect : prospects) {
    AddCandidates(prospect, last - first + 1, effort > 1 ? 4 : 1, found);
    const bool needs_one = found.empty() && first == last;
    if (&prospect - prospects.data() + 1 >= effort && !needs_one) break;
  }
  return BestFirst(std::move(found));
}

std::vector<Candidate> RankNeighbours(const StagedGraph& staged, int first,
                                      const Schedule& schedule) {
  const std::optional<Segment> segment =
      MakeSegment(staged, first, first + schedule.stages - 1, schedule.copies);
  const std::optional<TiledKernel> tiled =
      segment ? Tile(*segment, schedule.tile) : std::nullopt;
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
