// The Fourier transform and complex numbers, which are pairs on the last axis.

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/context.h"
#include "ops/families.h"

namespace glinfer::ops {
namespace {

constexpr int kLongest = 1 << 20;
constexpr int kRadix = 16;
// Bounds on the numbers in one matrix, and on the multiplications below which a
// single matrix product beats the dispatches of several smaller ones.
constexpr int64_t kLargestMatrix = 1 << 21;
constexpr int64_t kDirectWork = 1 << 25;

// The matrix that multiplies by exp(-2 pi i k t / n), as [k, part of the
// product, part of the operand, t]. A real operand has one part.
Value Rotations(Builder& g, int n, int rows, int parts, int columns) {
  std::vector<double> cosines(n);
  std::vector<double> sines(n);
  for (int i = 0; i < n; ++i) {
    cosines[i] = std::cos(2 * M_PI * i / n);
    sines[i] = std::sin(2 * M_PI * i / n);
  }
  std::vector<double> values;
  for (int64_t k = 0; k < rows; ++k) {
    for (int to = 0; to < 2; ++to) {
      for (int from = 0; from < parts; ++from) {
        for (int t = 0; t < columns; ++t) {
          const int64_t turn = k * t % n;
          values.push_back(to == from ? cosines[turn]
                                      : (from - to) * sines[turn]);
        }
      }
    }
  }
  return g.Constant(DType::kFloat32, {rows, 2, parts, columns}, values);
}

// Transform, as one matrix product.
Value DirectTransform(Builder& g, Value x, int n, int bins) {
  const auto [outer, parts, m, inner] = x.dims<4>();
  const int terms = parts * m;
  const Value matrix =
      g.Reshape(Rotations(g, n, bins, parts, m), {2 * bins, terms});
  const Value columns =
      g.Transpose(g.Reshape(x, {outer, 1, terms, inner}), {0, 1, 3, 2});
  const Value sums =
      inner == 1
          ? g.Contract(g.Reshape(x, {outer, 1, terms}), matrix, 1)
          : g.Contract(columns, g.Reshape(matrix, {2 * bins, 1, terms}), 1);
  return g.Reshape(sums, {outer, bins, 2, inner});
}

// The first `bins` of the n-point transform along axis 2 of x[outer, parts, m,
// inner], which is zero from m to n. Gives [outer, bins, 2, inner].
Value Transform(OpContext& op, Value x, int n, int bins) {
  Builder& g = op.g;
  const auto [outer, parts, m, inner] = x.dims<4>();
  const int64_t matrix_size = int64_t{2} * bins * parts * m;
  if (!x) return x;
  if (n <= 2 * kRadix ||
      (matrix_size <= kLargestMatrix &&
       int64_t{outer} * inner <=
           kDirectWork / std::max<int64_t>(matrix_size, 1))) {
    return DirectTransform(g, x, n, bins);
  }
  // Cooley and Tukey. With t = t1 * b + t2 and k = k1 + k2 * a, sum over t1 and
  // turn by k1 * t2, which leaves a transform over t2 for each k1.
  const int a = std::min(kRadix, n / kRadix);
  const int b = n / a;
  const int row = op.Size(int64_t{b} * inner);
  const Shape all = {outer, a, 2, row, parts, CeilDiv(m, b)};
  const Coords i = Axes(all);
  const Value sums = g.Contract(
      g.View(g.Reshape(x, {outer, parts, op.Size(int64_t{m} * inner)}), all,
             {i[0], i[4], i[5] * row + i[3]}, 0),
      g.View(Rotations(g, a, a, parts, all[5]), all, {i[1], i[2], i[4], i[5]}),
      2);
  const Value twiddles = Rotations(g, n, a, 2, b);
  const Shape each = {a, 2, row};
  const Coords j = Axes(each);
  const Index t2 = j[2] / inner;
  const auto turned = [&](int part) {
    return g.Slice(sums, 2, part, 1) *
           g.View(twiddles, each, {j[0], j[1], part, t2});
  };
  const Value rest =
      Transform(op,
                g.Reshape(turned(0) + turned(1),
                          {op.Size(int64_t{outer} * a), 2, b, inner}),
                b, CeilDiv(bins, a));
  const Shape shape = {outer, bins, 2, inner};
  const Coords k = Axes(shape);
  return g.View(rest, shape, {k[0] * a + k[1] % a, k[1] / a, k[2], k[3]});
}

// The input is cropped or padded with zeros to the lengths of the transform.
absl::Status Rfft2d(OpContext& op) {
  Builder& g = op.g;
  Value x = op.In(0);
  const std::vector<int> lengths = op.Ints(1);
  const auto allowed = [](int n) {
    return n > 0 && n <= kLongest && (n & (n - 1)) == 0;
  };
  REQUIRE(x.rank() >= 2 && lengths.size() == 2 && allowed(lengths[0]) &&
              allowed(lengths[1]),
          "it needs two lengths that are powers of two, up to ", kLongest);
  const int h = std::min(x.dim(-2), lengths[0]);
  const int w = std::min(x.dim(-1), lengths[1]);
  const int bins = lengths[1] / 2 + 1;
  Shape shape = x.shape();
  shape.resize(shape.size() - 2);
  const int n = op.Size(Elements(shape));

  x = g.Slice(g.Slice(x, -2, 0, h), -1, 0, w);
  // Down the columns first, which leaves each row's two parts side by side.
  x = g.Reshape(x, {n, 1, h, w});
  if (lengths[0] != 1 || h != 1) {
    x = Transform(op, x, lengths[0], lengths[0]);
  }
  x = g.Reshape(x, {op.Size(int64_t{n} * lengths[0]), x.dim(2), w, 1});
  x = Transform(op, x, lengths[1], bins);
  shape.insert(shape.end(), {lengths[0], bins, 2});
  return op.OutStored(g.Reshape(x, shape));
}

Value Component(OpContext& op, int part) {
  return op.g.Reshape(op.g.Slice(op.Stored(0), -1, part, 1), op.Dims(0));
}

absl::Status Real(OpContext& op) { return op.Out(Component(op, 0)); }

absl::Status Imag(OpContext& op) { return op.Out(Component(op, 1)); }

absl::Status ComplexAbs(OpContext& op) {
  const Value re = Apply(Function::kAbs, {Component(op, 0)});
  const Value im = Apply(Function::kAbs, {Component(op, 1)});
  // A power of two keeps the squares of very large and small parts in range.
  const Value most = Max(NanAs(re, 0), NanAs(im, 0));
  const Value scale = Select(Less(0x1p40, most), 0x1p-80,
                             Select(Less(most, 0x1p-40), 0x1p80, 1));
  const auto square = [&](Value x) { return (x * scale) * (x * scale); };
  const Value size = Apply(Function::kSqrt, {square(re) + square(im)}) / scale;
  return op.Out(Select(Equal(most, INFINITY), most, size));
}

}  // namespace

std::vector<OpDef> FourierOps() {
  return {
      OpDef(131, "RFFT2D", 1, Rfft2d)
          .Inputs(2)
          .Types(kFloats)
          .Limits("static lengths, up to 1,048,576"),
      OpDef(134, "REAL", 1, Real).Types(kComplexes),
      OpDef(133, "IMAG", 1, Imag).Types(kComplexes),
      OpDef(135, "COMPLEX_ABS", 1, ComplexAbs).Types(kComplexes),
  };
}

}  // namespace glinfer::ops
