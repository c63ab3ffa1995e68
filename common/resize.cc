#include "common/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"

namespace glinfer {
namespace {

// Tables grow with the sides, so these are bounded before any is made.
constexpr int kMaxSide = 1 << 22;
constexpr int64_t kMaxWeights = int64_t{1} << 25;

// Output i lies at (step * i + start) / divisor. All three are whole numbers
// unless the coordinates are explicit.
struct Line {
  double step;
  double start;
  double divisor;

  double At(int i) const { return (step * i + start) / divisor; }
};

// Along one axis, output i is the sum over t of
// weights[i * count + t] * input[first[i] + t].
struct Taps {
  int count = 1;
  std::vector<double> first;
  std::vector<double> weights;
  Line line;  // Its floor is a guess at `first`.
};

Line LineOf(int in, int out, int axis, const ResizeOptions& options) {
  switch (options.coordinates) {
    case ResizeCoordinates::kAsymmetric:
      return {1.0 * in, 0, 1.0 * out};
    case ResizeCoordinates::kHalfPixel:
      return {2.0 * in, 1.0 * in - out, 2.0 * out};
    case ResizeCoordinates::kAlignCorners:
      return {in - 1.0, 0, std::max(out - 1.0, 1.0)};
    default:
      return {options.scale[axis], options.offset[axis], 1};
  }
}

Line Shifted(const Line& line, double pixels) {
  return {2 * line.step, 2 * (line.start + pixels * line.divisor),
          2 * line.divisor};
}

// A position that is exactly on a border falls to the side that float32
// arithmetic puts it on, because that is what TFLite's CPU kernel does.
Taps NearestTaps(int in, int out, const Line& line,
                 const ResizeOptions& options) {
  const bool rounds = options.filter == ResizeFilter::kNearestRound;
  const float scale =
      static_cast<float>(line.step) / static_cast<float>(line.divisor);
  Taps taps;
  taps.line = Shifted(line, rounds ? 0.5 : 0);
  for (int i = 0; i < out; ++i) {
    double at = static_cast<float>(i) * scale;
    if (options.coordinates == ResizeCoordinates::kHalfPixel) {
      at = (static_cast<float>(i) + 0.5f) * scale - 0.5;
    } else if (options.coordinates == ResizeCoordinates::kExplicit) {
      at = line.At(i);
    }
    taps.first.push_back(
        std::clamp(std::floor(at + (rounds ? 0.5 : 0)), 0.0, in - 1.0));
  }
  return taps;
}

double Kernel(double distance, const ResizeOptions& options) {
  const double x = std::abs(distance);
  if (options.filter == ResizeFilter::kBilinear) return std::max(0.0, 1 - x);
  const double a = options.antialias ? -0.5 : -0.75;
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

std::optional<Taps> FilterTaps(int in, int out, const Line& line,
                               const ResizeOptions& options) {
  const double widening =
      options.antialias ? std::max(1.0, std::abs(line.step / line.divisor)) : 1;
  const double reach =
      std::ceil(widening * (options.filter == ResizeFilter::kBicubic ? 2 : 1));
  if (2 * reach * out > kMaxWeights) return std::nullopt;
  Taps taps;
  taps.count = 2 * static_cast<int>(reach);
  taps.line = Shifted(line, 1 - reach);
  for (int i = 0; i < out; ++i) {
    const double at = options.antialias
                          ? std::clamp(line.At(i), -0.499, in - 0.501)
                          : std::clamp(line.At(i), -reach, in + reach);
    const double first = std::floor(at) + 1 - reach;
    taps.first.push_back(first);
    for (int t = 0; t < taps.count; ++t) {
      const bool dropped =
          options.antialias && (first + t < 0 || first + t >= in);
      taps.weights.push_back(
          dropped ? 0 : Kernel((first + t - at) / widening, options));
    }
    const auto row = taps.weights.end() - taps.count;
    const double sum = std::accumulate(row, taps.weights.end(), 0.0);
    std::for_each(row, taps.weights.end(), [sum](double& w) { w /= sum; });
  }
  return taps;
}

// taps.first[i] as index arithmetic, which lets the compiler tile the input, if
// 32-bit arithmetic gives exactly that.
std::optional<Index> FirstAsIndex(const Taps& taps, int in, const Index& i) {
  const auto [step, start, divisor] = taps.line;
  if (std::abs(step) + std::abs(start) > 1e15) return std::nullopt;
  const int64_t common = std::gcd(std::llround(step), std::llround(divisor));
  const int64_t a = std::llround(step) / common;
  const int64_t b = FloorDiv<int64_t>(std::llround(start), common);
  const int64_t d = std::llround(divisor) / common;
  const int64_t out = taps.first.size();
  if (std::abs(1.0 * a * out) + std::abs(b) > kMaxLookup) return std::nullopt;
  for (int64_t k = 0; k < out; ++k) {
    int64_t first = FloorDiv(a * k + b, d);
    if (taps.count == 1) first = std::clamp<int64_t>(first, 0, in - 1);
    if (first != taps.first[k]) return std::nullopt;
  }
  return (i * a + b) / d;
}

// A constant of `rank` that runs along `axis`, with `last` values at each step.
Value Table(Builder& g, DType type, const std::vector<double>& values, int rank,
            int axis, int last = 1) {
  Shape shape(rank, 1);
  shape[axis] = static_cast<int>(values.size()) / last;
  shape.back() = last;
  return g.Constant(type, shape, values);
}

// The first tap along `axis` (1 or 2) for a value of `shape`. It may add to
// `lookups`.
Index First(Value x, const Taps& taps, const Shape& shape, int axis,
            std::vector<Value>& lookups) {
  if (auto index = FirstAsIndex(taps, x.dim(axis), Axes(shape)[axis])) {
    return *index;
  }
  lookups.push_back(Table(x.builder(), DType::kInt32, taps.first,
                          static_cast<int>(shape.size()), axis));
  return Builder::Lookup(shape, static_cast<int>(lookups.size()) - 1);
}

// Nearest and bilinear: both axes at once, with nothing to store between.
Value ResizeDirectly(Value x, const Taps& rows, const Taps& columns,
                     const Shape& shape) {
  Builder& g = x.builder();
  const Coords i = Axes(shape);
  std::vector<Value> lookups;
  const Index top = First(x, rows, shape, 1, lookups);
  const Index left = First(x, columns, shape, 2, lookups);
  const auto at = [&](int dy, int dx) {
    const Value pixel =
        g.Gather(x, shape, lookups, {i[0], top + dy, left + dx, i[3]});
    return rows.count == 1 ? pixel : g.Cast(pixel, DType::kFloat32);
  };
  if (rows.count == 1) return at(0, 0);
  const auto blend = [&](Value a, Value b, const Taps& taps, int axis) {
    std::vector<double> second;
    for (size_t k = 1; k < taps.weights.size(); k += 2) {
      second.push_back(taps.weights[k]);
    }
    return a + (b - a) * Table(g, DType::kFloat32, second, 4, axis);
  };
  return blend(blend(at(0, 0), at(0, 1), columns, 2),
               blend(at(1, 0), at(1, 1), columns, 2), rows, 1);
}

Value ResizeAxis(Value x, const Taps& taps, int axis) {
  Builder& g = x.builder();
  Shape all = x.shape();
  all[axis] = static_cast<int>(taps.first.size());
  all.push_back(taps.count);
  Coords coords = Axes(all);
  std::vector<Value> lookups;
  coords[axis] = First(x, taps, all, axis, lookups) + coords.back();
  coords.pop_back();
  return g.Contract(
      g.Cast(g.Gather(x, all, lookups, coords), DType::kFloat32),
      Table(g, DType::kFloat32, taps.weights, 5, axis, taps.count), 1);
}

}  // namespace

Value Resize(Value x, int height, int width, const ResizeOptions& options) {
  if (!x) return x;
  Builder& g = x.builder();
  const auto [batch, in_height, in_width, channels] = x.dims<4>();
  const auto refuse = [&](const char* why) {
    return g.Fail(absl::InvalidArgumentError(
        absl::StrCat("cannot resize ", ToString(x.shape()), " to a height of ",
                     height, " and a width of ", width, ": ", why)));
  };
  const int in[] = {in_height, in_width};
  const int out[] = {height, width};
  std::optional<Taps> taps[2];
  for (int axis = 0; axis < 2; ++axis) {
    if (std::min(in[axis], out[axis]) < 1 || out[axis] > kMaxSide) {
      return refuse("a side must be from 1 to 4194304");
    }
    const Line line = LineOf(in[axis], out[axis], axis, options);
    if (!std::isfinite(line.At(out[axis]))) {
      return refuse("the scale and offset must be finite");
    }
    taps[axis] = options.filter <= ResizeFilter::kNearestRound
                     ? NearestTaps(in[axis], out[axis], line, options)
                     : FilterTaps(in[axis], out[axis], line, options);
    if (!taps[axis]) return refuse("the filter is too wide");
  }
  if (std::max(taps[0]->count, taps[1]->count) <= 2) {
    return ResizeDirectly(x, *taps[0], *taps[1],
                          {batch, height, width, channels});
  }
  return ResizeAxis(ResizeAxis(x, *taps[0], 1), *taps[1], 2);
}

}  // namespace glinfer
