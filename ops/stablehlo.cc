// StableHLO's general forms of padding, pooling, gathering and scattering,
// which PyTorch's converter emits where no classic op fits.

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "ops/context.h"
#include "ops/families.h"
#include "ops/segments.h"
#include "ops/update.h"
#include "ops/window.h"

namespace glinfer::ops {
namespace {

// The function of the one node in a subgraph that combines two scalars.
absl::StatusOr<Function> FoldOf(const Subgraph& body) {
  static constexpr std::pair<absl::string_view, Function> kFolds[] = {
      {"ADD", Function::kAdd},         {"STABLEHLO_ADD", Function::kAdd},
      {"MUL", Function::kMul},         {"STABLEHLO_MULTIPLY", Function::kMul},
      {"MAXIMUM", Function::kMax},     {"STABLEHLO_MAXIMUM", Function::kMax},
      {"MINIMUM", Function::kMin},     {"STABLEHLO_MINIMUM", Function::kMin},
      {"LOGICAL_OR", Function::kMax},  {"STABLEHLO_OR", Function::kMax},
      {"LOGICAL_AND", Function::kMin}, {"STABLEHLO_AND", Function::kMin}};
  for (const auto& [name, fold] : kFolds) {
    if (body.nodes.size() != 1 || OpName(body.nodes[0]) != name) continue;
    const bool is_logical =
        absl::EndsWith(name, "_OR") || absl::EndsWith(name, "_AND");
    const auto is_bool = [](const Tensor& tensor) {
      return tensor.type == TensorType::kBool;
    };
    if (!is_logical || absl::c_all_of(body.tensors, is_bool)) return fold;
  }
  return absl::UnimplementedError(
      "its subgraph must be one sum, product, minimum or maximum");
}

// Sets the output to `formula`, which is given the type to compute in.
absl::Status OutFolded(OpContext& op, Function fold,
                       absl::FunctionRef<Value(DType)> formula) {
  const DType stored = op.Stored(0).type();
  const Value y = formula(IsFloat(stored) ? DType::kFloat32 : DType::kInt32);
  if (op.input(0).type == TensorType::kInt64 &&
      (fold == Function::kAdd || fold == Function::kMul)) {
    op.CheckNoWrap(y, formula(DType::kFloat32));
  }
  return op.OutStored(op.g.Cast(y, stored));
}

// The first `count` numbers of an option, which are `omitted` if it has none.
std::vector<int> ForEachAxis(OpContext& op, const char* name, int count,
                             int omitted) {
  std::vector<int> values = op.options.Ints(name);
  if (!values.empty() && static_cast<int>(values.size()) < count) {
    op.g.Fail(Refusal("its option ", name, " needs ", count, " numbers"));
  }
  values.resize(count, omitted);
  return values;
}

// The elements of `x`, `steps` apart and with `fill` around and between them.
// `edges` has the padding before and after each axis, and crops if negative.
Value Spread(OpContext& op, Value x, Value fill, const std::vector<int>& steps,
             const std::vector<int>& edges) {
  Shape shape = x.shape();
  for (size_t i = 0; i < shape.size(); ++i) {
    const int spread =
        shape[i] > 0 ? op.Size((shape[i] - int64_t{1}) * steps[i] + 1) : 0;
    shape[i] = op.Size(int64_t{spread} + edges[2 * i] + edges[2 * i + 1]);
  }
  Coords at = Axes(shape);
  for (size_t i = 0; i < shape.size(); ++i) {
    at[i] = Undilate(at[i] - edges[2 * i], steps[i], x.shape()[i]);
  }
  return ViewOr(op.g, x, shape, at, fill);
}

bool ArePositive(const std::vector<int>& values) {
  return absl::c_all_of(values, [](int value) { return value > 0; });
}

absl::Status Pad(OpContext& op) {
  const int rank = op.Stored(0).rank();
  const std::vector<int> low = ForEachAxis(op, "low", rank, 0);
  const std::vector<int> high = ForEachAxis(op, "high", rank, 0);
  std::vector<int> steps = ForEachAxis(op, "interior", rank, 0);
  std::vector<int> edges;
  for (int i = 0; i < rank; ++i) {
    steps[i] = op.Size(steps[i]) + 1;
    edges.insert(edges.end(), {low[i], high[i]});
  }
  return op.OutStored(Spread(op, op.Stored(0), op.Stored(1), steps, edges));
}

// Folds each window of `x`, starting from input 1.
absl::Status OutWindows(OpContext& op, Function fold, Value x,
                        const std::vector<int>& sizes,
                        const std::vector<int>& strides,
                        const std::vector<int>& dilations) {
  Builder& g = op.g;
  const size_t rank = x.shape().size();
  for (const std::vector<int>* list : {&sizes, &strides, &dilations}) {
    REQUIRE(list->size() == rank && ArePositive(*list),
            "its window needs a positive size, stride and dilation on each "
            "axis");
  }
  Shape all = x.shape();
  for (size_t i = 0; i < rank; ++i) {
    const int64_t room = all[i] - 1 - (sizes[i] - int64_t{1}) * dilations[i];
    all[i] = room < 0 ? 0 : op.Size(room / strides[i] + 1);
    if (sizes[i] > 1) all.push_back(sizes[i]);
  }
  const Coords axes = Axes(all);
  Coords at;
  int taps = 0;
  for (size_t i = 0; i < rank; ++i) {
    at.push_back(axes[i] * strides[i] +
                 (sizes[i] > 1 ? axes[rank + taps++] * dilations[i] : 0));
  }
  return OutFolded(op, fold, [&](DType type) {
    const Value windows = g.View(g.Cast(x, type), all, at);
    const Value start = g.Cast(g.Reshape(op.Stored(1), {}), type);
    const auto folded = [&](Function function, Value terms, Value first) {
      return Apply(function, {g.ReduceLast(function, terms, taps), first});
    };
    if (IsFloat(type) && fold == Function::kMin) {
      return -folded(Function::kMaxOrNan, -windows, -start);
    }
    const bool keeps_nan = IsFloat(type) && fold == Function::kMax;
    return folded(keeps_nan ? Function::kMaxOrNan : fold, windows, start);
  });
}

absl::Status StableReduceWindow(OpContext& op) {
  ASSIGN_OR_RETURN(const Subgraph* body,
                   op.scope.Callee(op.options.Int(kCalleeOption)));
  ASSIGN_OR_RETURN(const Function fold, FoldOf(*body));
  const int rank = op.Stored(0).rank();
  const std::vector<int> steps = ForEachAxis(op, "base_dilations", rank, 1);
  REQUIRE(ArePositive(steps), "its base dilations must be positive");
  const Value padded = Spread(op, op.Stored(0), op.Stored(1), steps,
                              ForEachAxis(op, "padding", 2 * rank, 0));
  return OutWindows(op, fold, padded, ForEachAxis(op, "sizes", rank, 0),
                    ForEachAxis(op, "strides", rank, 1),
                    ForEachAxis(op, "dilations", rank, 1));
}

absl::Status ReduceWindow(OpContext& op) {
  // The last two are "all" and "any".
  constexpr Function kFolds[] = {Function::kAdd, Function::kMul,
                                 Function::kMin, Function::kMax,
                                 Function::kMin, Function::kMax};
  const int fold = op.options.Int("function") - 1;
  const int known = op.input(0).type == TensorType::kBool ? 6 : 4;
  REQUIRE(fold >= 0 && fold < known, "its function does not suit its type");
  return OutWindows(op, kFolds[fold], op.Stored(0), op.Ints(2), op.Ints(3),
                    op.Ints(4));
}

// The axes below `rank` that are not in `axes`. Fails the builder unless those
// are all different and below `rank`.
std::vector<int> OtherAxes(OpContext& op, const std::vector<int>& axes,
                           size_t rank) {
  std::vector<int> others;
  for (int axis = 0; axis < static_cast<int>(rank); ++axis) {
    if (!absl::c_linear_search(axes, axis)) others.push_back(axis);
  }
  if (others.size() + axes.size() != rank) {
    op.g.Fail(Refusal("the axes ", ToString(axes), " do not fit rank ", rank));
  }
  return others;
}

template <typename T>
std::vector<T> Pick(const std::vector<T>& values, const std::vector<int>& at) {
  std::vector<T> picked;
  picked.reserve(at.size());
  for (const int i : at) picked.push_back(values[i]);
  return picked;
}

// How a gather's result or a scatter's updates, called the slices here, lie in
// the operand. Each element of the batch names the start of one slice.
struct Slices {
  // The start along one axis of the operand, as a value of `shape`, whose
  // element at `at` stands for that element of the slices.
  Value Start(int axis, const Shape& shape, const Coords& at) const {
    Builder& g = indices.builder();
    const auto found = absl::c_find(indexed_axes, axis);
    if (found == indexed_axes.end()) return g.Fill(DType::kInt32, shape, 0);
    Coords where = Pick(at, batch_axes);
    where.emplace_back(found - indexed_axes.begin());
    return g.View(indices, shape, where);
  }

