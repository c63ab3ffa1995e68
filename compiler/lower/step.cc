#include "compiler/lower/step.h"

#include <algorithm>
#include <cfloat>

#include "compiler/lower/reduction.h"

namespace glinfer::compiler {
namespace {

// "Local" coordinates are from the corner of the step's box, and "global" ones
// from the corner of its value.
class StepWriter {
 public:
  StepWriter(const Lowering& lowering, const Step& step)
      : lowering_(lowering),
        builder_(lowering.builder),
        values_(lowering.values),
        step_(step),
        nest_(step.nest),
        node_(lowering.staged.graph[step.node]),
        stage_(step.stage < 0 ? nullptr : &lowering.staged.stages[step.stage]),
        lane_(values_.BeginStep(
            step.rows >= 0 ? 4 : std::min(4, Channels(node_.shape)))) {
    for (size_t i = 0; i < step.box.size(); ++i) {
      const Interval& axis = step.box[i];
      const Index tile = axis.tile_axis < 0 ? 0 : lowering.tile[axis.tile_axis];
      origin_.push_back(tile * axis.step + axis.start);
      block_.push_back(nest_.axes[i].block);
      items_.push_back(nest_.axes[i].items);
    }
    for (const LoopNest::Loop& loop : nest_.loops)
      shares_.push_back(loop.split);
  }

  void Write() {
    if (node_.op == Op::kSort && stage_ != nullptr) WriteSort();
    if (node_.op == Op::kFourier && stage_ != nullptr) WriteFourier();
    if (nest_.shares > 1 || takes_chunks()) {
      WriteInPhases();
    } else {
      ForEach(nest_.items, [&](const Index& item) { WriteItem(item); });
    }
    if (step_.shared >= 0) values_.AddShared(step_, origin_);
  }

 private:
  // Runs `body` once for each number below `count`, spread over the threads.
  void ForEach(int64_t count, absl::FunctionRef<void(const Index&)> body,
               bool hides_count = false) {
    builder_.Loop(builder_.thread(), count, lowering_.kernel.threads,
                  hides_count, body);
  }

  Coords Digits(const Index& number, const Shape& shape) {
    Coords digits = Unflatten(number, shape);
    for (Index& digit : digits) digit = builder_.Name(digit);
    return digits;
  }

  // The place in the box of one texel of an item's block. A block is dense
  // where that lets its texels share loads, and interleaved with its
  // neighbours elsewhere, so that their accesses are adjacent.
  Coords Local(const Coords& item, const Coords& member) const {
    Coords local;
    for (size_t i = 0; i < item.size(); ++i) {
      const bool dense =
          stage_ != nullptr && (stage_->sliding_axes >> i & 1) != 0;
      local.push_back(dense ? item[i] * block_[i] + member[i]
                            : member[i] * items_[i] + item[i]);
    }
    if (!local.empty()) local.back() = local.back() * 4 + lane_;
    return local;
  }

  Coords Global(Coords local) const {
    for (size_t i = 0; i < local.size(); ++i) local[i] = local[i] + origin_[i];
    return local;
  }

  // `at`, which is over the step's axes, for each texel of an item's block.
  std::vector<Coords> Places(const Coords& at, const Coords& item) const {
    std::vector<Coords> places(nest_.block);
    for (int64_t i = 0; i < nest_.block; ++i) {
      places[i] = Substitute(at, Global(Local(item, Unflatten(i, block_))));
    }
    return places;
  }

  bool takes_chunks() const {
    return !nest_.loops.empty() && nest_.loops.back().chunks() > 1;
  }

  Reduction BeginReduction(const Coords& item) const {
    return {lowering_, step_, !lane_.is_constant(),
            Places(stage_->reduce_at, item)};
  }

  // A block whose sums a mask would all throw away skips its loops.
  void Accumulate(Reduction& reduction, const Coords& item, const Coords& share,
                  const Index& chunk) {
    const auto accumulate = [&] {
      reduction.Accumulate(Places(stage_->reduce_at, item), share, chunk);
    };
    if (stage_->mask < 0) return accumulate();
    const Register zero = builder_.Literal(0, DType::kBool);
    Register kept = zero;
    for (const Coords& at : Places(stage_->mask_at, item)) {
      const Register keeps = builder_.Call(
          stage_->mask_keeps ? Function::kNotEqual : Function::kEqual,
          {builder_.Rounded(values_.At(stage_->mask, at)), zero});
      kept = builder_.Call(Function::kMax, {kept, keeps});
    }
    builder_.IfAny(kept, accumulate);
  }

