#include "ops/ordering.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/numeric/bits.h"

namespace glinfer::ops {
namespace {

constexpr int32_t kLastKey = std::numeric_limits<int32_t>::max();

// The block size at which `elements` values may each visit their whole block.
int BlockSize(int64_t elements, int length, int least) {
  const uint64_t affordable = kBruteForceWork / std::max<int64_t>(elements, 1);
  if (affordable >= static_cast<uint64_t>(length)) return length;
  const int block = static_cast<int>(absl::bit_floor(affordable));
  return std::min(length, std::max(block, least));
}

// The greatest t in [0, most] for which `holds`, at each element of `shape`.
// It is taken to hold for 0, and fails for all t past one for which it fails.
Value Bisect(Builder& g, const Shape& shape, int most,
             absl::FunctionRef<Value(Value t)> holds) {
  Value found = g.Fill(DType::kInt32, shape, 0);
  for (auto step = absl::bit_floor<uint32_t>(most); step > 0; step /= 2) {
    const Value next = found + step;
    found = Select(And(LessEqual(next, most), holds(next)), next, found);
  }
  return found;
}

// Cuts the rows into runs of `size` keys, and sorts each by counting the keys
// that come before each one. Gives [rows, runs, kept].
Sorted SortRuns(Builder& g, Value keys, int size, int kept) {
  const auto [rows, n] = keys.dims<2>();
  const int runs = CeilDiv(n, size);

  const Shape pairs = {rows, runs, size, size};
  Coords i = Axes(pairs);
  const Value own = g.View(keys, pairs, {i[0], i[1] * size + i[2]}, kLastKey);
  const Value other = g.View(keys, pairs, {i[0], i[1] * size + i[3]}, kLastKey);
  const Value before = Select(Less(g.Iota(pairs, i[3] - i[2]), 0),
                              LessEqual(other, own), Less(other, own));
  const Value rank =
      g.ReduceLast(Function::kAdd, g.Cast(before, DType::kInt32), 1);

  const Shape places = {rows, runs, kept, size};
  i = Axes(places);
  const Value here =
      Equal(g.View(rank, places, {i[0], i[1], i[3]}), g.Iota(places, i[2]));
  const Value order = g.ReduceLast(
      Function::kAdd, Select(here, g.Iota(places, i[1] * size + i[3]), 0), 1);
  const Shape shape = {rows, runs, kept};
  return {g.Gather(keys, shape, {order},
                   {Axes(shape)[0], Builder::Lookup(shape, 0)}, kLastKey),
          order};
}

// Merges neighbouring runs A and B. Place p of the result finds, by bisection,
// how many of the p keys before it come from A. Keys past a run's end, and
// those of a missing last run, read as kLastKey and lose every tie.
Sorted MergeRuns(Builder& g, const Sorted& in, int count) {
  const auto [rows, runs, size] = in.keys.dims<3>();
  const Shape shape = {rows, CeilDiv(runs, 2), std::min(2 * size, count)};
  const Coords i = Axes(shape);
  const Index at = Builder::Lookup(shape, 0);
  const auto key = [&](int run, Value position) {
    return g.Gather(in.keys, shape, {position}, {i[0], i[1] * 2 + run, at},
                    kLastKey);
  };
  const Value p = g.Iota(shape, i[2]);
  const Value in_a = Bisect(g, shape, size, [&](Value t) {
    return And(LessEqual(t, p), LessEqual(key(0, t - 1), key(1, p - t)));
  });
  const Value a = key(0, in_a);
  const Value b = key(1, p - in_a);
  const Value from_b = Or(Equal(in_a, size), Less(b, a));
  const Value order =
      g.Gather(in.order, shape,
               {Select(from_b, p - in_a, in_a), g.Cast(from_b, DType::kInt32)},
               {i[0], i[1] * 2 + Builder::Lookup(shape, 1), at});
  return {Min(a, b), order};
}

// An int32 that is less where `x` is greater, and greatest for NaN.
Value DescendingKey(Builder& g, Value x) {
  if (!IsFloat(x.type())) return -1 - g.Cast(x, DType::kInt32);
  constexpr int32_t kInfinityBits = 0x7f800000;
  const Value bits = g.Bitcast(g.Cast(x, DType::kFloat32), DType::kInt32);
  const Value magnitude = Apply(Function::kBitAnd, {bits, kLastKey});
  return Select(Less(kInfinityBits, magnitude), kLastKey,
                Select(Less(bits, 0), magnitude, -magnitude));
}

// A view of `x` over `shape` that moves only along `axis`.
Value Along(Builder& g, Value x, const Shape& shape, int axis, const Index& at,
            std::optional<double> fill = std::nullopt) {
  Coords coords = Axes(shape);
  coords.resize(x.rank());
  coords[axis] = at;
  return g.View(x, shape, coords, fill);
}

}  // namespace

Sorted SortRows(Builder& g, Value keys, int count) {
  const auto [rows, n] = keys.dims<2>();
  if (Elements({rows, count}) == 0) {
    const Value none = g.Fill(DType::kInt32, {rows, count}, 0);
    return {none, none};
  }
  if (count == 1) {
    const Value least = g.Reduce(Function::kMin, keys, {1}, true);
    const Value position = g.Iota({n}, Axes({n})[0]);
    return {least,
            g.Reduce(Function::kMin, Select(Equal(keys, least), position, n),
                     {1}, true)};
  }
  const int size = BlockSize(Elements(keys.shape()), n, 32);
  Sorted runs = SortRuns(g, keys, size, std::min(size, count));
  while (runs.keys.dim(1) > 1) runs = MergeRuns(g, runs, count);
  return {g.Reshape(runs.keys, {rows, count}),
          g.Reshape(runs.order, {rows, count})};
}

Value GreatestFirst(Builder& g, Value x, int count) {
  return SortRows(g, DescendingKey(g, x), count).order;
}

Value CountAtMost(Builder& g, Value keys, Value queries) {
  const Shape shape = queries.shape();
  return Bisect(g, shape, keys.dim(0), [&](Value t) {
    return LessEqual(
        g.Gather(keys, shape, {t}, {Builder::Lookup(shape, 0) - 1}), queries);
  });
}

Value Scan(Builder& g, Function fold, Value x, int axis, Value keys) {
  const Shape shape = x.shape();
  const int n = x.dim(axis);
  if (n <= 1 || Elements(shape) == 0) return x;
  const int block = BlockSize(Elements(shape), n, 8);
  const double identity = Identity(fold, x.type());

  // For each of `length` places along the axis, folds the block that holds
  // element end(place), up to that element and within its segment.
  const auto fold_blocks = [&](int length, const auto& end) {
    Shape all = shape;
    all[axis] = length;
    all.push_back(block);
    const Index last = end(Axes(all)[axis]);
    const Index at = last / block * block + Axes(all).back();
    Value counts = LessEqual(g.Iota(all, Axes(all).back() - last % block), 0);
    if (keys) {
      counts = And(counts, Equal(Along(g, keys, all, axis, at),
                                 Along(g, keys, all, axis, last)));
    }
    return g.ReduceLast(
        fold, Select(counts, Along(g, x, all, axis, at), identity), 1);
  };
  const Value within = fold_blocks(n, [](const Index& i) { return i; });
  if (block == n) return within;

  // What each block inherits is the scan of the totals of those before it.
  const auto block_end = [&](const Index& b) { return b * block + block - 1; };
  const Value totals = fold_blocks((n - 1) / block, block_end);
  const Value total_keys = keys ? Along(g, keys, totals.shape(), axis,
                                        block_end(Axes(totals.shape())[axis]))
                                : Value();
  if (!totals) return totals;
  const Index previous = Axes(shape)[axis] / block - 1;
  Value carry = Along(g, Scan(g, fold, totals, axis, total_keys), shape, axis,
                      previous, identity);
  if (keys) {
    const Value same = Equal(Along(g, total_keys, shape, axis, previous), keys);
    carry = Select(same, carry, identity);
  }
  return g.Map(fold, {within, carry});
}

}  // namespace glinfer::ops
