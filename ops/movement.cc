// Ops that reorder, repeat or pad elements. Each is a view.

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "ops/context.h"
#include "ops/families.h"
#include "ops/quantization.h"
#include "ops/window.h"

namespace glinfer::ops {
namespace {

absl::Status Transpose(OpContext& op) {
  const Value x = op.Stored(0);
  std::vector<int> order = op.Ints(1);
  for (int& axis : order) axis = op.g.Axis(axis, x.rank());
  return op.OutStored(op.g.Transpose(x, order));
}

absl::Status Reverse(OpContext& op) {
  const Value x = op.Stored(0);
  const Coords i = Axes(x.shape());
  Coords at = i;
  for (const int given : op.Ints(1)) {
    const int axis = op.g.Axis(given, x.rank());
    RETURN_IF_ERROR(op.g.status());
    at[axis] = x.dim(axis) - 1 - i[axis];
  }
  return op.OutStored(op.g.View(x, x.shape(), at));
}

absl::Status Tile(OpContext& op) {
  const Value x = op.Stored(0);
  Shape shape = op.Ints(1);
  REQUIRE(shape.size() == x.shape().size(), "it needs a count for each axis");
  for (int i = 0; i < x.rank(); ++i)
    shape[i] = op.Size(int64_t{shape[i]} * x.dim(i));
  Coords at = Axes(shape);
  for (int i = 0; i < x.rank(); ++i) at[i] = at[i] % std::max(x.dim(i), 1);
  return op.OutStored(op.g.View(x, shape, at));
}

// The shape of `x` with amounts added before and after each axis, and the
// coordinates in `x` of each of its elements.
struct Padded {
  Shape shape;
  Coords at;
};

Padded PadAxes(OpContext& op, Value x, const std::vector<int>& amounts) {
  Padded padded = {x.shape(), {}};
  if (amounts.size() != 2 * padded.shape.size()) {
    op.g.Fail(Refusal("it needs two amounts for each axis"));
    return {};
  }
  for (size_t i = 0; i < padded.shape.size(); ++i) {
    padded.shape[i] =
        op.Size(int64_t{padded.shape[i]} + op.Size(amounts[2 * i]) +
                op.Size(amounts[2 * i + 1]));
  }
  padded.at = Axes(padded.shape);
  for (size_t i = 0; i < padded.at.size(); ++i) {
    padded.at[i] = padded.at[i] - amounts[2 * i];
  }
  return padded;
}

absl::Status Pad(OpContext& op) {
  const Value x = op.Stored(0);
  const auto [shape, at] = PadAxes(op, x, op.Ints(1));
  const Value outside =
      op.Has(2) ? op.Stored(2) : op.g.Scalar(x.type(), ZeroPoint(op.output()));
  return op.OutStored(ViewOr(op.g, x, shape, at, outside));
}

// Mode 0 reflects about the edge element, and mode 1 repeats it.
absl::Status MirrorPad(OpContext& op) {
  const Value x = op.Stored(0);
  const int repeat = op.options.Int("mode");
  auto [shape, at] = PadAxes(op, x, op.Ints(1));
  REQUIRE(repeat == 0 || repeat == 1, "mode ", repeat, " is unknown");
  for (int i = 0; i < x.rank(); ++i) {
    const int last = x.dim(i) - 1;
    const Index inside = Clamp(at[i], 0, std::max(last, 0));
    const Index past = at[i] - inside;
    REQUIRE(shape[i] == 0 || (last >= 0 && -at[i].lo() <= last + repeat &&
                              at[i].hi() - last <= last + repeat),
            "it pads by more than it can mirror");
    at[i] = inside - past + Clamp(past, -1, 1) * repeat;
  }
  return op.OutStored(op.g.View(x, shape, at));
}

// Spreads the elements out, with padding between them.
absl::Status Dilate(OpContext& op) {
  const Value x = op.Stored(0);
  const std::vector<int> steps = op.Ints(1);
  Shape shape = x.shape();
  REQUIRE(steps.size() == shape.size() &&
              absl::c_all_of(steps, [](int step) { return step > 0; }),
          "it needs a positive dilation for each axis");
  for (int i = 0; i < x.rank(); ++i) {
    if (shape[i] > 0)
      shape[i] = op.Size((shape[i] - int64_t{1}) * steps[i] + 1);
  }
  Coords at = Axes(shape);
  for (int i = 0; i < x.rank(); ++i) {
    at[i] = Undilate(at[i], steps[i], x.dim(i));
  }
  return op.OutStored(ViewOr(op.g, x, shape, at, op.Stored(2)));
}

// [n, h * b, w * b, c] -> [n, h, w, b * b * c]
absl::Status SpaceToDepth(OpContext& op) {
  const Value x = op.Stored(0);
  const auto [n, h, w, c] = x.dims<4>();
  const int b = op.options.Int("block_size");
  REQUIRE(b > 0 && c > 0 && h % b == 0 && w % b == 0, "blocks of ", b,
          " do not fit ", ToString(x.shape()));
  const Shape shape = {n, h / b, w / b,
                       op.Size(op.Size(int64_t{b} * b) * int64_t{c})};
  const Coords i = Axes(shape);
  const Index block = i[3] / c;
  return op.OutStored(op.g.View(
      x, shape, {i[0], i[1] * b + block / b, i[2] * b + block % b, i[3] % c}));
}

// [n, h, w, b * b * c] -> [n, h * b, w * b, c]
absl::Status DepthToSpace(OpContext& op) {
  const Value x = op.Stored(0);
  const auto [n, h, w, depth] = x.dims<4>();
  const int64_t b = op.options.Int("block_size");
  REQUIRE(b > 0 && depth % (b * b) == 0, "blocks of ", b, " do not fit ",
          ToString(x.shape()));
  const int c = op.Size(depth / (b * b));
  const Shape shape = {n, op.Size(h * b), op.Size(w * b), c};
  const Coords i = Axes(shape);
  return op.OutStored(op.g.View(
      x, shape,
      {i[0], i[1] / b, i[2] / b, (i[1] % b * b + i[2] % b) * c + i[3]}));
}

// The sizes of a block along the spatial axes, which follow the batch, and the
// amounts to pad or crop before and after each of those axes.
struct Blocks {
  Shape sizes;
  std::vector<int> margins;
  int count;
};

absl::StatusOr<Blocks> ReadBlocks(OpContext& op) {
  Blocks blocks = {op.Ints(1), op.Ints(2), 0};
  REQUIRE(blocks.sizes.size() < op.Dims(0).size() &&
              blocks.margins.size() == 2 * blocks.sizes.size() &&
              absl::c_all_of(blocks.sizes, [](int n) { return n > 0; }) &&
              absl::c_all_of(blocks.margins, [](int n) { return n >= 0; }),
          "its block or its margins do not fit ", ToString(op.Dims(0)));
  blocks.count = op.Size(Elements(blocks.sizes));
  REQUIRE(op.Dims(0)[0] > 0, "its batch is empty");
  return blocks;
}

// Output batch (place in block) * n + b holds that place of each block of b.
absl::Status SpaceToBatch(OpContext& op) {
  ASSIGN_OR_RETURN(const Blocks blocks, ReadBlocks(op));
  const Value x = op.Stored(0);
  Shape shape = x.shape();
  const int n = shape[0];
  shape[0] = op.Size(int64_t{n} * blocks.count);
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    const int padded = op.Size(int64_t{shape[i + 1]} + blocks.margins[2 * i] +
                               blocks.margins[2 * i + 1]);
    REQUIRE(padded % blocks.sizes[i] == 0, "blocks of ", blocks.sizes[i],
            " do not divide ", padded);
    shape[i + 1] = padded / blocks.sizes[i];
  }
  Coords at = Axes(shape);
  const Coords place = Unflatten(at[0] / n, blocks.sizes);
  at[0] = at[0] % n;
  for (size_t i = 0; i < place.size(); ++i) {
    at[i + 1] = at[i + 1] * blocks.sizes[i] + place[i] - blocks.margins[2 * i];
  }
  return op.OutStored(op.g.View(x, shape, at, ZeroPoint(op.output())));
}

absl::Status BatchToSpace(OpContext& op) {
  ASSIGN_OR_RETURN(const Blocks blocks, ReadBlocks(op));
  const Value x = op.Stored(0);
  Shape shape = x.shape();
  REQUIRE(shape[0] % blocks.count == 0, "blocks of ", blocks.count,
          " do not divide a batch of ", shape[0]);
  shape[0] /= blocks.count;
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    shape[i + 1] = op.Size(int64_t{shape[i + 1]} * blocks.sizes[i] -
                           blocks.margins[2 * i] - blocks.margins[2 * i + 1]);
  }
  Coords at = Axes(shape);
  Coords place;
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    const Index uncropped = at[i + 1] + blocks.margins[2 * i];
    place.push_back(uncropped % blocks.sizes[i]);
    at[i + 1] = uncropped / blocks.sizes[i];
  }
  at[0] = Flatten(place, blocks.sizes) * shape[0] + at[0];
  return op.OutStored(op.g.View(x, shape, at));
}

}  // namespace