  Value indices;                  // [batch..., indexed axes]
  std::vector<int> indexed_axes;  // Of the operand.
  std::vector<int> batch_axes;    // Of the slices.
  // For each axis of the operand, the axis of the slices that runs along it, or
  // -1 where a slice takes a single element.
  std::vector<int> along;
};

absl::StatusOr<Slices> ReadSlices(OpContext& op) {
  Slices slices = {op.Indices(1), op.options.Ints("indexed_axes")};
  Shape shape = slices.indices.shape();
  const int vector_axis = op.options.Int("vector_axis");
  if (vector_axis == slices.indices.rank()) shape.push_back(1);
  std::vector<int> order = OtherAxes(op, {vector_axis}, shape.size());
  order.push_back(vector_axis);
  slices.indices = op.g.Transpose(op.g.Reshape(slices.indices, shape), order);

  const size_t rank = op.Dims(0).size();
  const std::vector<int> window = op.options.Ints("window_axes");
  const std::vector<int> kept =
      OtherAxes(op, op.options.Ints("dropped_axes"), rank);
  OtherAxes(op, slices.indexed_axes, rank);
  slices.batch_axes = OtherAxes(op, window, window.size() + order.size() - 1);
  REQUIRE(kept.size() == window.size() && absl::c_is_sorted(window) &&
              slices.indices.dim(-1) ==
                  static_cast<int>(slices.indexed_axes.size()),
          "its axes do not fit its operands");
  slices.along.assign(rank, -1);
  for (size_t i = 0; i < kept.size(); ++i) slices.along[kept[i]] = window[i];
  return slices;
}

// A slice that would leave the operand is moved inside it.
absl::Status Gather(OpContext& op) {
  const Value x = op.Stored(0);
  ASSIGN_OR_RETURN(const Slices slices, ReadSlices(op));
  const std::vector<int> sizes = ForEachAxis(op, "sizes", x.rank(), 0);
  Shape shape(slices.batch_axes.size() + op.options.Ints("window_axes").size());
  for (size_t i = 0; i < slices.batch_axes.size(); ++i) {
    shape[slices.batch_axes[i]] = slices.indices.shape()[i];
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int along = slices.along[axis];
    REQUIRE(sizes[axis] >= (along < 0 ? 1 : 0) && sizes[axis] <= x.dim(axis),
            "slices of ", ToString(sizes), " do not fit ", ToString(x.shape()));
    if (along >= 0) shape[along] = sizes[axis];
  }
  const Coords i = Axes(shape);
  Coords at;
  for (const int along : slices.along) at.push_back(along < 0 ? 0 : i[along]);
  std::vector<Value> starts;
  for (const int axis : slices.indexed_axes) {
    const Index start = Builder::Lookup(shape, static_cast<int>(starts.size()));
    at[axis] = at[axis] + Clamp(start, 0, x.dim(axis) - sizes[axis]);
    starts.push_back(slices.Start(axis, shape, i));
  }
  return op.OutStored(op.g.Gather(x, shape, starts, at));
}

// A scatter, seen as rows of updates that each aim at one row of the operand.
// A row runs along the axes that every slice covers whole.
struct Rows {
  Value updates;  // [rows, width]
  Value targets;  // [rows]. It is -1 for a row outside the operand.
  int places = 0;
  // The row and the column of each element of the operand.
  Index place;
  Index column;
  Value positions;  // [places, width]: the inverse, in row-major order.
};

Rows ToRows(OpContext& op, const Slices& slices, const Shape& shape,
            Value updates) {
  Builder& g = op.g;
  std::vector<int> whole;
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    const int along = slices.along[axis];
    if (along >= 0 && updates.dim(along) == shape[axis] &&
        !absl::c_linear_search(slices.indexed_axes, axis)) {
      whole.push_back(axis);
    }
  }
  const std::vector<int> addressed = OtherAxes(op, whole, shape.size());
  const std::vector<int> columns = Pick(slices.along, whole);
  Shape rows = updates.shape();
  std::vector<int> order = OtherAxes(op, columns, rows.size());
  for (const int axis : columns) {
    rows[axis] = 1;
    order.push_back(axis);
  }

