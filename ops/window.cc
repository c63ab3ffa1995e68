#include "ops/window.h"

#include <algorithm>
#include <string>

#include "ops/limits.h"

namespace glinfer::ops {

Window MakeWindow(OpContext& op, char axis, int input, int taps) {
  const std::string dilation_name = std::string("dilation_") + axis;
  const int padding = op.options.Int("padding");
  const int stride = op.options.Int(std::string("stride_") + axis);
  const int dilation =
      !op.options.Has(dilation_name) || op.options.List(dilation_name).empty()
          ? 1
          : op.options.Int(dilation_name);
  const int64_t span = (int64_t{taps} - 1) * dilation + 1;
  const bool same = padding == static_cast<int>(Padding::kSame);
  if (!same && padding != static_cast<int>(Padding::kValid)) {
    op.g.Fail(Refusal("padding ", padding, " is unknown"));
    return {};
  }
  if (std::min({taps, stride, dilation}) < 1 || input < 0 ||
      std::max<int64_t>(span, stride) > kMaxTensorElements / 2 ||
      (!same && span >= int64_t{input} + 2 * int64_t{stride})) {
    op.g.Fail(Refusal("a window of ", taps, " with stride ", stride,
                      " and dilation ", dilation, " cannot slide over ",
                      input));
    return {};
  }
  const int64_t positions =
      same ? CeilDiv(input, stride) : (input - span + stride) / stride;
  const int64_t overhang = (positions - 1) * stride + span - input;
  return {input,
          taps,
          stride,
          dilation,
          static_cast<int>(std::max<int64_t>(overhang, 0) / 2),
          op.Size(positions)};
}

Value ViewOr(Builder& g, Value x, const Shape& shape, const Coords& at,
             Value outside) {
  outside = g.Reshape(outside, {});
  if (const auto known = g.StaticValue(outside)) {
    return g.View(x, shape, at, known->front());
  }
  const Value inside = g.View(g.Fill(DType::kBool, x.shape(), 1), shape, at, 0);
  return Select(inside, g.View(x, shape, at), outside);
}

Index Undilate(const Index& position, int step, int size) {
  const Index element = position / step;
  if (step == 1) return element;
  return Clamp(element, -1, size) - Clamp(position % step, 0, 1) * (size + 1);
}

Value SampleBilinear(Value image, Value x, Value y) {
  if (!image || !x || !y) return {};
  Builder& g = image.builder();
  const auto [n, h, w, c] = image.dims<4>();
  Shape shape = x.shape();
  shape.back() = c;
  const Coords i = Axes(shape);
  x = Clamp(x, -1, w);
  y = Clamp(y, -1, h);
  const Value left = Apply(Function::kFloor, {x});
  const Value top = Apply(Function::kFloor, {y});
  const auto pixel = [&](int dy, int dx) {
    return g.Gather(image, shape,
                    {g.Cast(top, DType::kInt32), g.Cast(left, DType::kInt32)},
                    {i[0], Builder::Lookup(shape, 0) + dy,
                     Builder::Lookup(shape, 1) + dx, i.back()},
                    0);
  };
  const auto blend = [](Value a, Value b, Value t) { return a + (b - a) * t; };
  return blend(blend(pixel(0, 0), pixel(0, 1), x - left),
               blend(pixel(1, 0), pixel(1, 1), x - left), y - top);
}

}  // namespace glinfer::ops
