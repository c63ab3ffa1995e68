// Ops that read or change a shape, and ops that make a tensor from one.

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/algorithm/container.h"
#include "ops/context.h"
#include "ops/families.h"
#include "ops/quantization.h"

namespace glinfer::ops {
namespace {

absl::Status OutReshaped(OpContext& op, Shape dims) {
  if (op.input(0).type == TensorType::kComplex64) dims.push_back(2);
  return op.OutStored(op.g.Reshape(op.Stored(0), dims));
}

absl::Status OutList(OpContext& op, const Shape& list) {
  return op.Out(op.g.Constant(DType::kInt32, {static_cast<int>(list.size())},
                              std::vector<double>(list.begin(), list.end())));
}

absl::Status Reshape(OpContext& op) {
  const bool from_input = op.Has(1) && op.Dims(1).size() == 1 &&
                          op.input(1).type == TensorType::kInt32;
  Shape shape = from_input ? op.Ints(1) : op.options.Ints("new_shape");
  if (!from_input && shape == Shape{0}) shape.clear();  // An old way to say [].
  const auto free = absl::c_find(shape, -1);
  if (free != shape.end()) {
    // Sizes of zero are left out on both sides where the new shape has one.
    Shape known = shape;
    Shape given = op.Dims(0);
    REQUIRE(absl::c_count_if(known, [](int n) { return n < 0; }) == 1,
            "the shape ", ToString(shape), " has several negative sizes");
    if (absl::c_linear_search(known, 0)) absl::c_replace(given, 0, 1);
    absl::c_replace_if(
        known, [](int n) { return n < 1; }, 1);
    *free = op.Size(Elements(given) / Elements(known));
  }
  return OutReshaped(op, shape);
}

absl::Status Squeeze(OpContext& op) {
  const Shape dims = op.Dims(0);
  const int rank = static_cast<int>(dims.size());
  std::vector<int> axes = op.options.Ints("squeeze_dims");
  for (int& axis : axes) axis = op.g.Axis(axis, rank);
  Shape shape;
  for (int i = 0; i < rank; ++i) {
    const bool drop =
        axes.empty() ? dims[i] == 1 : absl::c_linear_search(axes, i);
    REQUIRE(!drop || dims[i] == 1, "cannot drop axis ", i, " of ",
            ToString(dims));
    if (!drop) shape.push_back(dims[i]);
  }
  return OutReshaped(op, shape);
}

absl::Status ExpandDims(OpContext& op) {
  Shape shape = op.Dims(0);
  const int axis = op.g.Axis(op.Int(1), static_cast<int>(shape.size()) + 1);
  shape.insert(shape.begin() + axis, 1);
  return OutReshaped(op, shape);
}

absl::Status BroadcastTo(OpContext& op) {
  return op.OutStored(op.g.Broadcast(op.Stored(0), op.Ints(1)));
}

absl::Status ShapeOf(OpContext& op) { return OutList(op, op.Dims(0)); }

absl::Status Rank(OpContext& op) {
  return op.Out(
      op.g.Scalar(DType::kInt32, static_cast<double>(op.Dims(0).size())));
}

absl::Status BroadcastArgs(OpContext& op) {
  Builder& g = op.g;
  const int rank = std::max(op.In(0).dims<1>()[0], op.In(1).dims<1>()[0]);
  const auto padded = [&](int i) {
    const Value x = op.Indices(i);
    return g.View(x, {rank}, {Axes({rank})[0] + (x.dim(0) - rank)}, 1);
  };
  const Value a = padded(0);
  const Value b = padded(1);
  g.Check(Not(Or(Equal(a, b), Or(Equal(a, 1), Equal(b, 1)))),
          "two shapes do not broadcast");
  return op.Out(Select(Equal(a, 1), b, a));
}

absl::Status Fill(OpContext& op) {
  return op.OutStored(
      op.g.Broadcast(op.g.Reshape(op.Stored(1), {}), op.Ints(0)));
}

absl::Status ZerosLike(OpContext& op) {
  const Value x = op.Stored(0);
  return op.OutStored(op.g.Fill(x.type(), x.shape(), ZeroPoint(op.output())));
}

absl::Status Range(OpContext& op) {
  const DType type = op.In(0).type();
  const double start = op.Number(0);
  const double span = op.Number(1) - start;
  const double step = op.Number(2);
  const double steps = type == DType::kInt32
                           ? span / step
                           : Convert(Convert(span, type) / step, type);
  REQUIRE(steps >= 0 && steps < 0x1p31, "its step does not lead to its limit");
  const Shape shape = {op.Size(static_cast<int64_t>(std::ceil(steps)))};
  // All values lie between the ends, which loading has shown to fit an int32.
  op.Stored(1);
  const Value index = op.g.Cast(op.g.Iota(shape, Axes(shape)[0]), type);
  return op.Out(index * op.g.Reshape(op.In(2), {}) + start);
}

absl::Status OneHot(OpContext& op) {
  Builder& g = op.g;
  Shape shape = op.Dims(0);
  const int axis =
      g.Axis(op.options.Int("axis"), static_cast<int>(shape.size()) + 1);
  shape.insert(shape.begin() + axis, 1);
  const Value indices = g.Reshape(op.Indices(0), shape);
  shape[axis] = op.Size(op.Int(1));
  return op.OutStored(Select(Equal(indices, g.Iota(shape, Axes(shape)[axis])),
                             g.Reshape(op.Stored(2), {}),
                             g.Reshape(op.Stored(3), {})));
}

// `rest`, with `diagonal` along the main diagonal of each of its matrices.
absl::Status OutWithDiagonal(OpContext& op, Value rest, Value diagonal) {
  Builder& g = op.g;
  Shape expected = rest.shape();
  REQUIRE(expected.size() >= 2, "its matrix has rank ", expected.size());
  expected.pop_back();
  expected.back() = std::min(rest.dim(-2), rest.dim(-1));
  REQUIRE(diagonal.shape() == expected, "its diagonal must have the shape ",
          ToString(expected));
  Coords at = Axes(rest.shape());
  const Value offset = g.Iota(rest.shape(), at.end()[-1] - at.end()[-2]);
  at.erase(at.end() - 2);
  return op.OutStored(
      Select(Equal(offset, 0), g.View(diagonal, rest.shape(), at), rest));
}

absl::Status MatrixDiag(OpContext& op) {
  const Value diagonal = op.Stored(0);
  Shape shape = diagonal.shape();
  shape.push_back(diagonal.dim(-1));
  return OutWithDiagonal(op, op.g.Fill(diagonal.type(), shape, 0), diagonal);
}

absl::Status MatrixSetDiag(OpContext& op) {
  return OutWithDiagonal(op, op.Stored(0), op.Stored(1));
}

}  // namespace

std::vector<OpDef> ShapeOps() {
  constexpr TypeSet kAny = kAllTypes | kComplexes;
  return {
      OpDef(22, "RESHAPE", 1, Reshape)
          .Inputs(1, 2)
          .Types(kAny)
          .With(17, {{"new_shape", Field::kInts, 0}})
          .Limits("static shape"),
      OpDef(43, "SQUEEZE", 2, Squeeze)
          .Types(kAny)
          .With(30, {{"squeeze_dims", Field::kInts, 0}}),
      OpDef(70, "EXPAND_DIMS", 1, ExpandDims)
          .Inputs(2)
          .Types(kAny)
          .Limits("static axis"),
      OpDef(130, "BROADCAST_TO", 5, BroadcastTo)
          .Inputs(2)
          .Limits("static shape"),
      OpDef(77, "SHAPE", 1, ShapeOf)
          .Types(kAny)
          .With(55, {{"out_type", Field::kUnused, 0}}),
      OpDef(110, "RANK", 1, Rank).Types(kAny),
      OpDef(145, "BROADCAST_ARGS", 1, BroadcastArgs).Inputs(2).Types(kIntegers),
      OpDef(94, "FILL", 5, Fill)
          .Inputs(2)
          .Types(kAllTypes, 1)
          .Limits("static shape"),
      OpDef(93, "ZEROS_LIKE", 1, ZerosLike),
      OpDef(96, "RANGE", 2, Range)
          .Inputs(3)
          .Types(kFloats | kIntegers)
          .Limits("static inputs"),
      OpDef(85, "ONE_HOT", 1, OneHot)
          .Inputs(4)
          .Types(kAllTypes, 2)
          .With(61, {{"axis", Field::kInt, 0}})
          .Limits("static depth"),
      OpDef(113, "MATRIX_DIAG", 1, MatrixDiag),
      OpDef(115, "MATRIX_SET_DIAG", 1, MatrixSetDiag).Inputs(2),
  };
}

}  // namespace glinfer::ops
