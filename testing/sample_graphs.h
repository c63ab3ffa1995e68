// Small graphs with the shapes of real networks, for tests of the compiler.

#ifndef GLINFER_TESTING_SAMPLE_GRAPHS_H_
#define GLINFER_TESTING_SAMPLE_GRAPHS_H_

#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include "common/builder.h"

namespace glinfer {

constexpr DType kFloat = DType::kFloat32;

inline std::vector<double> Noise(DType type, int64_t count) {
  std::minstd_rand random(count);
  std::vector<double> values(count);
  for (double& x : values) {
    x = static_cast<double>(random() % 201) - 100;
    x = Convert(IsFloat(type) ? x / 100 : x, type);
  }
  return values;
}

inline Value Weights(Builder& g, const Shape& shape, DType type = kFloat) {
  return g.Cast(g.Constant(type, shape, Noise(type, Elements(shape))), kFloat);
}

// With `channels` of 0 it is depthwise.
inline Value Convolve(Value x, int size, int stride, int channels,
                      DType type = kFloat) {
  Builder& g = x.builder();
  const auto [n, h, w, depth] = x.dims<4>();
  const int out = channels == 0 ? depth : channels;
  const int in = channels == 0 ? 1 : depth;
  const Shape all = {n, CeilDiv(h, stride), CeilDiv(w, stride), out, size, size,
                     in};
  const Coords i = Axes(all);
  const Value window =
      g.View(x, all,
             {i[0], i[1] * stride + i[4] - size / 2,
              i[2] * stride + i[5] - size / 2, channels == 0 ? i[3] : i[6]},
             0);
  const Value filter = g.View(Weights(g, {out, size, size, in}, type), all,
                              {i[3], i[4], i[5], i[6]});
  return Max(g.Contract(window, filter, 3) * (1.0 / size / std::sqrt(in)) +
                 Weights(g, {out}),
             -0.5);
}

inline Value Softmax(Value x) {
  Builder& g = x.builder();
  const Value e =
      Apply(Function::kExp, {x - g.Reduce(Function::kMax, x, {-1}, true)});
  return e / g.Reduce(Function::kAdd, e, {-1}, true);
}

inline void Residuals(Builder& g) {
  const Value x = Convolve(g.Input(kFloat, {1, 19, 22, 3}), 3, 2, 12);
  const Value y =
      x + Convolve(Convolve(Convolve(x, 1, 1, 22), 3, 1, 0), 1, 1, 12);
  g.Output(Convolve(Convolve(y, 5, 2, 0), 1, 1, 5));
  g.Output(y);
}

inline void SqueezeAndExcite(Builder& g) {
  const Value x = Convolve(g.Input(kFloat, {2, 33, 35, 8}), 3, 1, 0);
  const Value mean = g.Reduce(Function::kAdd, x, {1, 2}, true) / 1155;
  const Value gate = Convolve(Convolve(mean, 1, 1, 6), 1, 1, 8);
  g.Output(Convolve(x * Apply(Function::kLogistic, {gate}), 1, 1, 1));
}

inline void Attention(Builder& g) {
  const Value q = g.Input(kFloat, {2, 13, 1, 8});
  const Value k = g.Input(kFloat, {2, 1, 17, 8});
  const Value v = g.Transpose(g.Input(kFloat, {2, 1, 17, 12}), {0, 1, 3, 2});
  g.Output(g.Contract(g.Reshape(Softmax(g.Contract(q, k, 1)), {2, 13, 1, 17}),
                      v, 1));
}

// Enough keys for chunks, with a ragged last one, and a causal mask.
inline void LongAttention(Builder& g) {
  const Value q = g.Input(kFloat, {2, 70, 1, 8}) * 4;
  const Value k = g.Input(kFloat, {2, 1, 301, 8});
  const Value v = g.Transpose(g.Input(kFloat, {2, 1, 301, 12}), {0, 1, 3, 2});
  const Coords i = Axes({70, 301});
  const Value mask =
      Select(Less(g.Iota({70, 301}, i[1] - i[0] * 5), 1), 0, -3e38);
  const Value weights = Softmax(g.Contract(q, k, 1) + mask);
  g.Output(g.Contract(g.Reshape(weights, {2, 70, 1, 301}), v, 1));
}

// An inverted residual block, whose middle is wide enough for chunks.
inline void WideBlock(Builder& g) {
  const Value x = Convolve(g.Input(kFloat, {1, 9, 11, 8}), 1, 1, 274);
  g.Output(Convolve(Convolve(x, 3, 1, 0), 1, 1, 10));
}

inline void Heads(Builder& g) {
  const Value x = g.Input(kFloat, {1, 6, 6, 16});
  const Value wide =
      g.Concat({Convolve(x, 3, 1, 8), x, Convolve(x, 1, 1, 7)}, 3);
  g.Output(g.Concat({g.Reshape(Convolve(wide, 1, 1, 6), {1, 72, 3}),
                     g.Reshape(Convolve(wide, 3, 2, 9), {1, 27, 3})},
                    1));
}

// Each layer reads all earlier ones, and the last comes twice.
inline void DenseBlock(Builder& g) {
  Value x = Convolve(g.Input(kFloat, {1, 9, 10, 3}), 3, 1, 8);
  for (const int growth : {4, 8, 4})
    x = g.Concat({x, Convolve(Max(x, 0), 3, 1, growth)}, 3);
  const Value y = Convolve(x, 1, 1, 4);
  x = g.Concat({y, x, y, Convolve(y, 1, 1, 3)}, 3);
  g.Output(Convolve(x, 3, 1, 5) + Convolve(x, 1, 1, 5));
}

inline void NarrowTypes(Builder& g) {
  const Value x = g.Cast(g.Input(DType::kInt8, {1, 9, 7, 67}), kFloat) - 3;
  const Value y = Convolve(x, 3, 1, 8, DType::kInt8);
  g.Output(
      Convolve(Convolve(y, 3, 1, 64, DType::kInt4), 3, 2, 9, DType::kFloat16));
  g.Output(g.Cast(Clamp(x * 7, -999, 999), DType::kInt16));
  g.Output(g.Cast(g.Reduce(Function::kAdd, g.Cast(x, DType::kInt32), {1, 2}),
                  DType::kUint8));
}

inline void LongFoldsAndLookups(Builder& g) {
  const Value x = g.Input(kFloat, {3, 9001});
  const Value at = g.Input(DType::kInt32, {5, 3});
  g.Output(Softmax(x));
  g.Output(g.Gather(x, {5, 3}, {at},
                    {Axes({5, 3})[1], Builder::Lookup({5, 3}, 0) * 95}, -2));
  g.Output(g.Reduce(Function::kMin, x, {0, 1}));
}

inline void SortedRows(Builder& g) {
  const Value keys = g.Input(DType::kInt32, {7, 45}) / 9;
  const Value order = g.Sort(keys, g.Iota({45}, Axes({45})[0]));
  g.Output(order * 3 + keys);
  g.Output(g.Sort(g.Slice(order, 1, 5, 3), g.Slice(keys, 1, 0, 3)));
  const Value peak =
      Apply(Function::kAbs, {g.Iota({16}, Axes({16})[0] * 3 - 14)});
  g.Output(g.Sort(g.Slice(keys, 1, 0, 1) - peak, peak, /*is_bitonic=*/true));
}

inline void TransformedRows(Builder& g) {
  const Value x = g.Input(kFloat, {5, 64});
  const Value spectrum = g.Fourier(x * 0.25);
  g.Output(spectrum + x);
  for (const int size : {8, 32})
    g.Output(g.Fourier(g.Slice(spectrum, 1, 4, size)));
}

// Large enough for Winograd's transforms on a small GPU.
inline void WideConvolution(Builder& g) {
  g.Output(Convolve(g.Input(kFloat, {2, 31, 24, 62}), 3, 1, 61));
}

inline Graph Make(void (*build)(Builder&)) {
  Builder g;
  build(g);
  return std::move(g).Build().value();
}

}  // namespace glinfer

#endif  // GLINFER_TESTING_SAMPLE_GRAPHS_H_