std::vector<OpDef> MovementOps() {
  constexpr Field kBlockSize = {"block_size", Field::kInt, 0};
  return {
      OpDef(39, "TRANSPOSE", 9, Transpose).Inputs(2).Limits("static order"),
      OpDef(105, "REVERSE_V2", 4, Reverse).Inputs(2).Limits("static axes"),
      OpDef(69, "TILE", 3, Tile).Inputs(2).Limits("static counts"),
      OpDef(34, "PAD", 6, Pad).Inputs(2, 3).Limits("static amounts"),
      OpDef(60, "PADV2", 6, Pad).Inputs(2, 3).Limits("static amounts"),
      OpDef(100, "MIRROR_PAD", 3, MirrorPad)
          .Inputs(2)
          .With(77, {{"mode", Field::kMode, 0}})
          .Limits("static amounts"),
      OpDef(203, "DILATE", 1, Dilate).Inputs(3).Limits("static dilations"),
      OpDef(26, "SPACE_TO_DEPTH", 2, SpaceToDepth).With(19, {kBlockSize}),
      OpDef(5, "DEPTH_TO_SPACE", 2, DepthToSpace).With(94, {kBlockSize}),
      OpDef(38, "SPACE_TO_BATCH_ND", 4, SpaceToBatch)
          .Inputs(3)
          .Limits("static block and amounts"),
      OpDef(37, "BATCH_TO_SPACE_ND", 4, BatchToSpace)
          .Inputs(3)
          .Limits("static block and crops"),
  };
}

}  // namespace glinfer::ops
