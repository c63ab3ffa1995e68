#include "compiler/lower/reduction.h"

namespace glinfer::compiler {

Reduction::Reduction(const Lowering& lowering, const Step& step,
                     bool are_vectors)
    : lowering_(lowering),
      builder_(lowering.builder),
      nest_(step.nest),
      stage_(lowering.staged.stages[step.stage]),
      reduce_(lowering.staged.graph[stage_.reduce]),
      sums_(Declare(are_vectors)) {}

std::vector<Register> Reduction::Declare(bool are_vectors) const {
  std::vector<Register> sums(nest_.block);
  for (Register& sum : sums) {
    sum = builder_.Declare(reduce_.type, are_vectors,
                           Identity(reduce_.function, reduce_.type));
  }
  return sums;
}

void Reduction::Accumulate(const std::vector<Coords>& places,
                           const Coords& share) {
  ForEachTurn(share, {}, [&](const Turn& turn) {
    if (!nest_.in_half) return AddTerms(places, turn, sums_);
    builder_.set_half(true);
    const std::vector<Register> parts = Declare(sums_[0].type.is_vector);
    AddTerms(places, turn, parts);
    builder_.set_half(false);
    for (size_t i = 0; i < parts.size(); ++i)
      builder_.Add({ir::Accumulate{sums_[i], Function::kAdd, parts[i]}});
  });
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
void Reduction::ForEachTurn(const Coords& share, Turn turn,
                            absl::FunctionRef<void(const Turn&)> body) {
  const size_t axis = turn.first.size();
  if (axis == share.size()) return body(turn);
  const LoopNest::Loop& loop = nest_.loops[axis];
  turn.first.emplace_back();
  turn.unroll.push_back(loop.unroll);
  const auto take = [&](const Index& number) {
    turn.first.back() = number * loop.unroll;
    ForEachTurn(share, turn, body);
  };
  const int turns = loop.whole_turns();
  if (turns % loop.split != 0) {
    builder_.Loop(share[axis], turns, loop.split, false, take);
  } else if (turns > loop.split) {
    builder_.Loop(0, turns / loop.split, 1, HidesTripCount(axis),
                  [&](const Index& k) { take(share[axis] + k * loop.split); });
  } else {
    take(share[axis]);
  }
  if (loop.rest() == 0) return;
  turn.unroll.back() = loop.rest();
  Condition is_last_share;
  Require(share[axis] - (loop.split - 1), 1, is_last_share);
  builder_.If(is_last_share, [&] { take(turns); });
}

// The unrolled terms of one turn, for every texel of the block.
void Reduction::AddTerms(const std::vector<Coords>& places, const Turn& turn,
                         const std::vector<Register>& sums) {
  Values& values = lowering_.values;
  for (int64_t number = 0; number < Elements(turn.unroll); ++number) {
    Coords term = Unflatten(number, turn.unroll);
    for (size_t axis = 0; axis < term.size(); ++axis)
      term[axis] = term[axis] + turn.first[axis];
    for (size_t i = 0; i < places.size(); ++i) {
      Coords at = places[i];
      at.insert(at.end(), term.begin(), term.end());
      ir::Accumulate add{sums[i], reduce_.function};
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

}  // namespace glinfer::compiler
