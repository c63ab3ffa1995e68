// The Fourier transform and complex numbers, which are pairs on the last axis.

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/context.h"
#include "ops/families.h"

namespace glinfer::ops {
namespace {

// Up to this length one matrix product beats the dispatches of two smaller
// ones.
constexpr int kLongestDirect = 512;
constexpr int kLongest = 1 << 20;

// For k < rows and t < columns, the matrix that multiplies by
// exp(-2 pi i k t / n), as [k, part of the product, t, part of the operand].
Value Rotations(Builder& g, int n, int rows, int columns, int parts) {
  std::vector<double> cosines(n);
  std::vector<double> sines(n);
  for (int i = 0; i < n; ++i) {
    cosines[i] = std::cos(2 * M_PI * i / n);
    sines[i] = std::sin(2 * M_PI * i / n);
  }
  std::vector<double> values;
  for (int64_t k = 0; k < rows; ++k) {
    for (const bool imaginary : {false, true}) {
      for (int t = 0; t < columns; ++t) {
        const int64_t turn = k * t % n;
        values.push_back(imaginary ? -sines[turn] : cosines[turn]);
        if (parts == 2)
          values.push_back(imaginary ? cosines[turn] : sines[turn]);
      }
    }
  }
  return g.Constant(DType::kFloat32, {rows, 2, columns, parts}, values);
}

// The first `bins` of the n-point transform of each row of x[rows, m, parts],
// which is real with one part and zero from m to n. Gives [rows, bins, 2].
Value Transform(OpContext& op, Value x, int n, int bins) {
  Builder& g = op.g;
  const auto [rows, m, parts] = x.dims<3>();
  if (n <= kLongestDirect) {
    const Value matrix =
        g.Reshape(Rotations(g, n, bins, m, parts), {2 * bins, m * parts});
    const Value sums =
        g.Contract(g.Reshape(x, {rows, 1, m * parts}), matrix, 1);
    return g.Reshape(sums, {rows, bins, 2});
  }
  // Cooley and Tukey: with t = t1 * b + t2 and k = k1 + k2 * a, transform over
  // t1, rotate by k1 * t2, and transform over t2.
  int a = 1;
  while (a * a < n) a *= 2;
  const int b = n / a;
  const Shape by_t2 = {op.Size(int64_t{rows} * b), a, parts};
  const Coords i = Axes(by_t2);
  Value y = Transform(
      op, g.View(x, by_t2, {i[0] / b, i[1] * b + i[0] % b, i[2]}, 0), a, a);
  y = g.Transpose(g.Reshape(y, {rows, b, a, 1, 2}), {0, 2, 1, 3, 4});
  y = g.Contract(y, g.Transpose(Rotations(g, n, a, b, 2), {0, 2, 1, 3}), 1);
  y = Transform(op, g.Reshape(y, {op.Size(int64_t{rows} * a), b, 2}), b, b);
  const Shape shape = {rows, bins, 2};
  const Coords k = Axes(shape);
  return g.View(y, shape, {k[0] * a + k[1] % a, k[1] / a, k[2]});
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
  x = Transform(op, g.Reshape(x, {n * h, w, 1}), lengths[1], bins);
  if (lengths[0] != 1 || h != 1) {
    x = g.Transpose(g.Reshape(x, {n, h, bins, 2}), {0, 2, 1, 3});
    x = g.Reshape(x, {op.Size(int64_t{n} * bins), h, 2});
    x = Transform(op, x, lengths[0], lengths[0]);
    x = g.Transpose(g.Reshape(x, {n, bins, lengths[0], 2}), {0, 2, 1, 3});
  }
  shape.insert(shape.end(), {lengths[0], bins, 2});
  return op.OutStored(g.Reshape(x, shape));
}

Value Component(OpContext& op, int part) {
  return op.g.Reshape(op.g.Slice(op.Stored(0), -1, part, 1), op.Dims(0));
}

absl::Status Real(OpContext& op) { return op.Out(Component(op, 0)); }

absl::Status Imag(OpContext& op) { return op.Out(Component(op, 1)); }

absl::Status ComplexAbs(OpContext& op) {
  const Value re = Component(op, 0);
  const Value im = Component(op, 1);
  return op.Out(Apply(Function::kSqrt, {re * re + im * im}));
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
