// Convolutions. Each is one contraction of two views: of the input, which gives
// zero outside, and of the filter as it is stored.

#include <algorithm>
#include <vector>

#include "ops/context.h"
#include "ops/families.h"
#include "ops/window.h"

namespace glinfer::ops {
namespace {

// `x` where `flag` is 0, and zero where it is positive. Being a view, this
// costs one more test of bounds.
Value ZeroWhere(Builder& g, Value x, const Index& flag) {
  if (flag.hi() == 0) return x;
  Shape column = x.shape();
  column.push_back(1);
  Coords at = Axes(x.shape());
  const Value padded = g.View(x, column, at);
  at.push_back(flag);
  return g.View(padded, x.shape(), at, 0);
}

// Sums x[x_at] * filter[filter_at] over the last `summed` axes of `all`.
struct Convolution {
  absl::Status Write(OpContext& op, const Shape& all, int summed,
                     const Coords& x_at, const Coords& filter_at) const {
    Builder& g = op.g;
    RETURN_IF_ERROR(g.status());
    // A term past the filter's end must be zero even if the input is infinite.
    // Where that holds for whole sums, they are cheaper to clear than terms.
    Index past = 0;
    for (int axis = 0; axis < filter.values.rank() && !x.bytes; ++axis)
      past = past + filter_at[axis] / std::max(filter.values.dim(axis), 1);
    const int kept = static_cast<int>(all.size()) - summed;
    const bool by_term = past.Uses(kept, INT32_MAX);
    Value sum = SumProducts(
        x, ZeroWhere(g, g.View(x.values, all, x_at, 0), by_term ? past : 0),
        filter, g.View(filter.values, all, filter_at, 0), summed);
    if (!by_term && past.hi() > 0)
      sum = Select(Equal(g.Iota(sum.shape(), past), 0), sum, 0);
    // The CPU's only kernels for volumes saturate.
    if (x.values.rank() == 5) sum = op.Saturate(sum);
    return op.OutSum(sum, x.scale * filter.scale, bias);
  }

  Factor x;
  Factor filter;
  int bias;
};

absl::Status Conv2d(OpContext& op) {
  const Convolution conv = {op.FactorOf(0), op.FactorOf(1, 0), 2};
  const auto [n, h, w, channels] = conv.x.values.dims<4>();
  const auto [co, kh, kw, ci] = conv.filter.values.dims<4>();
  const int groups = ci > 0 ? channels / ci : 0;
  REQUIRE(groups > 0 && channels % ci == 0 && co > 0 && co % groups == 0,
          "the filter ", ToString(op.Dims(1)), " does not fit ", channels,
          " channels");
  const Window y = MakeWindow(op, 'h', h, kh);
  const Window x = MakeWindow(op, 'w', w, kw);
  const Shape all = {n, y.positions, x.positions, co, kh, kw, ci};
  const Coords i = Axes(all);
  const Index channel = i[3] / (co / groups) * ci + i[6];
  return conv.Write(op, all, 3,
                    {i[0], y.At(i[1], i[4]), x.At(i[2], i[5]), channel},
                    {i[3], i[4], i[5], i[6]});
}

absl::Status DepthwiseConv2d(OpContext& op) {
  const Convolution conv = {op.FactorOf(0), op.FactorOf(1, 3), 2};
  const auto [n, h, w, ci] = conv.x.values.dims<4>();
  const auto [one, kh, kw, co] = conv.filter.values.dims<4>();
  REQUIRE(one == 1 && ci > 0 && co > 0 && co % ci == 0, "the filter ",
          ToString(op.Dims(1)), " does not fit ", ci, " channels");
  const Window y = MakeWindow(op, 'h', h, kh);
  const Window x = MakeWindow(op, 'w', w, kw);
  const Shape all = {n, y.positions, x.positions, co, kh, kw};
  const Coords i = Axes(all);
  return conv.Write(
      op, all, 2, {i[0], y.At(i[1], i[4]), x.At(i[2], i[5]), i[3] / (co / ci)},
      {0, i[4], i[5], i[3]});
}

absl::Status Conv3d(OpContext& op) {
  const Convolution conv = {op.FactorOf(0), op.FactorOf(1, 4), 2};
  const auto [n, d, h, w, channels] = conv.x.values.dims<5>();
  const auto [kd, kh, kw, ci, co] = conv.filter.values.dims<5>();
  REQUIRE(ci == channels, "the filter ", ToString(op.Dims(1)), " does not fit ",
          channels, " channels");
  const Window z = MakeWindow(op, 'd', d, kd);
  const Window y = MakeWindow(op, 'h', h, kh);
  const Window x = MakeWindow(op, 'w', w, kw);
  const Shape all = {n,  z.positions, y.positions, x.positions, co,
                     kd, kh,          kw,          ci};
  const Coords i = Axes(all);
  return conv.Write(
      op, all, 4,
      {i[0], z.At(i[1], i[5]), y.At(i[2], i[6]), x.At(i[3], i[7]), i[8]},
      {i[5], i[6], i[7], i[8], i[4]});
}

// A transposed convolution's window slides over its output, and each input is
// one of its positions. Output y takes tap k of position p where
// y + padding = p * stride + k * dilation. Undilated, only every stride-th tap
// can meet y, and step j of the sum visits just those.
struct TransposedWindow {
  int steps() const {
    return w.dilation == 1 ? CeilDiv(w.taps, w.stride) : w.taps;
  }

