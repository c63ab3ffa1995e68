// Pools, and MediaPipe's pair of a max pool and its inverse.

#include <cmath>
#include <vector>

#include "ops/context.h"
#include "ops/families.h"
#include "ops/quantization.h"
#include "ops/segments.h"
#include "ops/tensor_values.h"
#include "ops/window.h"

namespace glinfer::ops {
namespace {

// The windows of a pool over an NHWC tensor.
class Pool {
 public:
  Pool(OpContext& op, Value x) : g_(op.g) {
    const auto [n, h, w, c] = x.dims<4>();
    y_ = MakeWindow(op, 'h', h, op.options.Int("filter_h"));
    x_ = MakeWindow(op, 'w', w, op.options.Int("filter_w"));
    all_ = {n, y_.positions, x_.positions, c, y_.taps, x_.taps};
  }

  // [n, y, x, c, row, column], with `padding` outside the input.
  Value Windows(Value x, double padding) const {
    const Coords i = Axes(all_);
    return g_.View(x, all_, {i[0], y_.At(i[1], i[4]), x_.At(i[2], i[5]), i[3]},
                   padding);
  }

  // Padding does not count.
  Value Mean(Value x) const {
    const Value count =
        Inside(y_, {y_.positions, 1, 1}) * Inside(x_, {x_.positions, 1});
    return g_.ReduceLast(Function::kAdd, Windows(x, 0), 2) * (1 / count);
  }

 private:
  // The taps that lie inside the input, for each position on the first axis.
  Value Inside(const Window& w, const Shape& shape) const {
    const Index position = Axes(shape)[0];
    const Index count = Clamp(w.At(position, w.taps), 0, w.input) -
                        Clamp(w.At(position, 0), 0, w.input);
    return g_.Cast(
        count.is_constant() ? g_.Iota({}, count) : g_.Iota(shape, count),
        DType::kFloat32);
  }

