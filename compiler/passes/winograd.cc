#include "compiler/passes/winograd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "common/builder.h"
#include "compiler/passes/precision.h"

namespace glinfer::compiler {
namespace {

constexpr int kTaps = 3;
constexpr int kResults = 4;                    // Along a side of a patch,
constexpr int kPoints = kResults + kTaps - 1;  // and the inputs that they take.

// Toom and Cook's matrices, row-major. Along one axis, a patch of results is
// output * ((filter * taps) . (input * pixels)).
struct Transforms {
  Transforms() {
    // With infinity as the last. These keep the rounding errors small.
    constexpr std::array<double, kPoints - 1> kAt = {0, M_SQRT1_2, -M_SQRT1_2,
                                                     M_SQRT2, -M_SQRT2};
    for (int j = 0; j < kPoints; ++j) {
      const bool is_finite = j + 1 < kPoints;
      // The polynomial whose roots are all the other points, and its value
      // here.
      double* const row = &input[size_t{1} * j * kPoints];
      row[0] = 1;
      double value = 1;
      for (int other = 0; other + 1 < kPoints; ++other) {
        if (other == j) continue;
        for (int i = kPoints; i-- > 0;)
          row[i] = (i > 0 ? row[i - 1] : 0) - kAt[other] * row[i];
        if (is_finite) value *= kAt[j] - kAt[other];
      }
      const auto power = [&](int i, int count) {
        return is_finite ? std::pow(kAt[j], i) : i + 1 == count ? 1 : 0;
      };
      for (int i = 0; i < kTaps; ++i)
        filter[j][i] = static_cast<float>(power(i, kTaps) / value);
      for (int i = 0; i < kResults; ++i)
        output[i * kPoints + j] = power(i, kResults);
    }
  }

