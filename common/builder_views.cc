// The part of Builder that only moves data.

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/builder.h"

namespace glinfer {

Value Builder::View(Value x, Shape shape, Coords coords,
                    std::optional<double> fill) {
  return Gather(x, std::move(shape), {}, std::move(coords), fill);
}

Index Builder::Lookup(const Shape& shape, int j) {
  return Index::Variable(static_cast<int>(shape.size()) + j, -kMaxLookup,
                         kMaxLookup);
}

Value Builder::Gather(Value x, Shape shape, const std::vector<Value>& lookups,
                      Coords coords, std::optional<double> fill) {
  if (!Usable(x) || !Usable(shape)) return {this, -1};
  const Shape source = x.shape();
  if (coords.size() != source.size()) {
    return Invalid("expected a tensor of rank ", coords.size(), ", got ",
                   ToString(source));
  }
  if (Elements(source) == 0) return Fill(x.type(), shape, fill.value_or(0));
  Node node = MakeNode(Op::kView, x.type(), shape, {x.id()});
  for (const Value lookup : lookups) {
    const Value spread = Broadcast(lookup, shape);
    if (!Usable(spread)) return {this, -1};
    if (spread.type() != DType::kInt32) {
      return Invalid("indices must be int32, not ", Name(spread.type()));
    }
    node.operands.push_back(spread.id());
  }
  for (size_t i = 0; i < coords.size(); ++i) {
    if (coords[i].Within(source[i])) continue;
    if (fill) {
      node.fill = Convert(*fill, x.type());
    } else {
      coords[i] = Clamp(coords[i], 0, source[i] - 1);
    }
  }
  if (!node.fill && x.node().op == Op::kFill) {
    return Fill(x.type(), shape, *x.node().fill);
  }
  if (shape == source && coords == Axes(shape)) return x;
  node.coords = std::move(coords);
  return Add(std::move(node));
}

Value Builder::Reshape(Value x, Shape shape) {
  if (!Usable(x) || !Usable(shape)) return {this, -1};
  if (Elements(shape) != Elements(x.shape())) {
    return Invalid("cannot reshape ", ToString(x.shape()), " to ",
                   ToString(shape));
  }
  if (shape == x.shape()) return x;
  Coords coords = Unflatten(Flatten(Axes(shape), shape), x.shape());
  return View(x, std::move(shape), std::move(coords));
}

Value Builder::Transpose(Value x, const std::vector<int>& order) {
  std::vector<int> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::is_permutation(order.begin(), order.end(), axes.begin(),
                           axes.end())) {
    return Invalid(ToString(order), " is not an order of the axes of ",
                   ToString(x.shape()));
  }
  Shape shape;
  for (const int axis : order) shape.push_back(x.dim(axis));
  const Coords at = Axes(shape);
  Coords coords(order.size());
  for (size_t i = 0; i < order.size(); ++i) coords[order[i]] = at[i];
  return View(x, std::move(shape), std::move(coords));
}

Value Builder::Broadcast(Value x, Shape shape) {
  if (!Usable(x)) return {this, -1};
  if (BroadcastShapes(x.shape(), shape) != shape) {
    return Invalid("cannot broadcast ", ToString(x.shape()), " to ",
                   ToString(shape));
  }
  Coords coords = Axes(shape);
  coords.erase(coords.begin(), coords.end() - x.rank());
  for (int i = 0; i < x.rank(); ++i) {
    if (x.dim(i) == 1) coords[i] = 0;
  }
  return View(x, std::move(shape), std::move(coords));
}

Value Builder::Slice(Value x, int axis, int start, int size) {
  axis = Axis(axis, x.rank());
  if (!Usable(x)) return {this, -1};
  Shape shape = x.shape();
  if (start < 0 || size < 0 || int64_t{start} + size > shape[axis]) {
    return Invalid("cannot take ", size, " elements from ", start, " on axis ",
                   axis, " of ", ToString(shape));
  }
  shape[axis] = size;
  Coords coords = Axes(shape);
  coords[axis] = coords[axis] + start;
  return View(x, std::move(shape), std::move(coords));
}

Value Builder::Concat(const std::vector<Value>& parts, int axis) {
  if (parts.empty()) return Invalid("there is nothing to concatenate");
  Node node = MakeNode(Op::kConcat, parts[0].type(), parts[0].shape());
  node.axis = axis = Axis(axis, parts[0].rank());
  int64_t total = 0;
  for (const Value part : parts) {
    if (!Usable(part)) return {this, -1};
    if (part.rank() == node.rank()) node.shape[axis] = part.dim(axis);
    total += node.shape[axis];
    if (part.shape() != node.shape || part.type() != node.type ||
        total > INT32_MAX) {
      return Invalid("cannot concatenate ", Name(node.type),
                     ToString(parts[0].shape()), " with ", Name(part.type()),
                     ToString(part.shape()), " on axis ", axis);
    }
    if (part.dim(axis) > 0) node.operands.push_back(part.id());
  }
  if (node.operands.size() == 1) return {this, node.operands[0]};
  node.shape[axis] = static_cast<int>(total);
  return Add(std::move(node));
}

}  // namespace glinfer
