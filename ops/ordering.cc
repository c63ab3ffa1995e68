#include "ops/ordering.h"

#include <algorithm>
#include <cmath>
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

// Each element's place along the last axis of `shape`.
Value Places(Builder& g, const Shape& shape) {
  if (shape.empty()) return {};  // An earlier step has failed.
  return g.Iota(shape, Axes(shape).back());
}

// x[rows, n] at `places`, whose first axis is also the rows.
Value At(Builder& g, Value x, Value places) {
  const Shape shape = places.shape();
  if (!places) return places;
  return g.Gather(x, shape, {places},
                  {Axes(shape)[0], Builder::Lookup(shape, 0)}, kLastKey);
}

// `x` with one more axis, of `size` copies.
Value Repeated(Builder& g, Value x, int size) {
  Shape shape = x.shape();
  const Coords at = Axes(shape);
  shape.push_back(size);
  return g.View(x, shape, at);
}

// The greatest t in [0, most] for which `holds`, at each element of `shape`. It
// is taken to hold for 0, and must fail for all t past one for which it fails.
// Each pass tries some values of t, along one more axis, and reads its stride
// from memory so that the passes share a program. Many values save passes, and
// one saves work.
Value Search(Builder& g, const Shape& shape, int most,
             absl::FunctionRef<Value(Value t)> holds) {
  const int64_t affordable =
      kBruteForceWork / 2 / std::max<int64_t>(Elements(shape), 1);
  const int probes = affordable >= 256 ? 63 : affordable >= 8 ? 7 : 1;
  int stride = 1;
  while (stride <= most / (probes + 1)) stride *= probes + 1;
  Value found = g.Fill(DType::kInt32, shape, 0);
  for (; stride > 0; stride /= probes + 1) {
    const Value step = g.Parameter(stride);
    const Value from = Repeated(g, found, probes);
    const Value t = from + (Places(g, from.shape()) + 1) * step;
    found = found + step * g.ReduceLast(Function::kAdd,
                                        g.Cast(holds(t), DType::kInt32), 1);
  }
  return found;
}

// The first `count` of each row of places[rows, n], in the order of their keys.
// With few keys, counting those that come before each beats a sort's many
// passes.
Value InOrder(Builder& g, Value keys, Value places, int count) {
  const auto [rows, n] = keys.dims<2>();
  places = g.Broadcast(places, {rows, n});
  if (Elements({rows, n, n}) > kBruteForceWork)
    return g.Slice(g.Sort(keys, places), 1, 0, count);
  const auto others = [&, rows = rows, n = n](Value x) {
    return g.Reshape(x, {rows, 1, n});
  };
  const Value own = Repeated(g, keys, n);
  const Value before =
      Select(Less(others(places), Repeated(g, places, n)),
             LessEqual(others(keys), own), Less(others(keys), own));
  const Value rank =
      g.ReduceLast(Function::kAdd, g.Cast(before, DType::kInt32), 1);
  const Value here = Equal(others(rank), Repeated(g, Places(g, {count}), n));
  return g.ReduceLast(Function::kAdd, Select(here, others(places), 0), 1);
}

// Cuts rows into runs of `size`. Past the end of a row, keys read as kLastKey,
// and lose every tie by their place.
Value Runs(Builder& g, Value keys, int size) {
  const Shape shape = {keys.dim(0), CeilDiv(keys.dim(1), size), size};
  return g.Iota(shape, Axes(shape)[1] * size + Axes(shape)[2]);
}

// x[rows, n] as such runs.
Value InRuns(Builder& g, Value x, int size) {
  const Shape shape = Runs(g, x, size).shape();
  if (!x) return x;
  const Coords i = Axes(shape);
  return g.View(x, shape, {i[0], i[1] * size + i[2]}, kLastKey);
}

