// The Fourier transform and complex numbers, which are pairs on the last axis.

#include <algorithm>
#include <cmath>
#include <complex>
#include <vector>

#include "ops/context.h"
#include "ops/families.h"

namespace glinfer::ops {
namespace {

constexpr int kLongest = 1 << 20;
// Bounds on the numbers in one matrix, and on the multiplications below which a
// matrix product beats the dispatches of a fast transform.
constexpr int64_t kLargestMatrix = 1 << 21;
constexpr int64_t kDirectWork = 1 << 25;

// exp(-2 pi i t / n), which is exact at each quarter turn.
std::complex<double> Turn(int64_t t, int n) {
  const std::complex<double> turn =
      std::polar(1.0, -2 * M_PI * static_cast<double>(t) / n);
  if (4 * t % n != 0) return turn;
  return {std::round(turn.real()), std::round(turn.imag())};
}

// The matrix that multiplies by exp(-2 pi i k t / n), as [k, part of the
// product, part of the operand, t]. A real operand has one part.
Value Rotations(Builder& g, int n, int rows, int parts, int columns) {
  std::vector<std::complex<double>> turns(n);
  for (int i = 0; i < n; ++i) turns[i] = Turn(i, n);
  std::vector<double> values;
  for (int64_t k = 0; k < rows; ++k) {
    for (int to = 0; to < 2; ++to) {
      for (int from = 0; from < parts; ++from) {
        for (int t = 0; t < columns; ++t) {
          const std::complex<double> turn = turns[k * t % n];
          values.push_back(to == from ? turn.real()
                                      : (to - from) * turn.imag());
        }
      }
    }
  }
  return g.Constant(DType::kFloat32, {rows, 2, parts, columns}, values);
}

// The first `bins` of the n-point transform along axis 2 of x[outer, parts, m,
// inner], which is zero from m to n. Gives [outer, bins, 2, inner].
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

// Whether one matrix is best for `count` transforms of `inputs` numbers each.
bool IsShort(int64_t count, int64_t inputs, int64_t bins) {
  const int64_t matrix_size = std::max<int64_t>(2 * bins * inputs, 1);
  return matrix_size <= kLargestMatrix && count <= kDirectWork / matrix_size;
}

// The transform of x[count, h, w] to [count, rows, bins, 2], by matrices.
Value ByMatrices(OpContext& op, Value x, int rows, int length) {
  Builder& g = op.g;
  const auto [count, h, w] = x.dims<3>();
  // Down the columns first, which leaves each row's two parts side by side.
  x = g.Reshape(x, {count, 1, h, w});
  if (rows != 1 || h != 1) x = DirectTransform(g, x, rows, rows);
  x = g.Reshape(x, {op.Size(int64_t{count} * rows), x.dim(2), w, 1});
  return DirectTransform(g, x, length, length / 2 + 1);
}

// The transform of each row of x[count, 2n], which holds n complex numbers.
Value FastTransform(OpContext& op, Value x) {
  Builder& g = op.g;
  const auto [count, size] = x.dims<2>();
  const int n = size / 2;
  if (n <= 1) return x;
  if (n >= 4 && n <= kLongestFourier) return g.Fourier(x);
  // The even bins are the transform of the sum of the row's two halves, and the
  // odd ones that of their difference, with number t turned by t / n.
  std::vector<double> weights;
  for (int i = 0; i < 2 * n; ++i) {
    const int t = i < n ? 0 : (i - n) / 2;
    const std::complex<double> turn = Turn(t, n) * Turn(i % 2, 4);
    weights.insert(weights.end(), {turn.real(), -turn.imag()});
  }
  const Shape all = {op.Size(int64_t{2} * count), n, 2, 2};
  const Coords i = Axes(all);
  const Value table = g.Constant(DType::kFloat32, {2, n, 2}, weights);
  const Value signs = g.Constant(DType::kFloat32, {2, 2}, {1, 1, 1, -1});
  const Value halves = g.KeepInFp32(
      g.Contract(g.View(x, all, {i[0] / 2, i[2] * n + i[1] / 2 * 2 + i[3]}),
                 g.View(table, all, {i[0] % 2, i[1], i[3]}) *
                     g.View(signs, all, {i[0] % 2, i[2]}),
                 2));
  const Coords k = Axes(x.shape());
  return g.View(FastTransform(op, halves), x.shape(),
                {k[0] * 2 + k[1] / 2 % 2, k[1] / 4 * 2 + k[1] % 2});
}

// As ByMatrices. Each two neighbours in a row pass as one complex number, and
// the transforms of the even and the odd columns are told apart afterwards.
Value ByButterflies(OpContext& op, Value x, int rows, int length) {
  Builder& g = op.g;
  const int count = x.dim(0);
  const int n = std::max(length / 2, 1);
  const Shape columns = {op.Size(int64_t{count} * n), 2 * rows};
  const Shape across = {op.Size(int64_t{count} * rows), 2 * n};
  if (!g.status().ok()) return {};
  const Coords c = Axes(columns);
  x = g.View(x, columns, {c[0] / n, c[1] / 2, c[0] % n * 2 + c[1] % 2}, 0);
  const Coords r = Axes(across);
  x = g.View(FastTransform(op, x), across,
             {r[0] / rows * n + r[1] / 2, r[0] % rows * 2 + r[1] % 2});
  x = FastTransform(op, x);

  // Bin k is (1 - i w) / 2 times z[k], and (1 + i w) / 2 times the conjugate of
  // z[-k], where w turns by k / 2n.
  const Shape shape = {count, rows, length / 2 + 1, 2};
  const Coords k = Axes(shape);
  Value sum;
  for (const int sign : {1, -1}) {
    for (const int part : {0, 1}) {
      std::vector<double> weights;
      for (int64_t bin = 0; bin < shape[2]; ++bin) {
        const std::complex<double> weight =
            (1.0 + Turn(2 * bin + n * sign, 4 * n)) * Turn(-part * sign, 4) /
            2.0;
        weights.insert(weights.end(), {weight.real(), weight.imag()});
      }
      const Value term = g.View(x, shape,
                                {k[0] * rows + (k[1] * sign + rows) % rows,
                                 (k[2] * sign + n) % n * 2 + part}) *
                         g.Constant(DType::kFloat32, {shape[2], 2}, weights);
      sum = sum ? sum + term : term;
    }
  }
  return sum;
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
  x = g.Reshape(x, {n, h, w});
  const bool is_short =
      IsShort(int64_t{n} * w, h, lengths[0]) &&
      IsShort(int64_t{n} * lengths[0], lengths[0] > 1 ? 2 * w : w, bins);
  x = (is_short ? ByMatrices : ByButterflies)(op, x, lengths[0], lengths[1]);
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