  void WriteItem(const Index& number) {
    const Coords item = Digits(number, items_);
    if (nest_.loops.empty())
      return FinishItem(item, std::vector<Register>(nest_.block));
    Reduction reduction = BeginReduction(item);
    Accumulate(reduction, item, Coords(shares_.size()), 0);
    Normalize(reduction);
    FinishItem(item, reduction.sums());
  }

  void FinishItem(const Coords& item, std::vector<Register> results) {
    // Stores wait for all the values, so that no branch comes between loads.
    std::vector<Coords> locals(nest_.block);
    for (int64_t i = 0; i < nest_.block; ++i) {
      locals[i] = Local(item, Unflatten(i, block_));
      results[i] = Finish(locals[i], results[i]);
    }
    for (int64_t i = 0; i < nest_.block; ++i)
      StoreResult(locals[i], results[i]);
  }

  // For a reduction with barriers inside: each thread is one worker, and keeps
  // its accumulators from phase to phase.
  void WriteInPhases() {
    Reduction reduction =
        BeginReduction(Unflatten(builder_.thread() % nest_.items, items_));
    const auto take = [&](const Index& chunk) {
      const auto work = [&](const Index& worker) {
        const Coords item = Digits(worker % nest_.items, items_);
        Accumulate(reduction, item, Digits(worker / nest_.items, shares_),
                   chunk);
      };
      // Mesa's V3D compiler may never finish if it sees the same test twice.
      ForEach(nest_.workers(), work, lowering_.staged.device.hides_trip_counts);
    };
    if (takes_chunks()) {
      builder_.Loop(0, nest_.loops.back().chunks(), 1, /*hides_end=*/true,
                    [&](const Index& chunk) {
                      WriteSourcesOfChunk(chunk);
                      take(chunk);
                      builder_.Add({ir::Barrier()});
                    });
    } else {
      take(0);
      if (step_.partials_overlap) builder_.Add({ir::Barrier()});
    }
    Normalize(reduction);
    if (nest_.shares > 1) return FinishShares(reduction);
    ForEach(nest_.items, [&](const Index& item) {
      FinishItem(Digits(item, items_), reduction.sums());
    });
  }

  void WriteSourcesOfChunk(const Index& chunk) {
    Lowering inner = lowering_;
    inner.tile.push_back(chunk);
    for (const Step& source : lowering_.kernel.steps) {
      if (!source.follows_chunks) continue;
      LowerStep(inner, source);
      builder_.Add({ir::Barrier()});
    }
    values_.BeginStep(static_cast<int>(lane_.hi()) + 1);
  }

  // Divides the sums of a softmax by the total weight of all shares.
  void Normalize(Reduction& reduction) {
    if (reduction.rows().empty()) return;
    std::vector<Register> mosts;
    for (const Reduction::Row& row : reduction.rows())
      mosts.push_back(row.most);
    mosts = FoldOverShares(Function::kMax, std::move(mosts));
    std::vector<Register> factors;
    std::vector<Register> totals;
    for (const auto& [most, total] : reduction.rows()) {
      factors.push_back(nest_.shares > 1
                            ? reduction.Weight(most, mosts[factors.size()])
                            : builder_.Literal(1, DType::kFloat32));
      totals.push_back(builder_.Call(Function::kMul, {total, factors.back()}));
    }
    totals = FoldOverShares(Function::kAdd, std::move(totals));
    for (size_t i = 0; i < factors.size(); ++i)
      factors[i] = builder_.Call(Function::kDiv, {factors[i], totals[i]});
    reduction.Scale(factors);
  }

  // Gives each worker the fold of its values with those of its item's other
  // shares. They meet where the partial sums will.
  std::vector<Register> FoldOverShares(Function fold,
                                       std::vector<Register> values) {
    if (nest_.shares == 1) return values;
    const auto count = static_cast<int64_t>(values.size());
    ForEach(nest_.workers(), [&](const Index& worker) {
      for (int64_t i = 0; i < count; ++i)
        StorePartial(worker + i * nest_.workers(), values[i]);
    });
    builder_.Add({ir::Barrier()});
    for (Register& x : values) {
      x = builder_.Declare(reduce().type, x.type.is_vector,
                           fold == Function::kMax ? -FLT_MAX : 0);
    }
    const Index item = builder_.Name(builder_.thread() % nest_.items);
    builder_.Loop(item, nest_.workers(), nest_.items, false,
                  [&](const Index& k) {
                    for (int64_t i = 0; i < count; ++i) {
                      const Register x = LoadPartial(k + i * nest_.workers());
                      builder_.Add({ir::Accumulate{
                          values[i], fold,
                          values[i].type.is_vector ? x : builder_.Lane(x, 0)}});
                    }
                  });
    builder_.Add({ir::Barrier()});
    return values;
  }

