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

}  // namespace glinfer::ops