  std::vector<double> input = std::vector<double>(size_t{kPoints} * kPoints);
  std::vector<double> output = std::vector<double>(size_t{kResults} * kPoints);
  float filter[kPoints][kTaps];
};

// result[n, y, x, o] sums image[n, y + top + i, x + left + j, c] *
// filter[o, i, j, c], with zeros outside the image.
struct Convolution {
  NodeId image;
  const Node* filter;
  int64_t top;
  int64_t left;
};

std::optional<Convolution> Match(const Graph& graph, const Node& node) {
  if (node.op != Op::kReduce || node.rank() != 4 || node.is_static ||
      !IsContraction(graph, node))
    return std::nullopt;
  const Node& product = graph[node.operands[0]];
  const Node& window = graph[product.operands[0]];
  const Node& taps = graph[product.operands[1]];
  if (product.rank() != 7 || window.op != Op::kView || taps.op != Op::kView ||
      window.coords.size() != 4)
    return std::nullopt;
  const Node* filter = &graph[taps.operands[0]];
  if (filter->op == Op::kMap && filter->function == Function::kCast)
    filter = &graph[filter->operands[0]];
  const Coords i = Axes(product.shape);
  const Convolution found = {window.operands[0], filter,
                             window.coords[1].constant(),
                             window.coords[2].constant()};
  const bool matches =
      filter->op == Op::kConstant && IsFloat(filter->type) &&
      filter->shape == Shape{node.shape[3], kTaps, kTaps, product.shape[6]} &&
      ReducedShape(graph, node) ==
          Shape{kTaps, kTaps, graph[found.image].shape[3]} &&
      taps.coords == Coords{i[3], i[4], i[5], i[6]} &&
      window.fill.value_or(0) == 0 &&
      window.coords ==
          Coords{i[0], i[1] + i[4] + found.top, i[2] + i[5] + found.left, i[6]};
  return matches ? std::optional(found) : std::nullopt;
}

// The transforms cost two dispatches, and more bytes to move and to hold.
bool Pays(const Shape& result, int depth, const DeviceInfo& device) {
  // Nanoseconds of one core, and of the whole GPU for the dispatches.
  constexpr double kProduct = 0.011;
  constexpr double kByte = 0.045;
  constexpr double kDispatches = 9000;
  constexpr double kLeastGain = 1.3;
  const double points = 1.0 * kPoints * kPoints;
  const double patches = 1.0 * result[0] * CeilDiv(result[1], kResults) *
                         CeilDiv(result[2], kResults);
  const double pairs = 1.0 * depth * result[3];
  const double direct =
      kProduct * kTaps * kTaps * depth * static_cast<double>(Elements(result));
  const double transformed =
      points * (kProduct * patches * pairs +
                kByte * 4 * (2 * patches * (depth + result[3]) + pairs));
  const double largest =
      points * std::max(pairs, patches * (std::max(depth, result[3]) + 3));
  return direct >
             kLeastGain * (transformed + kDispatches * device.compute_units) &&
         4 * largest < static_cast<double>(std::min<int64_t>(
                           device.max_block_bytes, INT32_MAX)) /
                           2;
}

const Transforms& GetTransforms() {
  static const Transforms* const kTransforms = new Transforms;
  return *kTransforms;
}

// From [co, 3, 3, ci] to [co, 6, 6, ci].
std::shared_ptr<const void> TransformFilter(const void* filter, DType type,
                                            size_t co, size_t ci) {
  const auto& along = GetTransforms().filter;
  const std::shared_ptr<float[]> result(new float[co * ci * kPoints * kPoints]);
  std::vector<float> taps(ci * kTaps * kTaps);
  for (size_t o = 0; o < co; ++o) {
    for (size_t i = 0; i < taps.size(); ++i) {
      taps[i] = static_cast<float>(
          LoadElement(filter, type, static_cast<int64_t>(o * taps.size() + i)));
    }
    for (int point = 0; point < kPoints * kPoints; ++point) {
      float* const row = &result[(o * kPoints * kPoints + point) * ci];
      std::fill_n(row, ci, 0);
      for (int tap = 0; tap < kTaps * kTaps; ++tap) {
        const float weight = along[point / kPoints][tap / kTaps] *
                             along[point % kPoints][tap % kTaps];
        for (size_t c = 0; weight != 0 && c < ci; ++c)
          row[c] += weight * taps[tap * ci + c];
      }
    }
  }
  return {result, result.get()};
}

// The size of an ordinary element of `image`: the mean over the channels of a
// pixel, and then the geometric mean over a few pixels, which one huge value
// hardly moves.
Value TypicalSize(Value image) {
  constexpr int kSamples = 16;
  Builder& g = image.builder();
  const auto [n, height, width, channels] = image.dims<4>();
  const Shape all = {kSamples, channels};
  const Coords i = Axes(all);
  const auto spread = [&](const Index& sample, int size) {
    return (sample * 2 + 1) * size / (int64_t{2} * kSamples);
  };
  const Value pixels =
      g.View(image, all,
             {spread(i[0], n), spread(i[0] * 7 % kSamples, height),
              spread(i[0] * 11 % kSamples, width), i[1]});
  const Value sizes =
      g.ReduceLast(Function::kAdd, Apply(Function::kAbs, {pixels}), 1);
  const Value logs = Apply(Function::kLog, {sizes / channels + 1e-30});
  return Apply(Function::kExp,
               {g.ReduceLast(Function::kAdd, logs, 1) / kSamples});
}

// Each transform is two sums, one for each axis of a patch. The axis that a sum
// makes comes next to the channels, so that a thread reuses what it loads.
Value Convolve(Value image, const Convolution& conv, const Shape& result) {
  Builder& g = image.builder();
  const int n = result[0];
  const int rows = CeilDiv(result[1], kResults);
  const int columns = CeilDiv(result[2], kResults);
  const int patches = n * rows * columns;
  const int ci = image.dim(3);
  const int co = result[3];
  const Value input =
      g.Constant(DType::kFloat32, {kPoints, kPoints}, GetTransforms().input);
  const Value output =
      g.Constant(DType::kFloat32, {kResults, kPoints}, GetTransforms().output);
  const DType type = conv.filter->type;
  const Value filter = g.Constant(
      DType::kFloat32, {co, kPoints, kPoints, ci}, conv.filter->data,
      {"winograd", HostBytes(type, Elements(conv.filter->shape)),
       [=](const void* taps) { return TransformFilter(taps, type, co, ci); }});
  // Sums over the last axis of `all`. The transforms would magnify the rounding
  // of halves.
  const auto sum = [&](const Shape& all, Value a, const Coords& a_at, Value b,
                       const Coords& b_at) {
    return g.KeepInFp32(
        g.Contract(g.View(a, all, a_at, 0), g.View(b, all, b_at), 1));
  };

  Shape all = {patches, kPoints, kPoints, ci, kPoints};
  Coords i = Axes(all);
  const Coords patch = Unflatten(i[0], {n, rows, columns});
  Value x = sum(all, image,
                {patch[0], patch[1] * kResults + i[4] + conv.top,
                 patch[2] * kResults + i[1] + conv.left, i[3]},
                input, {i[2], i[4]});
  // The rounding of each input reaches every result of its patch. Up to this
  // many times the typical input, that stays near 1e-4 of a typical result.
  constexpr double kLargestOutlier = 8192;
  const Value scale = kGuardLimit / kLargestOutlier / TypicalSize(image);
  x = g.KeepInFp32(Apply(Function::kGuard, {x, x * scale}));
  x = sum(all, x, {i[0], i[4], i[1], i[3]}, input, {i[2], i[4]});

  i = Axes(all = {kPoints, kPoints, patches, co, ci});
  x = sum(all, x, {i[2], i[0], i[1], i[4]}, g.KeepInFp32(filter),
          {i[3], i[0], i[1], i[4]});

  i = Axes(all = {n, rows, columns, kPoints, kResults, co, kPoints});
  x = sum(all, x,
          {i[6], i[3], Flatten({i[0], i[1], i[2]}, {n, rows, columns}), i[5]},
          output, {i[4], i[6]});
  i = Axes(all = {n, result[1], result[2], co, kPoints});
  x = sum(all, x,
          {i[0], i[1] / kResults, i[2] / kResults, i[4], i[1] % kResults, i[3]},
          output, {i[2] % kResults, i[4]});
  // Only an infinity or a NaN is past the limit after this.
  return g.KeepInFp32(Apply(Function::kGuard, {x, x * 0x1p-114}));
}

}  // namespace

std::optional<Graph> UseWinograd(const Graph& graph, const DeviceInfo& device) {
  std::map<NodeId, Convolution> chosen;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::optional<Convolution> conv = Match(graph, graph[id]);
    if (conv && Pays(graph[id].shape, conv->filter->shape[3], device))
      chosen[id] = *conv;
  }
  if (chosen.empty()) return std::nullopt;
  return Builder::Rewrite(
      graph, [&](NodeId id, const std::vector<Value>& copies) {
        const auto found = chosen.find(id);
        return found == chosen.end() ? Value()
                                     : Convolve(copies[found->second.image],
                                                found->second, graph[id].shape);
      });
}

}  // namespace glinfer::compiler
