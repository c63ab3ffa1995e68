#include "compiler/search.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/parallel.h"
#include "compiler/threading.h"

namespace glinfer::compiler {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// For comparing cuts, and then for the kernels that are chosen.
constexpr int kGuessEffort = 1;
constexpr int kFinalEffort = 6;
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
    busiest = std::max(busiest, Workers(steps[i].texels(), schedule.steps[i]));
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
    found.push_back({std::move(schedule), seconds});
}

std::vector<Candidate> BestFirst(std::vector<Candidate> found) {
  std::stable_sort(found.begin(), found.end(),
                   [](const Candidate& a, const Candidate& b) {
                     return a.seconds < b.seconds;
                   });
  return found;
}

// The best threading of each step, for work groups of up to `threads`.
Candidate Thread(const Segment& segment, const Tiling& tiling,
                 const std::vector<StepModel>& steps, int threads,
                 Breadth breadth) {
  const DeviceInfo& device = segment.program->device;
  Candidate result;
  result.seconds = DispatchCost();
  for (size_t i = 0; i < steps.size(); ++i) {
    const Tiling::Room& room = tiling.rooms[i].after_reading;
    Threading& best = result.schedule.steps.emplace_back();
    double least = kNever;
    ForEachThreading(
        steps[i], device, threads, room.size, breadth,
        [&](const Threading& threading) {
          const int64_t workers = Workers(steps[i].texels(), threading);
          const int64_t partials = Elements(threading.split) > 1
                                       ? workers * Elements(threading.block)
                                       : 0;
          const int64_t used = std::clamp(
              RoundUp<int64_t>(workers, device.subgroup_size),
              std::min<int64_t>(steps.size() > 1 ? threads : 1, threads),
              int64_t{threads});
          const Counts counts = (steps[i].Count(
              threading, static_cast<int>(used),
              std::max(tiling.kernel.shared_texels,
                       room.start + static_cast<int>(partials))));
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

std::vector<StepModel> Models(const Segment& segment, const Tiling& tiling) {
  std::vector<StepModel> steps;
  steps.reserve(segment.members.size());
  for (int i = 0; i < static_cast<int>(segment.members.size()); ++i) {
    steps.emplace_back(segment, tiling.kernel, i);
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
  const DeviceInfo& device = segment.program->device;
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
    const std::optional<Tiling> tiling = Tile(segment, *prospect.tile);
    if (!tiling) continue;
    const bool is_crowded =
        Elements(tiling->kernel.tiles) > int64_t{2} * device.compute_units;
    const int threads = std::min(device.max_threads, is_crowded ? 256 : 512);
    prospect.seconds = Thread(segment, *tiling, Models(segment, *tiling),
                              threads, Breadth::kNarrow)
                           .seconds;
    found.push_back(prospect);
    --count;
  }
}

// Threads a tile with care, for up to `sizes` sizes of work group.
void AddCandidates(const Prospect& prospect, int stages, int sizes,
                   std::vector<Candidate>& found) {
  const Segment& segment = *prospect.segment;
  const DeviceInfo& device = segment.program->device;
  const std::optional<Tiling> tiling = Tile(segment, *prospect.tile);
  if (!tiling) return;
  const std::vector<StepModel> steps = Models(segment, *tiling);
  const bool is_crowded = Elements(tiling->kernel.tiles) > device.compute_units;
  int threads = std::min(device.max_threads, sizes > 1    ? 1024
                                             : is_crowded ? 256
                                                          : 512);
  for (; sizes > 0 && threads >= 64; --sizes) {
    Schedule schedule =
        Thread(segment, *tiling, steps, threads, Breadth::kWide).schedule;
    schedule.stages = stages;
    schedule.copies = static_cast<int>(steps.size()) > stages;
    schedule.tile = *prospect.tile;
    while (threads >= schedule.threads) threads /= 2;
    Offer(segment, std::move(schedule), found);
  }
}

struct Run {
  int first;
  int last;
};

// The best guess for each run of stages. Runs that are alike share one search.
std::vector<std::optional<Candidate>> GuessEach(const Staged& program,
                                                const std::vector<Run>& runs,
                                                int effort) {
  std::map<uint64_t, std::vector<size_t>> alike;
  for (size_t i = 0; i < runs.size(); ++i) {
    const std::optional<Segment> segment =
        MakeSegment(program, runs[i].first, runs[i].last, false);
    if (segment) alike[segment->hash].push_back(i);
  }
  std::vector<std::vector<size_t>> jobs;
  jobs.reserve(alike.size());
  for (auto& [hash, job] : alike) jobs.push_back(std::move(job));
  std::vector<std::optional<Candidate>> guesses(runs.size());
  ParallelFor(jobs.size(), jobs.size() > 4, [&](size_t job) {
    std::vector<Candidate> ranked;
    for (const size_t i : jobs[job]) {
      if (ranked.empty() ||
          !MakeKernel(program, runs[i].first, ranked[0].schedule)) {
        ranked = RankSchedules(program, runs[i].first, runs[i].last, effort);
      }
      if (ranked.empty()) return;
      guesses[i] = ranked[0];
    }
  });
  return guesses;
}

absl::Status NoKernel(const Staged& program, int stage) {
  return absl::OutOfRangeError(absl::StrCat(
      "no kernel for ", ToString(program.graph, program.stages[stage].root),
      " fits this GPU's limits"));
}

}  // namespace

std::vector<Candidate> RankSchedules(const Staged& program, int first, int last,
                                     int effort) {
  const std::optional<Segment> plain = MakeSegment(program, first, last, false);
  if (!plain) return {};
  const std::optional<Segment> copying =
      MakeSegment(program, first, last, true);
  const std::vector<Shape> tiles = Tiles(plain->shape(), program.device);
  std::vector<Prospect> prospects;
  AddProspects(*plain, tiles, 2 + 4 * effort, prospects);
  if (copying) AddProspects(*copying, tiles, 4 * effort, prospects);
  SortProspects(prospects);
  std::vector<Candidate> found;
  for (const Prospect& prospect : prospects) {
    AddCandidates(prospect, last - first + 1, effort > kGuessEffort ? 4 : 1,
                  found);
    const bool needs_one = found.empty() && first == last;
    if (&prospect - prospects.data() + 1 >= effort && !needs_one) break;
  }
  return BestFirst(std::move(found));
}

std::vector<Candidate> RankNeighbours(const Staged& program, int first,
                                      const Schedule& schedule) {
  const std::optional<Segment> segment =
      MakeSegment(program, first, first + schedule.stages - 1, schedule.copies);
  const std::optional<Tiling> tiling =
      segment ? Tile(*segment, schedule.tile) : std::nullopt;
  if (!segment || !tiling) return {};
  const std::vector<StepModel> steps = Models(*segment, *tiling);
  std::vector<Candidate> found;
  for (size_t i = 0; i < steps.size(); ++i) {
    ForEachThreading(steps[i], program.device, schedule.threads,
                     tiling->rooms[i].after_reading.size, Breadth::kWide,
                     [&](const Threading& threading) {
                       Schedule other = schedule;
                       other.steps[i] = threading;
                       other.threads = Busiest(steps, other, schedule.threads,
                                               program.device);
                       Offer(*segment, std::move(other), found);
                     });
  }
  return BestFirst(std::move(found));
}

Plan ShortestPath(
    int stages, absl::FunctionRef<const Candidate*(int first, int last)> best) {
  std::vector<double> distance(stages + 1, kNever);
  std::vector<const Candidate*> arrival(stages + 1);
  distance[0] = 0;
  for (int end = 1; end <= stages; ++end) {
    for (int first = std::max(0, end - kLongestSegment); first < end; ++first) {
      const Candidate* candidate = best(first, end - 1);
      if (candidate == nullptr ||
          distance[first] + candidate->seconds >= distance[end])
        continue;
      distance[end] = distance[first] + candidate->seconds;
      arrival[end] = candidate;
    }
  }
  Plan path;
  for (int end = stages; arrival[end] != nullptr; end -= path.back().stages) {
    path.push_back(arrival[end]->schedule);
  }
  std::reverse(path.begin(), path.end());
  return path;
}

CandidateTable GuessSchedules(const Staged& program) {
  const int stages = static_cast<int>(program.stages.size());
  CandidateTable table(stages);
  // A run grows only while it is not much worse than its own best cut.
  const auto is_promising = [&](int last, int length) {
    if (last < 0 || static_cast<int>(table[last].size()) < length) return false;
    const std::optional<Candidate>& whole = table[last][length - 1];
    for (int tail = 1; whole && tail < length; ++tail) {
      const std::optional<Candidate>& end = table[last][tail - 1];
      if (!end || static_cast<int>(table[last - tail].size()) < length - tail)
        continue;
      const std::optional<Candidate>& start =
          table[last - tail][length - tail - 1];
      if (start &&
          whole->seconds > start->seconds + end->seconds + DispatchCost() / 2)
        return false;
    }
    return whole.has_value() ||
           !MakeSegment(program, last - length + 1, last, false);
  };
  for (int length = 1; length <= kLongestSegment; ++length) {
    std::vector<Run> runs;
    for (int last = length - 1; last < stages; ++last) {
      if (length > 1 && !(is_promising(last, length - 1) &&
                          is_promising(last - 1, length - 1)))
        continue;
      table[last].resize(length);
      runs.push_back({last - length + 1, last});
    }
    std::vector<std::optional<Candidate>> guesses =
        GuessEach(program, runs, kGuessEffort);
    for (size_t i = 0; i < runs.size(); ++i)
      table[runs[i].last].back() = std::move(guesses[i]);
  }
  return table;
}

absl::Status CheckSchedulable(const Staged& program) {
  for (int i = 0; i < static_cast<int>(program.stages.size()); ++i) {
    if (!MakeSegment(program, i, i, false)) return NoKernel(program, i);
  }
  return absl::OkStatus();
}

absl::StatusOr<Plan> GuessPlan(const Staged& program) {
  const CandidateTable table = GuessSchedules(program);
  const int stages = static_cast<int>(table.size());
  for (int i = 0; i < stages; ++i) {
    if (!table[i][0]) return NoKernel(program, i);
  }
  Plan plan = ShortestPath(stages, [&](int first, int last) {
    const size_t index = last - first;
    return index < table[last].size() && table[last][index]
               ? &*table[last][index]
               : nullptr;
  });
  std::vector<Run> runs;
  for (const Schedule& schedule : plan) {
    const int first = runs.empty() ? 0 : runs.back().last + 1;
    runs.push_back({first, first + schedule.stages - 1});
  }
  std::vector<std::optional<Candidate>> better =
      GuessEach(program, runs, kFinalEffort);
  for (size_t i = 0; i < plan.size(); ++i) {
    if (std::optional<Candidate>& candidate = better[i])
      plan[i] = std::move(candidate->schedule);
  }
  return plan;
}

std::optional<Kernel> MakeKernel(const Staged& program, int first,
                                 const Schedule& schedule) {
  if (schedule.stages < 1 ||
      schedule.stages > static_cast<int>(program.stages.size()) - first) {
    return std::nullopt;
  }
  const std::optional<Segment> segment =
      MakeSegment(program, first, first + schedule.stages - 1, schedule.copies);
  return segment ? Arrange(*segment, schedule) : std::nullopt;
}

std::optional<std::vector<Kernel>> MakeKernels(const Staged& program,
                                               const Plan& plan) {
  std::vector<Kernel> kernels;
  size_t first = 0;
  for (const Schedule& schedule : plan) {
    std::optional<Kernel> kernel =
        MakeKernel(program, static_cast<int>(first), schedule);
    if (!kernel) return std::nullopt;
    kernels.push_back(*std::move(kernel));
    first += schedule.stages;
  }
  if (first != program.stages.size()) return std::nullopt;
  return kernels;
}

}  // namespace glinfer::compiler
