#include "compiler/cost/cost.h"

#include <algorithm>
#include <cmath>

namespace glinfer::compiler {
namespace {

// kSerial overlaps with nothing.
enum Resource : uint8_t {
  kLatency,
  kIssue,
  kCoreCache,
  kCommonCache,
  kMemory,
  kLaunch,
  kSerial
};

}  // namespace

double DispatchCost() {
  Counts counts{};
  counts[kDispatch] = 1;
  return StepCost(counts);
}

double CodeSize(const Counts& counts) { return counts[kCodeSize]; }

double StepCost(const Counts& counts) {
  std::array<double, kSerial + 1> busy{};
#define TERM(name, resource, weight) \
  busy[resource] += counts[k##name] * (weight);
#include "compiler/cost/terms.inc"
#undef TERM

  double squares = 0;
  for (int i = 0; i < kSerial; ++i) squares += busy[i] * busy[i];
  return (std::sqrt(squares) + busy[kSerial]) * 1e-9;
}

std::vector<Counts> CountKernel(const Segment& segment, const Kernel& kernel) {
  std::vector<Counts> counts;
  counts.reserve(kernel.steps.size());
  for (int i = 0; i < static_cast<int>(kernel.steps.size()); ++i) {
    counts.push_back(
        StepModel(segment, kernel, i)
            .Count(kernel.steps[i].nest, kernel.threads, kernel.shared_texels));
  }
  counts[0][kDispatch] = 1;
  return counts;
}

double RoughCost(const Segment& segment, const Kernel& kernel) {
  const Graph& graph = segment.staged->graph;
  Counts counts{};
  for (size_t i = 0; i < kernel.steps.size(); ++i) {
    const Segment::Member& member = segment.members[i];
    const std::vector<Interval>& box = kernel.steps[i].box;
    double pixels = 1;
    for (size_t axis = 0; axis + 1 < box.size(); ++axis)
      pixels *= box[axis].extent;
    const int slices = box.empty() ? 1 : CeilDiv(box.back().extent, 4);
    const int passes = Passes(kernel, kernel.steps[i]);
    const double warps =
        passes * pixels * slices / segment.staged->device.subgroup_size;
    const double terms =
        warps * static_cast<double>(Elements(member.reads->reduced));
    counts[kProducts] += 4 * terms;
    counts[kLoads] += terms * (0.1 + 1 / std::min(pixels, 6.0)) / 2;
    counts[kEpilogueInstructions] += 30 * warps;
    counts[kGroups] = 1;
    counts[kLoadEpilogues] += 0.25 * passes;
    counts[kStoredLines] +=
        member.writes_tensor ? pixels * CeilDiv(slices, 8) : 0;
    for (size_t r = 0; r < member.sources.size(); ++r) {
      if (member.sources[r] >= 0) continue;
      const Read& read = member.reads->reads[r];
      double lines = 1;
      for (int axis = 0; axis < static_cast<int>(read.reach.size()); ++axis) {
        const int extent = std::min(ReadInterval(read.reach[axis], box).extent,
                                    graph[read.node].shape[axis]);
        lines *= axis == read.contiguous_axis ? CeilDiv(extent, 32) : extent;
      }
      counts[kGroupLines] += lines * passes;
    }
  }
  return StepCost(counts) *
         static_cast<double>(CeilDiv<int64_t>(
             Elements(kernel.tiles), segment.staged->device.compute_units));
}

double KernelCost(const Segment& segment, const Kernel& kernel) {
  double seconds = 0;
  for (const Counts& counts : CountKernel(segment, kernel))
    seconds += StepCost(counts);
  return seconds;
}

}  // namespace glinfer::compiler