  const Coords i = Axes(rows);
  Value target = g.Fill(DType::kInt32, rows, 0);
  Value inside = g.Fill(DType::kBool, rows, 1);
  for (const int axis : addressed) {
    const int along = slices.along[axis];
    Value at = slices.Start(axis, rows, i);
    // A sum that wraps around is negative, and so outside too.
    if (along >= 0) at = at + g.Iota(rows, i[along]);
    inside = And(inside, And(LessEqual(0, at), Less(at, shape[axis])));
    target = target * shape[axis] + at;
  }
  const int count = op.Size(Elements(rows));
  const int width = op.Size(Elements(Pick(shape, whole)));
  const auto position = [&](const std::vector<int>& axes) {
    return Flatten(Pick(Axes(shape), axes), Pick(shape, axes));
  };
  const Shape table = {op.Size(Elements(Pick(shape, addressed))), width};
  Coords at(shape.size());
  for (const int side : {0, 1}) {
    const std::vector<int>& axes = side == 0 ? addressed : whole;
    const Coords digits = Unflatten(Axes(table)[side], Pick(shape, axes));
    for (size_t j = 0; j < axes.size(); ++j) at[axes[j]] = digits[j];
  }
  return {g.Reshape(g.Transpose(updates, order), {count, width}),
          g.Reshape(Select(inside, target, -1), {count}),
          table[0],
          position(addressed),
          position(whole),
          g.Iota(table, Flatten(at, shape))};
}

// An empty subgraph means that updates replace elements, and the last one wins.
absl::Status Scatter(OpContext& op) {
  Builder& g = op.g;
  const Value x = op.Stored(0);
  const Value updates = op.Stored(2);
  ASSIGN_OR_RETURN(const Subgraph* body,
                   op.scope.Callee(op.options.Int(kCalleeOption)));
  ASSIGN_OR_RETURN(const Slices slices, ReadSlices(op));
  Shape batch = slices.indices.shape();
  batch.pop_back();
  REQUIRE(updates.type() == x.type() &&
              updates.shape().size() ==
                  batch.size() + op.options.Ints("window_axes").size() &&
              Pick(updates.shape(), slices.batch_axes) == batch,
          "its updates do not fit its other operands");
  const Shape shape = x.shape();
  if (Elements(shape) == 0 || Elements(updates.shape()) == 0) {
    return op.OutStored(x);
  }
  const Rows rows = ToRows(op, slices, shape, updates);
  const RowWrites writes(x, rows.targets, rows.positions);
  if (body->nodes.empty()) {
    const Value writer = g.View(LastWriters(g, rows.targets, rows.places),
                                shape, {rows.place, 0});
    const Value y = Select(Less(writer, 0), x,
                           g.Gather(rows.updates, shape, {writer},
                                    {Builder::Lookup(shape, 0), rows.column}));
    if (writes) writes.Note(y, rows.updates);
    return op.OutStored(y);
  }
  ASSIGN_OR_RETURN(const Function fold, FoldOf(*body));
  return OutFolded(op, fold, [&](DType type) {
    // The CPU's extremes keep a NaN of the operand, and pass over any other.
    const bool tests_nan =
        IsFloat(type) && (fold == Function::kMin || fold == Function::kMax);
    Value terms = g.Cast(rows.updates, type);
    if (tests_nan) terms = NanAs(terms, Identity(fold, type));
    const auto combine = [&](Value old, Value folded) {
      const Value y = Apply(fold, {old, folded});
      return tests_nan ? Select(IsNan(old), old, y) : y;
    };
    const Value y =
        combine(g.Cast(x, type),
                g.View(FoldSegments(g, fold, terms, rows.targets, rows.places),
                       shape, {rows.place, rows.column}));
    if (writes && type == x.type()) {
      writes.Note(y, combine(writes.OldRows(),
                             FoldSegments(g, fold, terms, writes.last(),
                                          terms.dim(0))));
    }
    return y;
  });
}

}  // namespace

