#include "ops/segments.h"

#include <algorithm>

#include "ops/ordering.h"

namespace glinfer::ops {
namespace {

// With so few segments, masking all of them costs less than a sort.
constexpr int kFewSegments = 32;

}  // namespace

Value FoldSegments(Builder& g, Function fold, Value data, Value ids,
                   int segments) {
  const auto [n, width] = data.dims<2>();
  const double identity = Identity(fold, data.type());
  const Shape all = {segments, width, n};
  if (std::min(segments, n) <= kFewSegments ||
      Elements(all) <= kBruteForceWork) {
    const Coords i = Axes(all);
    const Value aims = Equal(g.View(ids, all, {i[2]}), g.Iota(all, i[0]));
    return g.ReduceLast(
        fold, Select(aims, g.View(data, all, {i[2], i[1]}), identity), 1);
  }
  // Sort the rows by id and scan each segment. Its last row holds the result.
  const auto rows = [&](Value x, Value which, int count) {
    const Shape shape = {count, x.dim(1)};
    return g.Gather(x, shape, {g.Reshape(which, {count, 1})},
                    {Builder::Lookup(shape, 0), Axes(shape)[1]});
  };
  const Value order = LeastFirst(g, g.Reshape(ids, {1, n}), n);
  const Value keys = rows(g.Reshape(ids, {n, 1}), order, n);
  const Value running =
      Scan(g, fold, rows(data, order, n), 0, g.Broadcast(keys, {n, width}));
  const Value segment = g.Iota({segments, 1}, Axes({segments, 1})[0]);
  const Value last = CountAtMost(g, g.Reshape(keys, {n}), segment) - 1;
  return Select(Equal(rows(keys, last, segments), segment),
                rows(running, last, segments), identity);
}

Value LastWriters(Builder& g, Value positions, int size) {
  const Shape column = {positions.dim(0), 1};
  return FoldSegments(g, Function::kMax, g.Iota(column, Axes(column)[0]),
                      positions, size);
}

}  // namespace glinfer::ops