// Merges each two sorted runs A and B of `size` keys, a power of two, and gives
// where each key of the result stood, in tiles of kLongestSort. A search finds
// how many of the keys before a tile's edges come from A. The tile then holds a
// stretch of A and, backwards, one of B, which one bitonic merge orders.
Value MergeRuns(Builder& g, Value keys, int size) {
  const Shape shape = Runs(g, keys, kLongestSort).shape();
  if (!keys) return keys;
  const Value run = g.Parameter(size);
  const Shape edges = {shape[0], shape[1], 2};
  // Where each tile stands in its pair. A table lets all levels share programs.
  std::vector<double> offsets(shape[1]);
  for (int i = 0; i < shape[1]; ++i)
    offsets[i] = int64_t{i} * kLongestSort % (int64_t{2} * size);
  const Value offset = g.Constant(DType::kInt32, {shape[1], 1}, offsets);
  const Value a =
      g.Iota({shape[1], 1}, Axes({shape[1], 1})[0] * kLongestSort) - offset;
  const Value before = offset + Places(g, {2}) * kLongestSort;
  const Value from_a = Search(g, edges, size, [&](Value t) {
    const Value from_b = Repeated(g, before, t.dim(-1)) - t;
    const Value start = Repeated(g, a, t.dim(-1));
    const Value goes_first = LessEqual(At(g, keys, start + t - 1),
                                       At(g, keys, start + run + from_b));
    return And(And(LessEqual(t, run), LessEqual(0, from_b)),
               Or(LessEqual(run, from_b), goes_first));
  });
  const Value i = Places(g, shape);
  const Value in_a = g.Slice(from_a, 2, 0, 1) + i;
  const Value end_a = g.Slice(from_a, 2, 1, 1);
  const Value in_b = offset - in_a + (kLongestSort - 1);
  const Value places = a + Select(Less(in_a, end_a), in_a, run + in_b);
  return g.Sort(At(g, keys, places), places, /*is_bitonic=*/true);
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
  if (!x) return x;
  Coords coords = Axes(shape);
  coords.resize(x.rank());
  coords[axis] = at;
  return g.View(x, shape, coords, fill);
}

}  // namespace

Value LeastFirst(Builder& g, Value keys, int count) {
  const auto [rows, n] = keys.dims<2>();
  const Shape result = {rows, count};
  if (Elements(result) == 0 || !keys) return g.Fill(DType::kInt32, result, 0);
  if (count == 1) {
    const Value least = g.Reduce(Function::kMin, keys, {1}, true);
    return g.Reduce(Function::kMin,
                    Select(Equal(keys, least), Places(g, {n}), n), {1}, true);
  }
  // The least keys all lie in the `count` blocks whose own least keys lead.
  // Blocks of about eight shrink the row quickly, and leave few candidates to
  // sort.
  const auto candidates = static_cast<int>(std::clamp<uint64_t>(
      absl::bit_ceil(uint64_t{8} * count), 128, kLongestSort));
  const int block = candidates / count / 4 * 4;
  if (block > 0 && n > std::min(2 * candidates, kLongestSort)) {
    const Value leaders = LeastFirst(
        g, g.ReduceLast(Function::kMin, InRuns(g, keys, block), 1), count);
    const Value places =
        g.Reshape(Repeated(g, leaders, block) * block + Places(g, {block}),
                  {rows, count * block});
    return InOrder(g, At(g, keys, places), places, count);
  }
  if (n <= kLongestSort) return InOrder(g, keys, Places(g, {n}), count);
  const Shape padded = {rows, RoundUp(n, kLongestSort)};
  Value source =
      g.Sort(InRuns(g, keys, kLongestSort), Runs(g, keys, kLongestSort));
  Value order = g.Reshape(source, padded);
  for (int run = kLongestSort; run < n; run *= 2) {
    keys = g.Reshape(At(g, keys, source), padded);
    source = MergeRuns(g, keys, run);
    order = g.Reshape(At(g, order, source), padded);
  }
  return g.Slice(order, 1, 0, count);
}

Value GreatestFirst(Builder& g, Value x, int count) {
  return LeastFirst(g, DescendingKey(g, x), count);
}

Value CountAtMost(Builder& g, Value keys, Value queries) {
  return Search(g, queries.shape(), keys.dim(0), [&](Value t) {
    const Shape shape = t.shape();
    const Value key =
        g.Gather(keys, shape, {t}, {Builder::Lookup(shape, 0) - 1});
    return And(LessEqual(t, keys.dim(0)),
               LessEqual(key, Repeated(g, queries, t.dim(-1))));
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
  if (!totals) return totals;
  const Value total_keys = keys ? Along(g, keys, totals.shape(), axis,
                                        block_end(Axes(totals.shape())[axis]))
                                : Value();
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
