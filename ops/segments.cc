#include "ops/segments.h"

#include <algorithm>

#include "ops/ordering.h"

namespace glinfer::ops {
namespace {

// With so few segments, masking all of them costs less than a sort.
constexpr int kFewSegments = 32;
constexpr int kBlock = 8;

// Rows of x[n, width], and `fill` where `which` is negative. The result has the
// shape of `which`, with the width after the first axis.
Value Rows(Builder& g, Value x, Value which, double fill) {
  if (!which) return which;
  Shape shape = which.shape();
  shape.insert(shape.begin() + 1, 1);
  which = g.Reshape(which, shape);
  shape[1] = x.dim(1);
  return g.Gather(x, shape, {which},
                  {Builder::Lookup(shape, 0), Axes(shape)[1]}, fill);
}

// Sorts the rows by id, and cuts them into blocks. A segment is then what it
// has in its last block, and what it carries over from those before. The data
// itself is never moved, and most of it is read once.
Value FoldSorted(Builder& g, Function fold, Value data, Value ids,
                 int segments) {
  const auto [n, width] = data.dims<2>();
  const double identity = Identity(fold, data.type());
  const auto at = [&](Value x, Value places) {
    const Shape shape = places.shape();
    return g.Gather(x, shape, {places}, {Builder::Lookup(shape, 0)}, -1);
  };
  const auto count = [&](int size, int step, int start) {
    return g.Iota({size, 1}, Axes({size, 1})[0] * step + start);
  };
  const Value order = g.Reshape(LeastFirst(g, g.Reshape(ids, {1, n}), n), {n});
  const Value keys = at(ids, order);
  // Folds the rows with each `key`, in the block that starts at its `first`.
  const auto fold_block = [&](Value key, Value first) {
    const Value places = first + g.Iota({kBlock}, Axes({kBlock})[0]);
    const Value which =
        Select(Equal(at(keys, places), key), at(order, places), -1);
    return g.ReduceLast(fold, Rows(g, data, which, identity), 1);
  };
  const int blocks = (n - 1) / kBlock;
  const Value end_keys = at(keys, count(blocks, kBlock, kBlock - 1));
  const Value carries =
      Scan(g, fold, fold_block(end_keys, count(blocks, kBlock, 0)), 0,
           g.Broadcast(end_keys, {blocks, width}));

  const Value segment = count(segments, 1, 0);
  const Value block = Max(CountAtMost(g, keys, segment) - 1, 0) / kBlock;
  const Value first = block * kBlock;
  const Value carry =
      Select(Equal(at(keys, first - 1), segment), block - 1, -1);
  return g.Map(fold, {Rows(g, carries, g.Reshape(carry, {segments}), identity),
                      fold_block(segment, first)});
}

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
  return FoldSorted(g, fold, data, ids, segments);
}

Value LastWriters(Builder& g, Value positions, int size) {
  const Shape column = {positions.dim(0), 1};
  return FoldSegments(g, Function::kMax, g.Iota(column, Axes(column)[0]),
                      positions, size);
}

}  // namespace glinfer::ops