  Builder& g_;
  Window y_;
  Window x_;
  Shape all_;
};

// Pools work on the stored numbers. `y` is in those of the input.
absl::Status OutPooled(OpContext& op, Value y) {
  const Tensor& input = op.input(0);
  if (!IsQuantized(input)) return op.Out(op.Activate(y));
  if (SameQuantization(input, op.output()))
    return op.OutSteps(y - ZeroPoint(input));
  return op.Out(op.Activate(Dequantize(op.g, input, y)));
}

absl::Status MaxPool(OpContext& op) {
  const Value x = op.g.Cast(op.Stored(0), DType::kFloat32);
  const Function fold =
      IsFloat(op.Stored(0).type()) ? Function::kMaxOrNan : Function::kMax;
  return OutPooled(op,
                   op.g.ReduceLast(fold, Pool(op, x).Windows(x, -INFINITY), 2));
}

absl::Status AveragePool(OpContext& op) {
  const Value x = op.g.Cast(op.Stored(0), DType::kFloat32);
  const Value mean = Pool(op, x).Mean(x);
  if (!IsQuantized(op.input(0))) return OutPooled(op, mean);
  // Ties are frequent, and go away from zero.
  return OutPooled(op, Apply(Function::kRoundAway, {mean * (1 + 0x1p-21)}));
}

absl::Status L2Pool(OpContext& op) {
  const Value x = op.In(0);
  const Value root = Apply(Function::kSqrt, {Pool(op, x).Mean(x * x)});
  return op.Out(op.Saturate(op.Activate(root)));
}

// The second output is the winner's row-major place in its window. Among equal
// values the first by column wins, and a NaN wins only in the first place, as
// in XNNPACK.
absl::Status MaxPoolWithArgmax(OpContext& op) {
  constexpr int kPlaces = 1 << 15;
  Builder& g = op.g;
  const Value x = op.In(0);
  const Value taps = Pool(op, x).Windows(x, -INFINITY);
  const auto [n, h, w, c, rows, columns] = taps.dims<6>();
  REQUIRE(int64_t{rows} * columns <= kPlaces, "its window is too large");
  const Value first =
      g.Reshape(g.Slice(g.Slice(taps, 4, 0, 1), 5, 0, 1), {n, h, w, c});
  const Value greatest =
      g.ReduceLast(Function::kMax, NanAs(taps, -INFINITY), 2);
  const Value best = Select(IsNan(first), first, greatest);
  const Coords i = Axes({rows, columns});
  const Value keys = g.Iota(
      {rows, columns}, (i[1] * rows + i[0]) * kPlaces + i[0] * columns + i[1]);
  // Where no value equals the best, which is then NaN, the place is 0.
  const Value won = Equal(taps, g.Reshape(best, {n, h, w, c, 1, 1}));
  const Value key =
      g.ReduceLast(Function::kMin, Select(won, keys, kPlaces * kPlaces), 2);
  ASSIGN_OR_RETURN(const DType type, ValueType(op.output(1), {}));
  RETURN_IF_ERROR(op.Out(op.Activate(best)));
  return op.OutStored(
      g.Cast(Apply(Function::kBitAnd, {key, kPlaces - 1}), type), 1);
}

// LiteRT's form of the op, in which an int32 index is a row-major position in
// the output image. Where indices repeat, the last one wins.
absl::Status UnpoolToPositions(OpContext& op) {
  Builder& g = op.g;
  const auto [n, h, w, c] = op.In(0).dims<4>();
  const bool same =
      op.options.Int("padding") == static_cast<int>(Padding::kSame);
  const auto size = [&](int64_t in, const char* stride, const char* filter) {
    return op.Size((in - 1) * op.options.Int(stride) +
                   op.options.Int(same ? stride : filter));
  };
  const Shape shape = {n, size(h, "stride_h", "filter_h"),
                       size(w, "stride_w", "filter_w"), c};
  const int image = op.Size(Elements({shape[1], shape[2], c}));
  const int total = op.Size(Elements(shape));
  const int count = op.Size(Elements(op.Dims(0)));
  op.CheckIndices(op.Indices(1), image);
  const Value starts = g.Iota({n, 1, 1, 1}, Axes({n, 1, 1, 1})[0] * image);
  const Value writer = g.Reshape(
      LastWriters(g, g.Reshape(op.Indices(1) + starts, {count}), total), shape);
  return op.Out(g.Gather(g.Reshape(op.In(0), {count}), shape, {writer},
                         {Builder::Lookup(shape, 0)}, 0));
}

// Puts each value at the given place in its window, with zeros around it. That
// is MediaPipe's form of the op, whose places are floats.
absl::Status MaxUnpool(OpContext& op) {
  Builder& g = op.g;
  const Value values = op.In(0);
  const auto [n, h, w, c] = values.dims<4>();
  REQUIRE(op.Dims(1) == values.shape(), "its inputs differ in shape");
  if (op.input(1).type == TensorType::kInt32) return UnpoolToPositions(op);
  const int rows = op.options.Int("filter_h");
  const int columns = op.options.Int("filter_w");
  REQUIRE(rows > 0 && columns > 0 && rows == op.options.Int("stride_h") &&
              columns == op.options.Int("stride_w"),
          "its window must equal its stride");
  const Shape shape = {n, op.Size(int64_t{h} * rows),
                       op.Size(int64_t{w} * columns), c};
  const Coords i = Axes(shape);
  const Coords at = {i[0], i[1] / rows, i[2] / columns, i[3]};
  const Value place = g.Iota(shape, i[1] % rows * columns + i[2] % columns);
  const Value winner = g.View(g.Cast(op.Stored(1), DType::kInt32), shape, at);
  return op.Out(Select(Equal(winner, place), g.View(values, shape, at), 0));
}

}  // namespace

std::vector<OpDef> PoolingOps() {
  const std::initializer_list<Field> fields = {
      {"padding", Field::kMode, 0}, {"stride_w", Field::kInt, 1},
      {"stride_h", Field::kInt, 2}, {"filter_w", Field::kInt, 3},
      {"filter_h", Field::kInt, 4}, ActivationField(5)};
  return {
      OpDef(1, "AVERAGE_POOL_2D", 3, AveragePool).Types(kReals).With(5, fields),
      OpDef(12, "L2_POOL_2D", 1, L2Pool).Types(kFloats).With(5, fields),
      OpDef(17, "MAX_POOL_2D", 3, MaxPool).Types(kReals).With(5, fields),
      OpDef(kCustomCode, "MaxPoolingWithArgmax2D", 1, MaxPoolWithArgmax)
          .Outputs(2)
          .Types(kFloats)
          .WithCustom(OptionsFormat::kRawStruct, fields)
          .Limits("indices count within the window, row by row"),
      OpDef(kCustomCode, "MaxUnpooling2D", 1, MaxUnpool)
          .Inputs(2)
          .Types(kFloats)
          .WithCustom(OptionsFormat::kRawStruct, fields)
          .Limits("float indices count within a window that equals the stride; "
                  "int32 indices count within the image"),
  };
}

}  // namespace glinfer::ops
