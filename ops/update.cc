#include "ops/update.h"

#include "absl/algorithm/container.h"

namespace glinfer::ops {

Value UpdateSlice(Value x, Value update, const std::vector<Value>& starts) {
  if (!x || !update) return {};
  Builder& g = x.builder();
  const Shape shape = x.shape();
  const Shape part = update.shape();
  if (part.size() != shape.size() ||
      !absl::c_equal(part, shape, std::less_equal<>())) {
    return g.Fail(absl::InvalidArgumentError(absl::StrCat(
        "the update ", ToString(part), " does not fit ", ToString(shape))));
  }
  if (Elements(part) == 0) return x;

  std::vector<Value> lookups;
  Coords in_update = Axes(shape);
  Value offset = g.Scalar(DType::kInt32, 0);
  Value outside;
  for (int axis = 0; axis < x.rank(); ++axis) {
    offset = offset * shape[axis];
    const int room = shape[axis] - part[axis];
    if (room == 0) continue;
    const Value start = Clamp(starts[axis], 0, room);
    const Value moved = Not(Equal(start, starts[axis]));
    outside = outside ? Or(outside, moved) : moved;
    offset = start + offset;
    in_update[axis] = in_update[axis] -
                      Builder::Lookup(shape, static_cast<int>(lookups.size()));
    lookups.push_back(start);
  }
  if (lookups.empty()) return update;
  const Value covered =
      g.Gather(g.Fill(DType::kBool, part, 1), shape, lookups, in_update, 0);
  const Value result =
      Select(covered, g.Gather(update, shape, lookups, in_update), x);
  const Value positions = g.Iota(part, Flatten(Axes(part), shape)) + offset;
  g.NoteUpdate(result, x, update, positions, outside);
  return result;
}

Value UpdateSlice(Value x, Value update, int axis, Value start) {
  if (!x) return {};
  std::vector<Value> starts(x.rank(), x.builder().Scalar(DType::kInt32, 0));
  starts[axis] = start;
  return UpdateSlice(x, update, starts);
}

RowWrites::RowWrites(Value x, Value targets, Value positions)
    : x_(x), targets_(targets) {
  constexpr int kMostRows = 4096;
  if (!x || !targets || targets.dim(0) > kMostRows) return;
  Builder& g = x.builder();
  const int count = targets.dim(0);
  const Value row = g.Iota({count}, Axes({count})[0]);
  const Value agree = Equal(g.Reshape(targets, {count, 1}), targets);
  last_ = g.ReduceLast(Function::kMax, Select(agree, row, -1), 1);
  const Value target =
      g.Reshape(Select(Equal(last_, row), targets, -1), {count, 1});
  const Shape shape = {count, positions.dim(1)};
  positions_ = g.Gather(positions, shape, {target},
                        {Builder::Lookup(shape, 0), Axes(shape)[1]}, -1);
}

Value RowWrites::OldRows() const {
  Builder& g = x_.builder();
  const Shape shape = positions_.shape();
  return g.Gather(g.Reshape(x_, {static_cast<int>(Elements(x_.shape()))}),
                  shape, {positions_}, {Builder::Lookup(shape, 0)});
}

void RowWrites::Note(Value result, Value rows) const {
  Builder& g = x_.builder();
  g.NoteUpdate(result, x_, rows, positions_,
               g.ReduceLast(Function::kMax, Less(targets_, 0), 1));
}

}  // namespace glinfer::ops
