#include "compiler/schedule/threading.h"

#include <algorithm>

namespace glinfer::compiler {
namespace {

// A window of up to this many taps may be unrolled whole.
constexpr int kWidestWindow = 7;

// The least size that cuts `total` into as few parts as `size` does.
int Balance(int total, int size) {
  return CeilDiv(total, CeilDiv(total, size));
}

template <typename T>
void AddOnce(std::vector<T>& list, const T& item) {
  if (std::find(list.begin(), list.end(), item) == list.end())
    list.push_back(item);
}

// Blocks along the two innermost axes of pixels, and along the channels.
std::vector<Shape> Blocks(const Shape& texels, int most, Breadth breadth) {
  struct Sizes {
    int rows, columns, channels;
  };
  // The likeliest come first.
  static constexpr Sizes kSizes[] = {
      {1, 1, 1}, {1, 4, 1}, {1, 2, 1}, {2, 4, 2}, {1, 6, 2}, {1, 3, 1},
      {2, 1, 1}, {4, 1, 1}, {2, 2, 1}, {1, 8, 1}, {8, 1, 1}, {2, 4, 1},
      {4, 2, 1}, {1, 1, 2}, {1, 2, 2}, {1, 4, 2}, {4, 1, 2}, {1, 8, 2},
      {1, 1, 4}, {1, 6, 1}, {3, 2, 2}, {3, 3, 2}, {1, 9, 2}, {1, 6, 3},
      {2, 3, 3}, {1, 4, 4}, {1, 3, 2}, {2, 2, 4}, {1, 8, 3}, {2, 4, 3}};
  std::vector<int> axes;
  for (int i = static_cast<int>(texels.size()) - 2; i >= 0; --i) {
    if (texels[i] > 1) axes.push_back(i);
  }
  std::vector<Shape> blocks;
  for (const Sizes& sizes :
       absl::MakeSpan(kSizes).subspan(0, breadth == Breadth::kWide ? 99 : 5)) {
    Shape block(texels.size(), 1);
    if (!axes.empty()) block[axes[0]] = Balance(texels[axes[0]], sizes.columns);
    if (axes.size() > 1) block[axes[1]] = Balance(texels[axes[1]], sizes.rows);
    if (!block.empty()) block.back() = Balance(texels.back(), sizes.channels);
    if (Elements(block) <= most) AddOnce(blocks, block);
  }
  return blocks;
}

// From the least to the most: one texel of the innermost axis, then whole
// windows from the inside out, then more texels.
std::vector<Shape> Unrolls(const StepModel& step) {
  const Shape& reduced = step.reduced_at_once();
  Shape unroll(reduced.size(), 1);
  int last = static_cast<int>(reduced.size()) - 1;
  while (last > 0 && reduced[last] == 1) --last;
  if (last < 0) return {unroll};
  const int size = reduced[last];
  unroll[last] = size <= kWidestWindow ? size : 4;
  std::vector<Shape> unrolls = {unroll};
  Shape wider = unroll;
  for (int i = last - 1; i >= 0 && reduced[i] <= kWidestWindow; --i) {
    wider[i] = reduced[i];
    AddOnce(unrolls, wider);
  }
  for (const int more : {8, 12, 16}) {
    unroll[last] = more;
    if (size % more == 0) AddOnce(unrolls, unroll);
  }
  if (!step.LoadsAlong(last)) AddOnce(unrolls, Shape(reduced.size(), 1));
  return unrolls;
}

// Deals up to `shares` threads to the reduced axes, from one end.
void Split(const Shape& reduced, int shares, bool outer_first,
           Threading& threading) {
  for (size_t n = 0; n < reduced.size(); ++n) {
    const size_t i = outer_first ? n : reduced.size() - 1 - n;
    const int turns = CeilDiv(reduced[i], threading.unroll[i]);
    shares /= threading.split[i] = Balance(turns, std::min(shares, turns));
  }
}

}  // namespace

void ForEachThreading(const StepModel& step, const DeviceInfo& device,
                      int threads, int room, Breadth breadth,
                      absl::FunctionRef<void(const Threading&)> visit) {
  const bool is_wide = breadth == Breadth::kWide;
  const Shape& reduced = step.reduced_at_once();
  const std::vector<Shape> unrolls = Unrolls(step);
  // A compiler that must not unroll spills on what we unroll, too.
  const int most_terms = device.hides_trip_counts
                             ? 0
                             : std::min(5 * device.max_accumulators + 8, 128);
  Threading threading;
  std::vector<Shape> splits;
  for (Shape& block : Blocks(
           step.texels(),
           std::min(reduced.empty() ? 8 : INT32_MAX, device.max_accumulators),
           breadth)) {
    threading.block = std::move(block);
    threading.split.assign(reduced.size(), 1);
    const int64_t size = Elements(threading.block);
    const int64_t items = LoopNest(step.texels(), {}, threading).items;
    if (step.takes_chunks() && items > threads) continue;
    const auto most_shares =
        static_cast<int>(std::min<int64_t>(threads, room / size) / items);
    for (size_t u = 0; u < unrolls.size() && (is_wide || u < 2); ++u) {
      if (u > 0 && size * Elements(unrolls[u]) > most_terms) continue;
      threading.unroll = unrolls[u];
      splits.clear();
      const auto offer = [&](int shares, bool outer_first) {
        Split(reduced, std::max(shares, 1), outer_first, threading);
        const size_t known = splits.size();
        AddOnce(splits, threading.split);
        if (splits.size() > known) visit(threading);
      };
      offer(most_shares, false);
      offer(1, false);
      if (!is_wide) continue;
      offer(most_shares, true);
      offer(most_shares / 2, false);
      offer(most_shares / 4, false);
    }
  }
}

}  // namespace glinfer::compiler