std::vector<OpDef> StableHloOps() {
  constexpr int kUnion = OptionsFormat::kSecondUnion;
  constexpr TypeSet kPlain = kFloats | kIntegers | kBools;
  return {
      OpDef(195, "STABLEHLO_PAD", 1, Pad)
          .Inputs(2)
          .With(kUnion + 10, {{"low", Field::kAxisLongs, 0},
                              {"high", Field::kAxisLongs, 1},
                              {"interior", Field::kAxisLongs, 2}}),
      OpDef(198, "STABLEHLO_REDUCE_WINDOW", 1, StableReduceWindow)
          .Inputs(2)
          .Types(kPlain)
          .With(kUnion + 13, {{"sizes", Field::kAxisLongs, 0},
                              {"strides", Field::kAxisLongs, 1},
                              {"base_dilations", Field::kAxisLongs, 2},
                              {"dilations", Field::kAxisLongs, 3},
                              {"padding", Field::kEdgeLongs, 4},
                              {kCalleeOption, Field::kInt, 5}}),
      OpDef(205, "REDUCE_WINDOW", 1, ReduceWindow)
          .Inputs(5)
          .Types(kPlain)
          .With(kUnion + 20, {{"function", Field::kInt, 0}})
          .Limits("static window"),
      OpDef(201, "STABLEHLO_GATHER", 1, Gather)
          .Inputs(2)
          .With(kUnion + 16, {{"window_axes", Field::kLongs, 0},
                              {"dropped_axes", Field::kLongs, 1},
                              {"indexed_axes", Field::kLongs, 2},
                              {"vector_axis", Field::kLong, 3},
                              {"sizes", Field::kLongs, 4},
                              {"indices_are_sorted", Field::kUnused, 5}}),
      OpDef(190, "STABLEHLO_SCATTER", 1, Scatter)
          .Inputs(3)
          .Types(kPlain)
          .With(kUnion + 7, {{"indices_are_sorted", Field::kBool, 0},
                             {"window_axes", Field::kLongs, 1},
                             {"dropped_axes", Field::kLongs, 2},
                             {"indexed_axes", Field::kLongs, 3},
                             {"vector_axis", Field::kLong, 4},
                             {"unique_indices", Field::kBool, 5},
                             {kCalleeOption, Field::kInt, 6}}),
  };
}

}  // namespace glinfer::ops
