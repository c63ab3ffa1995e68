// Ops that read at indices which arrive at run time. No read leaves its tensor,
// and an index that the CPU would report fails the run.

#include <algorithm>
#include <vector>

#include "ops/context.h"
#include "ops/families.h"
#include "ops/ordering.h"

namespace glinfer::ops {
namespace {

// Replaces `axis` of `x` by the axes of `indices` past the first `batch`, which
// the two share.
Value Take(Builder& g, Value x, Value indices, int axis, int batch = 0,
           std::optional<double> fill = std::nullopt) {
  if (!x || !indices) return {};
  const Shape source = x.shape();
  const Shape picks = indices.shape();
  const int after = axis + indices.rank() - batch;
  Shape shape(source.begin(), source.begin() + axis);
  shape.insert(shape.end(), picks.begin() + batch, picks.end());
  shape.insert(shape.end(), source.begin() + axis + 1, source.end());

  const Coords i = Axes(shape);
  Coords pick(i.begin(), i.begin() + batch);
  pick.insert(pick.end(), i.begin() + axis, i.begin() + after);
  Coords at(i.begin(), i.begin() + axis);
  at.push_back(Builder::Lookup(shape, 0));
  at.insert(at.end(), i.begin() + after, i.end());
  return g.Gather(x, shape, {g.View(indices, shape, pick)}, at, fill);
}

absl::Status Gather(OpContext& op) {
  const Value x = op.Stored(0);
  const Value indices = op.Indices(1);
  const int axis = op.g.Axis(op.options.Int("axis"), x.rank());
  int batch = op.options.Int("batch_dims");
  if (batch < 0) batch += indices.rank();
  REQUIRE(batch >= 0 && batch <= std::min(axis, indices.rank()),
          "it cannot have ", batch, " batch axes");
  for (int i = 0; i < batch; ++i) {
    REQUIRE(x.dim(i) == indices.dim(i), "its inputs differ in batch axis ", i);
  }
  op.CheckIndices(indices, x.dim(axis));
  return op.OutStored(Take(op.g, x, indices, axis, batch));
}

// The last axis of the indices holds coordinates on the first axes of x.
absl::Status GatherNd(OpContext& op) {
  Builder& g = op.g;
  const Value x = op.Stored(0);
  const Value indices = op.Indices(1);
  const int depth = indices.dim(-1);
  REQUIRE(depth <= x.rank(), "it has ", depth, " coordinates for rank ",
          x.rank());
  const Shape source = x.shape();
  Shape shape = indices.shape();
  shape.pop_back();
  shape.insert(shape.end(), source.begin() + depth, source.end());
  const Coords i = Axes(shape);

  const auto picked_end = i.begin() + (indices.rank() - 1);
  std::vector<Value> lookups;
  Coords at;
  for (int j = 0; j < depth; ++j) {
    Coords pick(i.begin(), picked_end);
    pick.emplace_back(j);
    lookups.push_back(g.View(indices, shape, pick));
    at.push_back(Builder::Lookup(shape, j));
  }
  at.insert(at.end(), picked_end, i.end());
  op.CheckIndices(
      indices,
      g.Constant(DType::kInt32, {depth},
                 std::vector<double>(source.begin(), source.begin() + depth)));
  return op.OutStored(g.Gather(x, shape, lookups, at));
}

absl::Status EmbeddingLookup(OpContext& op) {
  Builder& g = op.g;
  const Value rows = op.Indices(0);
  const Value table = op.Stored(1);
  REQUIRE(rows.rank() == 1 && table.rank() >= 2, "cannot look ",
          ToString(rows.shape()), " up in ", ToString(table.shape()));
  op.CheckIndices(rows, table.dim(0));
  if (op.input(1).type == op.output().type) {
    return op.OutStored(Take(g, table, rows, 0));
  }
  // Only the rows that are picked are scaled, so the table stays narrow.
  const Factor factor = op.FactorOf(1, 0);
  Value scale = factor.scale;
  if (scale.rank() > 0) {
    Shape column(table.rank(), 1);
    column[0] = table.dim(0);
    scale = Take(g, g.Reshape(scale, column), rows, 0);
  }
  return op.Out(Take(g, factor.values, rows, 0) * scale);
}

// Finds each query among sorted keys. A miss gives zeros.
absl::Status HashtableLookup(OpContext& op) {
  Builder& g = op.g;
  const Value queries = op.Indices(0);
  const Value keys = op.Indices(1);
  const Value table = op.Stored(2);
  const auto [count] = keys.dims<1>();
  REQUIRE(queries.rank() == 1 && count > 0 && table.dim(0) == count,
          "it needs one key for each row");
  const Value row = CountAtMost(g, keys, queries) - 1;
  const Value hit = Equal(Take(g, keys, row, 0), queries);
  RETURN_IF_ERROR(op.OutStored(Take(g, table, Select(hit, row, -1), 0, 0, 0)));
  return op.OutStored(g.Cast(hit, DType::kUint8), 1);
}

// Reverses the first lengths[b] elements of each sequence b.
absl::Status ReverseSequence(OpContext& op) {
  Builder& g = op.g;
  const Value x = op.Stored(0);
  const Value lengths = op.Indices(1);
  const int along = g.Axis(op.options.Int("seq_dim"), x.rank());
  const int batch = g.Axis(op.options.Int("batch_dim"), x.rank());
  REQUIRE(along != batch && lengths.shape() == Shape{x.dim(batch)},
          "it needs one length for each sequence");
  op.CheckIndices(lengths, x.dim(along) + 1);
  const Shape shape = x.shape();
  Coords at = Axes(shape);
  const Value length = g.View(lengths, shape, {at[batch]});
  const Value t = g.Iota(shape, at[along]);
  at[along] = Builder::Lookup(shape, 0);
  return op.OutStored(
      g.Gather(x, shape, {Select(Less(t, length), length - 1 - t, t)}, at));
}

}  // namespace

std::vector<OpDef> GatherOps() {
  return {
      OpDef(36, "GATHER", 8, Gather)
          .Inputs(2)
          .With(23, {{"axis", Field::kInt, 0}, {"batch_dims", Field::kInt, 1}}),
      OpDef(107, "GATHER_ND", 6, GatherNd).Inputs(2),
      OpDef(7, "EMBEDDING_LOOKUP", 6, EmbeddingLookup)
          .Inputs(2)
          .Types(kNumbers, 1),
      OpDef(10, "HASHTABLE_LOOKUP", 1, HashtableLookup)
          .Inputs(3)
          .Outputs(2)
          .Types(kNumbers, 2),
      OpDef(112, "REVERSE_SEQUENCE", 1, ReverseSequence)
          .Inputs(2)
          .With(87,
                {{"seq_dim", Field::kInt, 0}, {"batch_dim", Field::kInt, 1}}),
  };
}

}  // namespace glinfer::ops
