// Ops that write at computed places. With no atomics, each is a fold over the
// updates that aim at one place.

#include <algorithm>
#include <limits>
#include <vector>

#include "absl/algorithm/container.h"
#include "ops/context.h"
#include "ops/quantization.h"
#include "ops/segments.h"

namespace glinfer::ops {
namespace {

// Folds input `data`, whose leading axes match `ids`, into a result of `shape`.
absl::Status OutSegments(OpContext& op, Function fold, int data, Value ids,
                         int segments, const Shape& shape) {
  Builder& g = op.g;
  const Value stored = op.Stored(data);
  const int n = op.Size(Elements(ids.shape()));
  const int width = segments > 0 ? op.Size(Elements(shape) / segments) : 0;
  REQUIRE(absl::c_all_of(shape, [](int size) { return size >= 0; }),
          "it cannot make the shape ", ToString(shape));
  if (width == 0) return op.OutStored(g.Fill(stored.type(), shape, 0));
  const int zero = ZeroPoint(op.input(data));
  const auto folded = [&](DType type) {
    Value x = g.Reshape(g.Cast(stored, type) - zero, {n, width});
    // The CPU's greatest and least values pass over a NaN.
    if (IsFloat(stored.type()) &&
        (fold == Function::kMax || fold == Function::kMin))
      x = NanAs(x, Identity(fold, type));
    return g.Reshape(FoldSegments(g, fold, x, g.Reshape(ids, {n}), segments),
                     shape);
  };
  const bool real = IsFloat(stored.type());
  Value y = folded(real ? DType::kFloat32 : DType::kInt32);
  if (op.input(data).type == TensorType::kInt64) {
    op.CheckNoWrap(y, folded(DType::kFloat32));
  }
  // The CPU starts from the finite extremes, which an empty segment keeps.
  constexpr double kHighest = std::numeric_limits<float>::max();
  if (real && fold == Function::kMax) y = Max(y, -kHighest);
  if (real && fold == Function::kMin) y = Min(y, kHighest);
  return op.OutStored(g.Cast(y + zero, stored.type()));
}

// The row-major position of each of indices[..., k] in the first k of `shape`.
Value Positions(OpContext& op, Value indices, const Shape& shape) {
  Shape one = indices.shape();
  one.back() = 1;
  Value position = op.g.Fill(DType::kInt32, one, 0);
  const Shape sizes(shape.begin(), shape.begin() + indices.dim(-1));
  for (int axis = 0; axis < indices.dim(-1); ++axis) {
    position = position * sizes[axis] + op.g.Slice(indices, -1, axis, 1);
  }
  const std::vector<double> limits(sizes.begin(), sizes.end());
  op.CheckIndices(indices,
                  op.g.Constant(DType::kInt32, {indices.dim(-1)}, limits));
  return position;
}

absl::Status ScatterNd(OpContext& op) {
  const Value indices = op.Indices(0);
  const Shape shape = op.Ints(2);
  REQUIRE(
      indices.rank() > 0 && indices.dim(-1) <= static_cast<int>(shape.size()),
      "indices ", ToString(indices.shape()), " do not fit ", ToString(shape));
  const auto slice = shape.begin() + indices.dim(-1);
  Shape expected = indices.shape();
  expected.pop_back();
  expected.insert(expected.end(), slice, shape.end());
  REQUIRE(op.Dims(1) == expected, "its updates must be ", ToString(expected));
  return OutSegments(op, Function::kAdd, 1, Positions(op, indices, shape),
                     op.Size(Elements({shape.begin(), slice})), shape);
}

// Where indices repeat, the last one wins.
absl::Status SparseToDense(OpContext& op) {
  Builder& g = op.g;
  Value indices = op.Indices(0);
  const Shape shape = op.Ints(1);
  const int n = indices.rank() > 0 ? indices.dim(0) : 1;
  if (indices.rank() < 2) indices = g.Reshape(indices, {n, 1});
  REQUIRE(indices.shape() == Shape({n, static_cast<int>(shape.size())}),
          "indices ", ToString(op.Dims(0)), " do not fit ", ToString(shape));
  const Value positions = g.Reshape(Positions(op, indices, shape), {n});
  const Value writer =
      g.Reshape(LastWriters(g, positions, op.Size(Elements(shape))), shape);
  const Value values = g.Gather(g.Broadcast(op.Stored(2), {n}), shape, {writer},
                                {Builder::Lookup(shape, 0)});
  return op.OutStored(
      Select(Less(writer, 0), g.Reshape(op.Stored(3), {}), values));
}

absl::Status Segments(OpContext& op, Function fold, Value ids, int segments) {
  Shape shape = op.Dims(0);
  const Shape leading = ids.shape();
  REQUIRE(leading.size() <= shape.size() &&
              std::equal(leading.begin(), leading.end(), shape.begin()),
          "ids ", ToString(leading), " do not fit data ", ToString(shape));
  shape.erase(shape.begin(), shape.begin() + ids.rank());
  shape.insert(shape.begin(), segments);
  return OutSegments(op, fold, 0, ids, segments, shape);
}

absl::Status SegmentSum(OpContext& op) {
  const std::vector<int> ids = op.Ints(1);
  REQUIRE(op.Dims(1).size() == 1 && absl::c_is_sorted(ids) &&
              (ids.empty() || ids.front() >= 0),
          "its ids must be a sorted list, none of them negative");
  return Segments(op, Function::kAdd, op.Indices(1),
                  ids.empty() ? 0 : op.Size(int64_t{ids.back()} + 1));
}

// Rows with a negative id are dropped.
template <Function kFold>
absl::Status UnsortedSegments(OpContext& op) {
  const int segments = op.Size(op.Int(2));
  const Value ids = op.Indices(1);
  op.g.Check(LessEqual(segments, ids), "a segment id is out of range");
  return Segments(op, kFold, ids, segments);
}

OpDef UnsortedRow(int code, const char* name, Lowering lower) {
  return OpDef(code, name, 1, lower)
      .Inputs(3)
      .Types(kFloats | kIntegers)
      .Limits("the number of segments is constant");
}

}  // namespace

std::vector<OpDef> ScatterOps() {
  return {
      OpDef(68, "SPARSE_TO_DENSE", 3, SparseToDense)
          .Inputs(4)
          .Types(kNumbers, 2)
          .With(50, {{"validate_indices", Field::kUnused, 0}})
          .Limits("the shape is constant"),
      OpDef(122, "SCATTER_ND", 1, ScatterNd)
          .Inputs(3)
          .Types(kAllTypes, 1)
          .Limits("the shape is constant"),
      OpDef(125, "SEGMENT_SUM", 1, SegmentSum)
          .Inputs(2)
          .Types(kFloats | kIntegers)
          .Limits("the ids, which decide the shape, are constant"),
      UnsortedRow(153, "UNSORTED_SEGMENT_PROD",
                  UnsortedSegments<Function::kMul>),
      UnsortedRow(154, "UNSORTED_SEGMENT_MAX",
                  UnsortedSegments<Function::kMax>),
      UnsortedRow(155, "UNSORTED_SEGMENT_SUM",
                  UnsortedSegments<Function::kAdd>),
      UnsortedRow(157, "UNSORTED_SEGMENT_MIN",
                  UnsortedSegments<Function::kMin>),
  };
}

}  // namespace glinfer::ops