  // The partial sums meet in shared memory, share after share, and then any
  // thread finishes any result.
  void FinishShares(const Reduction& reduction) {
    const int64_t results = nest_.items * nest_.block;
    ForEach(nest_.workers(), [&](const Index& worker) {
      const Index first = worker / nest_.items * results + worker % nest_.items;
      for (int64_t i = 0; i < nest_.block; ++i)
        StorePartial(first + nest_.items * i, reduction.sums()[i]);
    });
    builder_.Add({ir::Barrier()});
    int64_t shares = nest_.shares;
    for (; shares > kFoldRadix; shares = CeilDiv<int64_t>(shares, kFoldRadix)) {
      FoldPartials(shares * results,
                   CeilDiv<int64_t>(shares, kFoldRadix) * results);
    }
    ForEach(results, [&](const Index& result) {
      Register sum = LoadPartial(result);
      for (int64_t share = 1; share < shares; ++share) {
        sum =
            builder_.Call(fold(), {sum, LoadPartial(result + share * results)});
      }
      const Coords item = Digits(result % nest_.items, items_);
      const Coords local = Local(item, Digits(result / nest_.items, block_));
      StoreResult(local, Finish(local, sum));
    });
  }

  const Node& reduce() const { return lowering_.staged.graph[stage_->reduce]; }

  // How the partial sums of two shares combine.
  Function fold() const {
    const Function own = reduce().function;
    return own == Function::kSoftmax ? Function::kAdd : own;
  }

  Register LoadPartial(const Index& number) {
    return builder_.Load(builder_.SharedArray(reduce().type),
                         (number + step_.partials) * 4 + lane_, lane_);
  }

  void StorePartial(const Index& number, Register sum) {
    builder_.Store(builder_.SharedArray(reduce().type),
                   (number + step_.partials) * 4 + lane_, lane_, sum);
  }

  // Shrinks `count` partial sums to the first `kept`, in place.
  void FoldPartials(int64_t count, int64_t kept) {
    const Function fold = this->fold();
    ForEach(kept, [&](const Index& first) {
      const Register sum = builder_.Declare(reduce().type, !lane_.is_constant(),
                                            Identity(fold, reduce().type));
      builder_.Loop(first, count, kept, false, [&](const Index& next) {
        builder_.Add({ir::Accumulate{sum, fold, LoadPartial(next)}});
      });
      StorePartial(first, sum);
    });
    builder_.Add({ir::Barrier()});
  }

  // Where element `local` of the box is, in either half of the step's rows.
  Index RowPosition(int part, const Coords& local) const {
    Shape shape = step_.RowTexels();
    const int64_t start = step_.rows + part * Elements(shape);
    shape.back() *= 4;
    return Flatten(local, shape) + 4 * start;
  }

  // Copies the node's operands to the halves of the rows, from `first_part` on.
  void LoadRows(int first_part, double padding) {
    const Shape texels = step_.RowTexels();
    ForEach(Elements(texels), [&](const Index& number) {
      Coords local = Digits(number, texels);
      local.back() = local.back() * 4 + lane_;
      int part = first_part;
      for (const NodeId operand : node_.operands) {
        builder_.Store(builder_.SharedArray(node_.type),
                       RowPosition(part++, local), lane_,
                       values_.PaddedAt(operand, Global(local), padding));
      }
    });
    builder_.Add({ir::Barrier()});
  }

  // These two leave the result in the second half, for Finish.
  void WriteSort() {
    const Shape texels = step_.RowTexels();
    LoadRows(0, INT32_MAX);  // Padding sorts after all else.
    builder_.Add({ir::Sort{step_.rows, Elements(texels), texels.back(),
                           node_.is_bitonic ? texels.back() / 2 : 1}});
  }

  void WriteFourier() {
    const Shape texels = step_.RowTexels();
    const int64_t size = Elements(texels);
    ir::Fourier fourier{step_.rows, step_.rows + size, size, texels.back()};
    if (!fourier.ends_at_to()) std::swap(fourier.from, fourier.to);
    LoadRows(fourier.from == step_.rows ? 0 : 1, 0);
    builder_.Add({fourier});
  }

  // The step's value at `local`, given the stage's Reduce there if it has one.
  Register Finish(const Coords& local, Register sum) {
    if (stage_ == nullptr) return values_.At(step_.node, Global(local));
    if (step_.rows >= 0) {
      return builder_.Load(builder_.SharedArray(node_.type),
                           RowPosition(1, local), lane_);
    }
    values_.SetSum(stage_->reduce, sum);
    const Register x = values_.Compute(step_.node, Global(local));
    for (const Register value : values_.TakeGuarded()) Guard(local, value);
    if (nest_.in_half) Guard(local, sum);
    if (stage_->guards_result && step_.writes_tensor) Guard(local, x);
    return x;
  }