  Index Tap(const Index& y, const Index& j) const {
    return w.dilation == 1 ? (y + w.padding) % w.stride + j * w.stride : j;
  }

  // Negative, and so outside the input, where no position has this tap at y.
  Index Position(const Index& y, const Index& j) const {
    if (w.dilation == 1) return (y + w.padding) / w.stride - j;
    const Index start = y + w.padding - j * w.dilation;
    const Index position = start / w.stride;
    return position - Clamp(start % w.stride, 0, 1) * (position.hi() + 1);
  }

  Window w;
};

// The window over an output of `size`, whose positions must be the `inputs`.
TransposedWindow MakeTransposedWindow(OpContext& op, char axis, int size,
                                      int taps, int inputs) {
  const Window w = MakeWindow(op, axis, op.Size(size), taps);
  if (w.positions != inputs) {
    op.g.Fail(Refusal("its output shape has a side of ", size,
                      ", which needs an input side of ", w.positions, ", not ",
                      inputs));
  }
  return {w};
}

absl::Status Transposed2d(OpContext& op, const Convolution& conv, int out_h,
                          int out_w) {
  const auto [n, h, w, channels] = conv.x.values.dims<4>();
  const auto [co, kh, kw, ci] = conv.filter.values.dims<4>();
  REQUIRE(ci == channels, "the filter ", ToString(op.Dims(1)), " does not fit ",
          channels, " channels");
  const TransposedWindow y = MakeTransposedWindow(op, 'h', out_h, kh, h);
  const TransposedWindow x = MakeTransposedWindow(op, 'w', out_w, kw, w);
  const Shape all = {n, y.w.input, x.w.input, co, y.steps(), x.steps(), ci};
  const Coords i = Axes(all);
  return conv.Write(
      op, all, 3, {i[0], y.Position(i[1], i[4]), x.Position(i[2], i[5]), i[6]},
      {i[3], y.Tap(i[1], i[4]), x.Tap(i[2], i[5]), i[6]});
}

absl::Status TransposeConv(OpContext& op) {
  const Shape shape = op.Ints(0);
  REQUIRE(shape.size() == 4 && shape[0] == op.Stored(2).dim(0) &&
              shape[3] == op.Stored(1).dim(0),
          "the output shape ", ToString(shape), " does not fit its inputs");
  return Transposed2d(op, {op.FactorOf(2), op.FactorOf(1, 0), 3}, shape[1],
                      shape[2]);
}

// Several sizes of output fit one input. The model's own shapes say which.
absl::Status Convolution2dTransposeBias(OpContext& op) {
  const Convolution conv = {op.FactorOf(0), op.FactorOf(1, 0), 2};
  const Shape& declared_in = op.input(0).dims;
  const Shape& declared_out = op.output().dims;
  const auto size = [&](int axis, const char* stride_name) {
    const int64_t stride = op.options.Int(stride_name);
    const int64_t in = conv.x.values.dim(axis);
    if (declared_in.size() == 4 && declared_out.size() == 4) {
      return op.Size(declared_out[axis] + (in - declared_in[axis]) * stride);
    }
    return op.Size(op.options.Int("padding") == static_cast<int>(Padding::kSame)
                       ? in * stride
                       : (in - 1) * stride + conv.filter.values.dim(axis));
  };
  return Transposed2d(op, conv, size(1, "stride_h"), size(2, "stride_w"));
}

absl::Status Conv3dTranspose(OpContext& op) {
  const Convolution conv = {op.FactorOf(2), op.FactorOf(1, 3), 3};
  const auto [kd, kh, kw, co, ci] = conv.filter.values.dims<5>();
  const auto [n, d, h, w, channels] = conv.x.values.dims<5>();
  Shape all = op.Ints(0);
  REQUIRE(all.size() == 5 && all[0] == n && all[4] == co && ci == channels,
          "the output shape ", ToString(all), " does not fit its inputs");
  const TransposedWindow z = MakeTransposedWindow(op, 'd', all[1], kd, d);
  const TransposedWindow y = MakeTransposedWindow(op, 'h', all[2], kh, h);
  const TransposedWindow x = MakeTransposedWindow(op, 'w', all[3], kw, w);
  RETURN_IF_ERROR(op.g.status());
  all.insert(all.end(), {z.steps(), y.steps(), x.steps(), ci});
  const Coords i = Axes(all);
  return conv.Write(
      op, all, 4,
      {i[0], z.Position(i[1], i[5]), y.Position(i[2], i[6]),
       x.Position(i[3], i[7]), i[8]},
      {z.Tap(i[1], i[5]), y.Tap(i[2], i[6]), x.Tap(i[3], i[7]), i[4], i[8]});
}

}  // namespace

std::vector<OpDef> ConvolutionOps() {
  constexpr Field kPadding = {"padding", Field::kMode, 0};
  constexpr Field kStrideW = {"stride_w", Field::kInt, 1};
  constexpr Field kStrideH = {"stride_h", Field::kInt, 2};
  const std::initializer_list<Field> volume = {
      kPadding,
      {"stride_w", Field::kInt, 2},
      {"stride_h", Field::kInt, 3},
      {"stride_d", Field::kInt, 1},
      {"dilation_w", Field::kInt, 6, 1},
      {"dilation_h", Field::kInt, 7, 1},
      {"dilation_d", Field::kInt, 5, 1},
      ActivationField(4)};
  return {
      OpDef(3, "CONV_2D", 8, Conv2d)
          .Inputs(2, 3)
          .Types(kReals)
          .With(1, {kPadding,
                    kStrideW,
                    kStrideH,
                    ActivationField(3),
                    {"dilation_w", Field::kInt, 4, 1},
                    {"dilation_h", Field::kInt, 5, 1},
                    {"quantized_bias_type", Field::kUnused, 6}}),
      OpDef(4, "DEPTHWISE_CONV_2D", 7, DepthwiseConv2d)
          .Inputs(2, 3)
          .Types(kReals)
          .With(2,
                {kPadding,
                 kStrideW,
                 kStrideH,
                 {"depth_multiplier", Field::kInt, 3},  // Shapes overrule it.
                 ActivationField(4),
                 {"dilation_w", Field::kInt, 5, 1},
                 {"dilation_h", Field::kInt, 6, 1}}),
      OpDef(67, "TRANSPOSE_CONV", 5, TransposeConv)
          .Inputs(3, 4)
          .Types(kReals, 2)
          .With(49, {kPadding,
                     kStrideW,
                     kStrideH,
                     ActivationField(3).SinceTflite214(4),
                     {"quantized_bias_type", Field::kUnused, 4}})
          .Limits("static output shape"),
      OpDef(132, "CONV_3D", 1, Conv3d)
          .Inputs(2, 3)
          .Types(kFloats)
          .With(106, volume),
      OpDef(141, "CONV_3D_TRANSPOSE", 1, Conv3dTranspose)
          .Inputs(3, 4)
          .Types(kFloats, 2)
          .With(106, volume)
          .Limits("static output shape"),
      OpDef(kCustomCode, "Convolution2DTransposeBias", 1,
            Convolution2dTransposeBias)
          .Inputs(2, 3)
          .Types(kFloats)
          .WithCustom(OptionsFormat::kRawStruct,
                      {kPadding, kStrideW, kStrideH}),
  };
}

}  // namespace glinfer::ops
