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

// Up to so many keys are selected from blocks of at least kLeastBlock, with no
// sort of the whole row.
constexpr int kFewKeys = 512;
constexpr int kLeastBlock = 4;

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
  const int probes = Elements(shape) * 16 <= kBruteForceWork ? 7 : 1;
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

// Orders each run of places[rows, runs, size] by the keys there, and keeps the
// first `count`. A key's rank is the number of keys that come before it.
Value SortByCounting(Builder& g, Value keys, Value places, int count) {
  const auto [rows, runs, size] = places.dims<3>();
  const auto others = [&, rows = rows, runs = runs, size = size](Value x,
                                                                 int n) {
    const Shape shape = {rows, runs, n, size};
    const Coords i = Axes(shape);
    return g.View(x, shape, {i[0], i[1], i[3]});
  };
  keys = At(g, keys, places);
  const Value own = Repeated(g, keys, size);
  const Value other = others(keys, size);
  const Value before =
      Select(Less(others(places, size), Repeated(g, places, size)),
             LessEqual(other, own), Less(other, own));
  const Value rank =
      g.ReduceLast(Function::kAdd, g.Cast(before, DType::kInt32), 1);
  const Value here =
      Equal(others(rank, count), Repeated(g, Places(g, {count}), size));
  return g.ReduceLast(Function::kAdd, Select(here, others(places, count), 0),
                      1);
}

// Cuts rows into runs of `size`. Past the end of a row, keys read as kLastKey,
// and lose every tie by their place.
Value Runs(Builder& g, Value keys, int size) {
  const Shape shape = {keys.dim(0), CeilDiv(keys.dim(1), size), size};
  return g.Iota(shape, Axes(shape)[1] * size + Axes(shape)[2]);
}

// Merges each two runs A and B of `size` keys, a power of two, and gives where
// each key of the result stood. Place p of a pair searches for how many of the
// p keys before it come from A.
Value MergeRuns(Builder& g, Value keys, int size) {
  const Value run = g.Parameter(size);
  const Value place = Places(g, keys.shape());
  const Value p =
      Apply(Function::kBitAnd, {place, g.Parameter(size - 1 + size)});
  // Whether key `a` of A goes before key `b` of B, where the pair starts at
  // `at`.
  const auto first = [&](Value at, Value a, Value b) {
    return And(Less(a, run),
               Or(LessEqual(run, b),
                  LessEqual(At(g, keys, at + a), At(g, keys, at + run + b))));
  };
  const Value start = place - p;
  const Value from_a = Search(g, keys.shape(), size, [&](Value t) {
    const Value from_b = Repeated(g, p, t.dim(-1)) - t;
    return And(LessEqual(0, from_b),
               first(Repeated(g, start, t.dim(-1)), t - 1, from_b));
  });
  const Value from_b = p - from_a;
  return start + Select(first(start, from_a, from_b), from_a, run + from_b);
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
  const int size = BlockSize(Elements(keys.shape()), n, 32);
  if (size == n) {
    return g.Reshape(SortByCounting(g, keys, Runs(g, keys, n), count), result);
  }
  if (count <= kFewKeys && n >= count * 2 * kLeastBlock) {
    // The least keys all lie in the `count` blocks whose own least keys lead.
    const double affordable =
        std::sqrt(static_cast<double>(kBruteForceWork) / rows);
    const int block = std::clamp(
        static_cast<int>(std::min(affordable, std::sqrt(1.0 * n * count))) /
            count / 4 * 4,
        kLeastBlock, n / (2 * count));
    const Value leaders = LeastFirst(
        g, g.ReduceLast(Function::kMin, At(g, keys, Runs(g, keys, block)), 1),
        count);
    const Value places =
        Repeated(g, leaders, block) * block + Places(g, {block});
    return g.Reshape(
        SortByCounting(g, keys, g.Reshape(places, {rows, 1, count * block}),
                       count),
        result);
  }
  const Value runs = SortByCounting(g, keys, Runs(g, keys, size), size);
  Value order = g.Slice(g.Reshape(runs, {rows, RoundUp(n, size)}), 1, 0, n);
  keys = At(g, keys, order);
  for (int run = size; run < n; run *= 2) {
    const Value source = MergeRuns(g, keys, run);
    keys = At(g, keys, source);
    order = At(g, order, source);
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
