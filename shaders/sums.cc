#include "shaders/sums.h"

namespace glinfer::shaders {

Sums::Sums(const StepSite& site, Code& code, Values& values, bool are_vectors,
           bool in_item_loop)
    : StepSite(site),
      code_(code),
      values_(values),
      stage_(program.stages[step.stage]),
      reduce_(program.graph[stage_.reduce]),
      in_item_loop_(in_item_loop) {
  for (int64_t i = 0; i < Elements(step.threading.block); ++i) {
    sums_.push_back({code.FreshName("sum"), are_vectors});
  }
}

Expr Sums::Combine(const Expr& a, const Expr& b) {
  return values_.Call(reduce_.function, reduce_.type, {a, b});
}

// A statement that starts `sum` afresh.
std::string Sums::Cleared(const Expr& sum) const {
  const Expr start{
      Literal(Identity(reduce_.function, reduce_.type), reduce_.type)};
  return absl::StrCat(sum.text, " = ",
                      sum.is_vector ? Vector(start, reduce_.type) : start.text,
                      ";");
}

void Sums::Declare() {
  for (const Expr& sum : sums_)
    code_.Line(RegisterType(reduce_.type, sum.is_vector), " ", Cleared(sum));
}

void Sums::Accumulate(const std::vector<Coords>& places, const Coords& share) {
  const bool in_half = TakesHalfProducts(stage_, step.threading);
  Loop(share, {}, {}, [&](const Coords& first, const Shape& unroll) {
    Turn(places, first, unroll, in_half);
  });
}

// A driver that unrolls a nest of loops whole, or lifts its weights out of
// the loop over items, runs out of registers. It does neither to a loop whose
// length it cannot see. A lone inner loop is left to it.
bool Sums::HidesTripCount(size_t axis) const {
  constexpr int64_t kSafeTerms = 128;
  const Threading& threading = step.threading;
  const Shape reduced = ReducedShape(program.graph, reduce_);
  const int64_t terms =
      Elements(reduced) / Elements(threading.split) * Elements(threading.block);
  bool is_nested = in_item_loop_;
  for (size_t inner = axis + 1; inner < reduced.size(); ++inner) {
    is_nested |=
        reduced[inner] > threading.split[inner] * threading.unroll[inner];
  }
  return device.hides_trip_counts || (is_nested && terms > kSafeTerms);
}

// Nests a loop for each reduced axis that needs one. Along the axes so far,
// this turn takes `unroll` elements from `first`. What whole turns leave over
// goes to one share afterwards, so that no term needs a test.
void Sums::Loop(const Coords& share, Coords first, Shape unroll,
                absl::FunctionRef<void(const Coords&, const Shape&)> body) {
  const size_t axis = first.size();
  if (axis == share.size()) return body(first, unroll);
  const int size = ReducedShape(program.graph, reduce_)[axis];
  const int split = step.threading.split[axis];
  const int each = step.threading.unroll[axis];
  const int turns = size / each;
  const std::string k = code_.FreshName("k");
  std::string header;
  Index turn = share[axis];
  if (turns % split != 0) {
    header = absl::StrCat("for (int ", k, " = ", code_.Int(turn), "; ", k,
                          " < ", turns, "; ", k, " += ", split, ")");
    turn = code_.Variable(k, 0, turns - 1);
  } else if (turns > split) {
    header = absl::StrCat("for (int ", k, " = 0; ", k, " < ",
                          Hidden(turns / split, HidesTripCount(axis)), "; ++",
                          k, ")");
    turn = turn + code_.Variable(k, 0, turns / split - 1) * split;
  }
  first.push_back(turn * each);
  unroll.push_back(each);
  code_.Block(header, [&] { Loop(share, first, unroll, body); });
  if (size % each == 0) return;
  first.back() = size - size % each;
  unroll.back() = size % each;
  code_.When(code_.Inside(share[axis] - (split - 1), 1),
             [&] { Loop(share, first, unroll, body); });
}

// The unrolled terms of one turn, for every texel of the block. They share
// their loads because equal values are emitted once.
void Sums::Turn(const std::vector<Coords>& places, const Coords& first,
                const Shape& unroll, bool in_half) {
  std::vector<Expr> sums = sums_;
  code_.set_relaxed(in_half);
  for (size_t i = 0; in_half && i < sums.size(); ++i) {
    const char* type = RegisterType(reduce_.type, sums[i].is_vector);
    sums[i].text = code_.FreshName("part");
    code_.Line("mediump ", type, " ", sums[i].text, " = ", type, "(0.0);");
  }
  for (int64_t u = 0; u < Elements(unroll); ++u)
    AddTerm(places, first, Unflatten(u, unroll), sums);
  code_.set_relaxed(false);
  for (size_t i = 0; in_half && i < sums.size(); ++i) {
    code_.Line(sums_[i].text, " += ", sums[i].text, ";");
  }
}

// Folds the term at `first` + `k` into the sum for each of the `places`.
void Sums::AddTerm(const std::vector<Coords>& places, const Coords& first,
                   Coords k, const std::vector<Expr>& sums) {
  for (size_t axis = 0; axis < k.size(); ++axis)
    k[axis] = k[axis] + first[axis];
  for (size_t i = 0; i < places.size(); ++i) {
    Coords at = places[i];
    at.insert(at.end(), k.begin(), k.end());
    const Expr next = Combine(sums[i], Term(at));
    code_.Line(sums[i].text, " = ", next.text, ";");
  }
}

// A product is left unnamed, which halves the text of a contraction.
Expr Sums::Term(const Coords& at) {
  const NodeId id = reduce_.operands[0];
  const Node& term = program.graph[id];
  if (reduce_.function != Function::kAdd || term.op != Op::kMap ||
      term.function != Function::kMul || values_.IsStored(id)) {
    return values_.Rounded(values_.At(id, at), term.type);
  }
  const Expr a = values_.At(term.operands[0], at);
  return values_.Call(term.function, term.type,
                      {a, values_.At(term.operands[1], at)});
}

}  // namespace glinfer::shaders