  // Only real elements count, since the others hold arbitrary numbers.
  void Guard(const Coords& local, Register x) {
    const int channels = Channels(node_.shape);
    const Index lanes = channels % 4 == 0 || local.empty()
                            ? 4
                            : channels - Global(local).back() / 4 * 4;
    builder_.Add({ir::Guard{x, InBoxAndValue(local), lanes}});
  }

  // Requires that the texel at `at` is in [0, shape) on the first `axes` axes.
  static void RequireInside(const Coords& at, const Shape& shape, size_t axes,
                            Condition& condition) {
    for (size_t i = 0; i < axes; ++i) {
      const int lanes = i + 1 < at.size() ? 1 : 4;
      Require(at[i] / lanes, CeilDiv(shape[i], lanes), condition);
    }
  }

  Condition InBoxAndValue(const Coords& local) const {
    Condition inside;
    RequireInside(local, step_.Extents(), local.size(), inside);
    RequireInside(Global(local), node_.shape, local.size(), inside);
    return inside;
  }

  // Requires that no other work group writes this texel, where tiles overlap.
  void RequireOwned(const Coords& local, Condition& condition) const {
    Coords unused = lowering_.tile;
    for (size_t i = 0; i < local.size(); ++i) {
      const Interval& axis = step_.box[i];
      if (axis.tile_axis < 0) continue;
      unused[axis.tile_axis] = 0;
      const int tiles = lowering_.kernel.tiles[axis.tile_axis];
      if (axis.step * tiles >= node_.shape[i] &&
          axis.step - axis.start <= axis.extent && i + 1 < local.size()) {
        Require(local[i] + axis.start, axis.step, condition);
      }
    }
    for (const Index& index : unused) Require(index, 1, condition);
  }

  void StoreResult(const Coords& local, Register x) {
    if (step_.shared >= 0) StoreInShared(local, x);
    if (!step_.writes_tensor) return;
    Condition writes = InBoxAndValue(local);
    RequireOwned(local, writes);
    builder_.If(writes, [&] {
      const Coords at = Global(local);
      if (node_.op == Op::kWrite) return Scatter(at, x);
      const Index position = tensor().position.Substitute(stage_->destination);
      builder_.Store(lowering_.targets.at(stage_->tensor),
                     position.Substitute(at), lane_, x,
                     at.empty() ? 0 : at.back(), Channels(node_.shape));
    });
  }

  // Stores each lane of `x` where a kWrite says.
  void Scatter(const Coords& at, Register x) {
    const Register positions = values_.At(node_.operands[1], at);
    for (int i = 0; i <= lane_.hi(); ++i) {
      const Index position =
          builder_.Lookup(builder_.Lane(positions, i), tensor().size);
      Condition exists;
      Require(position, tensor().size, exists);
      if (!at.empty())
        Require(at.back().Substitute(kLane, i), node_.shape.back(), exists);
      builder_.If(exists, [&] {
        builder_.Store(lowering_.targets.at(stage_->tensor), position, 0,
                       builder_.Lane(x, i));
      });
    }
  }

  void StoreInShared(const Coords& local, Register x) {
    // Readers in this kernel and in later ones must see the same bits.
    if (step_.writes_tensor && tensor().element != node_.type)
      x = builder_.Cast(x, node_.type, tensor().element, /*is_guarded=*/true);
    Condition in_value;
    if (step_.halo)
      RequireInside(Global(local), node_.shape, local.size() - 1, in_value);
    if (!in_value.empty()) {
      x = builder_.Choose({in_value}, x,
                          builder_.Literal(step_.halo.value_or(0), node_.type));
    }
    Condition in_box;
    RequireInside(local, step_.Extents(), local.size(), in_box);
    builder_.If(in_box, [&] {
      builder_.Store(builder_.SharedArray(node_.type),
                     SharedPosition(step_, local), lane_, x);
    });
  }

  const Tensor& tensor() const {
    return lowering_.staged.tensors[stage_->tensor];
  }

  const Lowering& lowering_;
  IrBuilder& builder_;
  Values& values_;
  const Step& step_;
  const LoopNest& nest_;
  const Node& node_;
  const Stage* stage_;  // Null for a copy.
  const Index lane_;
  Coords origin_;
  // The nest's sizes along each axis, and along each reduced axis.
  Shape block_;
  Shape items_;
  Shape shares_;
};

}  // namespace

void LowerStep(const Lowering& lowering, const Step& step) {
  StepWriter(lowering, step).Write();
}

}  // namespace glinfer::compiler
