// Ops that cut tensors apart and join them.

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "absl/algorithm/container.h"
#include "ops/context.h"
#include "ops/families.h"
#include "ops/limits.h"
#include "ops/update.h"

namespace glinfer::ops {
namespace {

// Each element of the vector `starts`, as a scalar.
std::vector<Value> Scalars(Builder& g, Value starts, int count) {
  std::vector<Value> scalars;
  scalars.reserve(count);
  starts = g.Reshape(starts, {count});
  for (int i = 0; i < count; ++i) scalars.push_back(g.View(starts, {}, {i}));
  return scalars;
}

// x[i + starts], for starts that arrive at run time.
Value Shifted(Builder& g, Value x, const Shape& shape, Value starts) {
  Coords at = Axes(shape);
  for (int i = 0; i < x.rank(); ++i) at[i] = at[i] + Builder::Lookup(shape, i);
  return g.Gather(x, shape, Scalars(g, starts, x.rank()), at);
}

// The last start along each axis at which `inner` still fits into `outer`.
Value LastStarts(OpContext& op, const Shape& outer, const Shape& inner) {
  std::vector<double> room;
  for (size_t i = 0; i < outer.size(); ++i) {
    room.push_back(op.Size(int64_t{outer[i]} - op.Size(inner[i])));
  }
  return op.g.Constant(DType::kInt32, {static_cast<int>(room.size())}, room);
}

absl::Status Slice(OpContext& op) {
  const Value x = op.Stored(0);
  const Value starts = op.Indices(1);
  Shape shape = op.Ints(2);
  REQUIRE(starts.shape() == Shape{x.rank()} && shape.size() == x.shape().size(),
          "it needs a start and a size for each axis");
  if (!op.g.IsStatic(starts) && !absl::c_linear_search(shape, -1)) {
    op.CheckIndices(starts, LastStarts(op, x.shape(), shape) + 1);
    return op.OutStored(Shifted(op.g, x, shape, starts));
  }
  Value y = x;
  int axis = 0;
  for (const int start : op.Ints(1)) {
    const int size =
        shape[axis] == -1 ? x.dim(axis) - op.Size(start) : shape[axis];
    y = op.g.Slice(y, axis++, start, size);
  }
  return op.OutStored(y);
}

// Starts are moved so that the update fits.
absl::Status DynamicUpdateSlice(OpContext& op) {
  const Value x = op.Stored(0);
  const Value update = op.Stored(1);
  REQUIRE(update.rank() == x.rank(), "its inputs differ in rank");
  return op.OutStored(
      UpdateSlice(x, update, Scalars(op.g, op.Indices(2), x.rank())));
}

// Python's x[begin:end:stride] along one axis.
struct Cut {
  int64_t first;
  int64_t count;
};

Cut StridedCut(const Options& options, int entry, int64_t size, int64_t begin,
               int64_t end, int64_t stride) {
  const auto masked = [&](const char* mask) {
    return ((options.Int(mask) >> entry) & 1) != 0;
  };
  const int64_t lowest = stride > 0 ? 0 : -1;
  const int64_t highest = size + lowest;
  const auto place = [&](int64_t i) {
    return std::clamp(i < 0 ? i + size : i, lowest, highest);
  };
  const int64_t from = stride > 0 ? lowest : highest;
  const int64_t to = stride > 0 ? highest : lowest;
  const int64_t first = masked("begin_mask") ? from : place(begin);
  if (options.Bool("offset")) end += first;
  const int64_t last = masked("end_mask") ? to : place(end);
  const int64_t span = stride > 0 ? last - first : first - last;
  return {first, CeilDiv(std::max<int64_t>(span, 0), std::abs(stride))};
}

absl::Status StridedSlice(OpContext& op) {
  const Value x = op.Stored(0);
  const std::vector<int> begin = op.Ints(1);
  const std::vector<int> end = op.Ints(2);
  const std::vector<int> strides = op.Ints(3);
  const int entries = static_cast<int>(begin.size());
  REQUIRE(entries <= 2 * kMaxTensorRank && end.size() == begin.size() &&
              strides.size() == begin.size(),
          "its lists of begins, ends and strides do not match");
  const auto masked = [&](const char* mask, int entry) {
    return ((op.options.Int(mask) >> entry) & 1) != 0;
  };
  int spare = x.rank();  // The axes that no entry names.
  for (int e = 0; e < entries; ++e) {
    spare -= masked("ellipsis_mask", e) || masked("new_axis_mask", e) ? 0 : 1;
  }
  REQUIRE(spare >= 0, "it has more entries than its input has axes");

  Shape shape;
  Coords at;
  const auto keep = [&](int64_t first, int64_t count, int stride) {
    const int id = static_cast<int>(shape.size());
    at.push_back(count > 1 ? Index::Variable(id, 0, count - 1) * stride + first
                           : first);
    shape.push_back(static_cast<int>(count));
  };
  const auto next_size = [&] { return x.dim(static_cast<int>(at.size())); };
  for (int e = 0; e <= entries; ++e) {
    if (e == entries || masked("ellipsis_mask", e)) {
      for (; spare > 0; --spare) keep(0, next_size(), 1);
    } else if (masked("new_axis_mask", e)) {
      shape.push_back(1);
    } else {
      REQUIRE(strides[e] != 0, "a stride is zero");
      const int size = next_size();
      const Cut cut =
          StridedCut(op.options, e, size, begin[e], end[e], strides[e]);
      if (masked("shrink_axis_mask", e)) {
        REQUIRE(Index(cut.first).Within(size), "an index is out of range");
        at.emplace_back(cut.first);
      } else {
        keep(cut.first, cut.count, strides[e]);
      }
    }
  }
  return op.OutStored(op.g.View(x, shape, at));
}

absl::Status OutPieces(OpContext& op, Value x, int axis,
                       const std::vector<int>& sizes) {
  const int64_t total = absl::c_accumulate(sizes, int64_t{0});
  REQUIRE(static_cast<int>(sizes.size()) == op.output_count() &&
              total == x.dim(axis),
          "cannot split axis ", axis, " of ", ToString(x.shape()), " into ",
          op.output_count(), " pieces of ", total, " in all");
  int start = 0;
  for (int i = 0; i < op.output_count(); start += sizes[i++]) {
    RETURN_IF_ERROR(op.OutStored(op.g.Slice(x, axis, start, sizes[i]), i));
  }
  return absl::OkStatus();
}

absl::Status Split(OpContext& op) {
  const Value x = op.Stored(1);
  const int axis = op.Int(0);
  const int count = op.output_count();
  return OutPieces(op, x, axis, std::vector<int>(count, x.dim(axis) / count));
}

absl::Status SplitV(OpContext& op) {
  const Value x = op.Stored(0);
  const int axis = op.Int(2);
  std::vector<int> sizes = op.Ints(1);
  if (const auto rest = absl::c_find(sizes, -1); rest != sizes.end()) {
    *rest = op.Size(x.dim(axis) - absl::c_accumulate(sizes, int64_t{1}));
  }
  return OutPieces(op, x, axis, sizes);
}

absl::Status Unpack(OpContext& op) {
  const Value x = op.Stored(0);
  const int axis = op.g.Axis(op.options.Int("axis"), x.rank());
  REQUIRE(x.dim(axis) == op.output_count(), "cannot unpack axis ", axis, " of ",
          ToString(x.shape()), " into ", op.output_count());
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  for (int i = 0; i < op.output_count(); ++i) {
    Coords at = Axes(shape);
    at.insert(at.begin() + axis, i);
    RETURN_IF_ERROR(op.OutStored(op.g.View(x, shape, at), i));
  }
  return absl::OkStatus();
}

absl::Status Concatenation(OpContext& op) {
  const bool activates = op.options.Int("activation") != 0;
  std::vector<Value> parts;
  parts.reserve(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) {
    const Value x = activates ? op.In(i) : op.StoredLikeOutput(i);
    parts.push_back(x.rank() == 0 ? op.g.Reshape(x, {1}) : x);
  }
  const Value y = op.g.Concat(parts, op.options.Int("axis"));
  return activates ? op.Out(op.Activate(y)) : op.OutStored(y);
}

absl::Status Pack(OpContext& op) {
  Shape shape = op.Dims(0);
  const int axis =
      op.g.Axis(op.options.Int("axis"), static_cast<int>(shape.size()) + 1);
  shape.insert(shape.begin() + axis, 1);
  std::vector<Value> parts;
  for (int i = 0; i < op.input_count(); ++i) {
    REQUIRE(op.Dims(i) == op.Dims(0), "its inputs differ in shape");
    parts.push_back(op.g.Reshape(op.StoredLikeOutput(i), shape));
  }
  return op.OutStored(op.g.Concat(parts, axis));
}

}  // namespace

std::vector<OpDef> SlicingOps() {
  // The operands themselves give the counts.
  constexpr Field kCount = {"count", Field::kInt, 0};
  constexpr int kAny = OpDef::kAny;
  return {
      OpDef(65, "SLICE", 8, Slice).Inputs(3).Limits("static sizes"),
      OpDef(45, "STRIDED_SLICE", 8, StridedSlice)
          .Inputs(4)
          .With(32, {{"begin_mask", Field::kInt, 0},
                     {"end_mask", Field::kInt, 1},
                     {"ellipsis_mask", Field::kInt, 2},
                     {"new_axis_mask", Field::kInt, 3},
                     {"shrink_axis_mask", Field::kInt, 4},
                     Field{"offset", Field::kBool, 5}.SinceTflite214(8)})
          .Limits("static begins, ends and strides"),
      OpDef(151, "DYNAMIC_UPDATE_SLICE", 6, DynamicUpdateSlice).Inputs(3),
      OpDef(49, "SPLIT", 5, Split)
          .Inputs(2)
          .Outputs(1, kAny)
          .Types(kAllTypes, 1)
          .With(35, {kCount})
          .Limits("static axis"),
      OpDef(102, "SPLIT_V", 3, SplitV)
          .Inputs(3)
          .Outputs(1, kAny)
          .With(79, {kCount})
          .Limits("static sizes and axis"),
      OpDef(88, "UNPACK", 6, Unpack)
          .Outputs(1, kAny)
          .With(64, {kCount, {"axis", Field::kInt, 1}}),
      OpDef(2, "CONCATENATION", 7, Concatenation)
          .Inputs(1, kAny)
          .With(10, {{"axis", Field::kInt, 0}, ActivationField(1)}),
      OpDef(83, "PACK", 5, Pack)
          .Inputs(1, kAny)
          .With(59, {kCount, {"axis", Field::kInt, 1}}),
  };
}

}  // namespace glinfer::ops
