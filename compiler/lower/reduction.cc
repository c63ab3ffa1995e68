#include "compiler/lower/reduction.h"

#include <cfloat>
#include <utility>

#include "absl/algorithm/container.h"

namespace glinfer::compiler {

Coords Reduction::Turn::At(Coords place, int64_t number) const {
  const Coords term = Unflatten(number, unroll);
  for (size_t axis = 0; axis < term.size(); ++axis)
    place.push_back(first[axis] + term[axis]);
  return place;
}

Reduction::Reduction(const Lowering& lowering, const Step& step,
                     bool are_vectors, const std::vector<Coords>& places)
    : lowering_(lowering),
      builder_(lowering.builder),
      nest_(step.nest),
      stage_(lowering.staged.stages[step.stage]),
      reduce_(lowering.staged.graph[stage_.reduce]),
      sums_(Declare(are_vectors)),
      places_(places) {
  if (reduce_.function == Function::kSoftmax) DeclareRows();
}

std::vector<Register> Reduction::Declare(bool are_vectors) const {
  std::vector<Register> sums(nest_.block);
  for (Register& sum : sums) {
    sum = builder_.Declare(reduce_.type, are_vectors,
                           Identity(reduce_.function, reduce_.type));
  }
  return sums;
}

// Sums whose scores are the same elements share a row.
void Reduction::DeclareRows() {
  const Node& scores = lowering_.staged.graph[reduce_.operands[0]];
  std::vector<Coords> known;
  for (Coords at : places_) {
    at.emplace_back(0);
    if (scores.op == Op::kView) at = Substitute(scores.coords, at);
    row_of_.push_back(absl::c_find(known, at) - known.begin());
    if (row_of_.back() < known.size()) continue;
    const bool is_vector =
        absl::c_any_of(at, [](const Index& i) { return i.Uses(kLane); });
    rows_.push_back({builder_.Declare(reduce_.type, is_vector, -FLT_MAX),
                     builder_.Declare(reduce_.type, is_vector, 0)});
    known.push_back(std::move(at));
  }
}

void Reduction::Accumulate(const std::vector<Coords>& places,
                           const Coords& share, const Index& chunk) {
  places_ = places;
  share_ = share;
  chunk_ = chunk;
  Nest({});
}

// A driver that unrolls a nest of loops whole, or lifts its weights out of
// the loop over items, runs out of registers. It does neither to a loop whose
// length it cannot see. A lone inner loop is left to it.
bool Reduction::HidesTripCount(size_t axis) const {
  constexpr int64_t kSafeTerms = 128;
  bool is_nested = nest_.items > lowering_.kernel.threads;
  for (size_t inner = axis + 1; inner < nest_.loops.size(); ++inner)
    is_nested |= nest_.loops[inner].turns() > 1;
  return lowering_.staged.device.hides_trip_counts ||
         (is_nested && nest_.turns * nest_.unrolled * nest_.block > kSafeTerms);
}

// Nests a loop for each reduced axis that `turn` does not have yet. What whole
// turns leave over goes to the last share, so that no term needs a test.
void Reduction::Nest(Turn turn) {
  const size_t axis = turn.first.size();
  if (axis == share_.size()) {
    return rows_.empty() ? AddTerms(turn) : AddWeightedTerms(turn);
  }
  const LoopNest::Loop& loop = nest_.loops[axis];
  const Index chunk = loop.chunks() > 1 ? chunk_ : 0;
  const int turns = loop.turns_of_chunk();
  const auto take = [&](const Index& number, int terms) {
    Turn inner = turn;
    inner.first.push_back(number * loop.unroll);
    inner.unroll.push_back(terms);
    Nest(std::move(inner));
  };
  const auto take_whole = [&](const Index& number_in_chunk) {
    const Index number = chunk * turns + number_in_chunk;
    Condition exists;
    Require(number, loop.whole_turns(), exists);
    builder_.If(exists, [&] { take(number, loop.unroll); });
  };
  // Calls `body` with each number below `count`.
  const auto repeat = [&](int count,
                          absl::FunctionRef<void(const Index&)> body) {
    if (count == 1) return body(0);
    builder_.Loop(0, count, 1, HidesTripCount(axis), body);
  };
  // Products in half precision are widened after each group of turns.
  const bool in_half = nest_.in_half && axis + 1 == share_.size();
  const int group = in_half ? nest_.turns_in_half : 1;
  const auto as_group = [&](absl::FunctionRef<void()> body) {
    in_half ? InHalves(body) : body();
  };

  if (turns % loop.split != 0) {
    builder_.Loop(share_[axis], turns, loop.split, false,
                  [&](const Index& k) { as_group([&] { take_whole(k); }); });
  } else {
    repeat(turns / loop.split / group, [&](const Index& outer) {
      as_group([&] {
        repeat(group, [&](const Index& inner) {
          take_whole(share_[axis] + (outer * group + inner) * loop.split);
        });
      });
    });
  }
  if (loop.rest() == 0) return;
  Condition is_last;
  Require(share_[axis] - (loop.split - 1), 1, is_last);
  Require(chunk - (loop.chunks() - 1), 1, is_last);
  builder_.If(is_last, [&] {
    as_group([&] { take(loop.whole_turns(), loop.rest()); });
  });
}

// Lets `body` add its terms to halves, and then adds those to the sums.
void Reduction::InHalves(absl::FunctionRef<void()> body) {
  builder_.set_half(true);
  std::vector<Register> halves = Declare(sums_[0].type.is_vector);
  std::swap(halves, sums_);
  body();
  std::swap(halves, sums_);
  builder_.set_half(false);
  for (size_t i = 0; i < halves.size(); ++i)
    builder_.Add({ir::Accumulate{sums_[i], Function::kAdd, halves[i]}});
}

// The unrolled terms of one turn, for every texel of the block.
void Reduction::AddTerms(const Turn& turn) {
  Values& values = lowering_.values;
  for (int64_t number = 0; number < Elements(turn.unroll); ++number) {
    for (size_t i = 0; i < places_.size(); ++i) {
      const Coords at = turn.At(places_[i], number);
      ir::Accumulate add{sums_[i], reduce_.function};
      if (stage_.product < 0) {
        add.term = builder_.Rounded(values.At(reduce_.operands[0], at));
      } else {
        const Node& product = lowering_.staged.graph[stage_.product];
        add.term = values.At(product.operands[0], at);
        add.factor = values.At(product.operands[1], at);
      }
      builder_.Add({add});
    }
  }
}

// The online softmax: a row's maximum takes in the turn's scores, and what has
// been summed so far shrinks to match.
void Reduction::AddWeightedTerms(const Turn& turn) {
  Values& values = lowering_.values;
  const int64_t terms = Elements(turn.unroll);
  std::vector<std::vector<Register>> weights(rows_.size());
  std::vector<Register> shrinks;
  Register any_weight;
  for (size_t i = 0; i < places_.size(); ++i) {
    std::vector<Register>& own = weights[row_of_[i]];
    if (!own.empty()) continue;
    const Row& row = rows_[row_of_[i]];
    Register most = row.most;
    for (int64_t number = 0; number < terms; ++number) {
      own.push_back(builder_.Rounded(
          values.At(reduce_.operands[0], turn.At(places_[i], number))));
      most = builder_.Call(Function::kMax, {most, own.back()});
    }
    shrinks.push_back(Weight(row.most, most));
    builder_.Add({ir::Accumulate{row.most, Function::kMax, most}});
    builder_.Add({ir::Accumulate{row.total, Function::kMul, shrinks.back()}});
    for (Register& weight : own) {
      weight = Weight(weight, most);
      builder_.Add({ir::Accumulate{row.total, Function::kAdd, weight}});
      if (!stage_.has_masked_scores) continue;
      any_weight = any_weight.id < 0
                       ? weight
                       : builder_.Call(Function::kAdd, {any_weight, weight});
    }
  }
  const auto add = [&] {
    Scale(shrinks);
    for (int64_t number = 0; number < terms; ++number) {
      for (size_t i = 0; i < places_.size(); ++i) {
        const Register x =
            values.At(reduce_.operands[1], turn.At(places_[i], number));
        builder_.Add({ir::Accumulate{sums_[i], Function::kAdd, x,
                                     weights[row_of_[i]][number]}});
      }
    }
  };
  // Where all weights are zero no maximum has grown, so the sums stay.
  stage_.has_masked_scores ? builder_.IfAny(any_weight, add) : add();
}

void Reduction::Scale(const std::vector<Register>& factors) {
  for (size_t i = 0; i < sums_.size(); ++i) {
    builder_.Add(
        {ir::Accumulate{sums_[i], Function::kMul, factors[row_of_[i]]}});
  }
}

Register Reduction::Weight(Register a, Register b) const {
  const Register difference = builder_.Call(Function::kSub, {a, b});
  return builder_.Call(Function::kExp, {builder_.Rounded(difference)});
}

}  // namespace glinfer::compiler
