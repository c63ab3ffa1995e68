#include "compiler/passes/reads.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "compiler/passes/fuse.h"

namespace glinfer::compiler {
namespace {

uint32_t LoopsOf(const Index& index) {
  uint32_t loops = 0;
  for (const auto& [factor, atom] : index.terms()) {
    loops |= atom->kind != Atom::kVariable ? LoopsOf(atom->operand)
             : atom->value < kMaxLoops     ? 1U << atom->value
                                           : 0;
  }
  return loops;
}

// The divisions and clamps of `index` that a loop from `first` on changes.
int Arithmetic(const Index& index, int first) {
  int cost = 0;
  for (const auto& [factor, atom] : index.terms()) {
    if (atom->kind == Atom::kVariable || !atom->operand.Uses(first, INT32_MAX))
      continue;
    cost +=
        (atom->kind == Atom::kClamp ? 2 : 3) + Arithmetic(atom->operand, first);
  }
  return cost;
}

// Adds the range of `term` to [lo, hi].
void Widen(const Index::Term& term, int64_t& lo, int64_t& hi) {
  lo += term.factor * (term.factor > 0 ? term.atom->lo : term.atom->hi);
  hi += term.factor * (term.factor > 0 ? term.atom->hi : term.atom->lo);
}

Reach ReachOf(const Index& index, int rank, int innermost) {
  const auto& terms = index.terms();
  const auto follows_root = [&](const Index::Term& term) {
    return term.atom->kind == Atom::kVariable
               ? term.atom->value < rank
               : term.atom->operand.Uses(0, rank - 1);
  };
  const auto first = std::find_if(terms.begin(), terms.end(), follows_root);
  if (std::count_if(terms.begin(), terms.end(), follows_root) == 1 &&
      first->factor == 1 &&
      (first->atom->kind == Atom::kDivide ||
       first->atom->kind == Atom::kClamp)) {
    Reach reach = ReachOf(first->atom->operand, rank, innermost);
    const bool divides = first->atom->kind == Atom::kDivide;
    if (!divides || (reach.divisor == 1 && !reach.is_clamped)) {
      reach.is_clamped |= !divides;
      if (divides) reach.divisor = first->atom->value;
      reach.after_lo += index.constant();
      reach.after_hi += index.constant();
      for (const Index::Term& term : terms) {
        if (&term != &*first) Widen(term, reach.after_lo, reach.after_hi);
      }
      return reach;
    }
  }
  Reach reach;
  reach.lo = reach.hi = index.constant();
  for (const Index::Term& term : terms) {
    if (term.atom->kind == Atom::kVariable && term.atom->value < rank &&
        term.factor > 0) {
      reach.factors.emplace_back(term.atom->value, term.factor);
    } else {
      Widen(term, reach.lo, reach.hi);
      if (term.atom->kind == Atom::kVariable && term.atom->value == innermost)
        reach.term_factor = std::max<int64_t>(term.factor, 0);
    }
  }
  return reach;
}

class Analyzer {
 public:
  Analyzer(const Graph& graph, const std::vector<bool>& is_stored,
           const std::vector<std::vector<NodeId>>& users, Stage& stage)
      : graph_(graph),
        is_stored_(is_stored),
        users_(users),
        stage_(stage),
        rank_(graph[stage.root].rank()) {}

  StageReads Run() && {
    result_.hash = Visit(stage_.root, Axes(graph_[stage_.root].shape), {}).hash;
    std::vector<int>& labels = result_.labels;
    std::sort(labels.begin(), labels.end());
    labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    return std::move(result_);
  }

 private:
  struct Context {
    bool in_reduce = false;
    int repeats = 1;
    std::optional<double> fill;
  };

  struct Visited {
    uint64_t hash;   // Of the expression.
    uint32_t loops;  // That its value changes with.
  };

  Visited Visit(NodeId id, const Coords& at, Context context) {
    const std::tuple<NodeId, bool, Coords> key(id, context.in_reduce, at);
    uint32_t loops = 0;
    for (const Index& index : at) loops |= LoopsOf(index);
    if (const auto found = visited_.find(key); found != visited_.end())
      return found->second;
    const Node& node = graph_[id];
    if (id != stage_.root && is_stored_[id]) {
      AddRead(id, at, loops, context);
      return visited_[key] = {
                 MixHash(result_.reads.size(), Elements(node.shape)), loops};
    }
    if (node.label >= 0 && !node.is_static)
      result_.labels.push_back(node.label);
    context.fill = std::nullopt;
    uint64_t hash = HashOf(node);
    Coords inner = at;
    if (node.op == Op::kView) {
      for (size_t j = 1; j < node.operands.size(); ++j) {
        const Visited lookup = Visit(node.operands[j], at, context);
        hash = MixHash(hash, lookup.hash);
        // A lookup changes with its loops, in a way that no tile can follow.
        Index moving = Unknown(kMaxLookup);
        ForEachLoop(lookup.loops, [&](int loop) {
          moving = moving + Index::Variable(loop, 0, 1) * 3;
        });
        inner.push_back(moving % kMaxLookup - kMaxLookup / 2);
      }
      context.fill = node.fill;
      const Visited source =
          Visit(node.operands[0], Substitute(node.coords, inner), context);
      return visited_[key] = {MixHash(hash, source.hash), source.loops};
    }
    if (IsLongReduce(graph_, node)) {
      stage_.reduce = id;
      stage_.reduce_at = at;
      if (ProductOf(graph_, node) != nullptr && !is_stored_[node.operands[0]])
        stage_.product = node.operands[0];
      result_.reduced = ReducedShape(graph_, node);
      context.in_reduce = true;
      for (size_t i = 0; i < result_.reduced.size(); ++i) {
        inner.push_back(Index::Variable(rank_ + static_cast<int>(i), 0,
                                        result_.reduced[i] - 1));
        loops |= LoopsOf(inner.back());
      }
    } else if (node.op == Op::kReduce) {
      for (const int size : ReducedShape(graph_, node)) {
        inner.push_back(Unknown(size));
        context.repeats *= size;
      }
    }
    uint32_t varying = node.op == Op::kIota
                           ? LoopsOf(node.coords[0].Substitute(at))
                       : node.op == Op::kConcat ? LoopsOf(at[node.axis])
                       : id == stage_.reduce    ? loops
                                                : 0;
    for (const NodeId x : node.operands) {
      const NodeId reduce_before = stage_.reduce;
      const Visited operand = Visit(x, inner, context);
      if (reduce_before != stage_.reduce) NoteBranch(node, x, at);
      if (node.op == Op::kReduce && node.function == Function::kSoftmax &&
          x == node.operands[0])
        AddWork(operand.loops, context, Info(node.function).cost);
      hash = MixHash(hash, operand.hash);
      varying |= operand.loops;
      if (node.op == Op::kConcat)
        inner[node.axis] = inner[node.axis] - graph_[x].shape[node.axis];
    }
    if (!node.operands.empty()) AddWork(node, varying, context);
    return visited_[key] = {hash, id == stage_.reduce
                                      ? varying & ((1U << rank_) - 1)
                                      : varying};
  }

  // Whether nothing uses the stage's Reduce but through one use of `id`.
  bool IsOnlyWayToReduce(NodeId id) const {
    for (NodeId x = stage_.reduce; users_[x].size() == 1; x = users_[x][0]) {
      if (x == id) return true;
    }
    return false;
  }

  // The stage's Reduce lies under `operand` of `node`, which may be its mask.
  void NoteBranch(const Node& node, NodeId operand, const Coords& at) {
    if (node.op != Op::kMap || node.function != Function::kSelect ||
        operand == node.operands[0] || !IsOnlyWayToReduce(operand))
      return;
    stage_.mask = node.operands[0];
    stage_.mask_at = at;
    stage_.mask_keeps = operand == node.operands[1];
  }

  Index Unknown(int64_t size) {
    return Index::Variable(next_variable_++, 0, size - 1);
  }

  void AddWork(const Node& node, uint32_t loops, const Context& context) {
    // The product of a contraction is counted with its sum.
    if (stage_.product >= 0 && &node == &graph_[stage_.product]) return;
    if (node.op == Op::kReduce && IsLongReduce(graph_, node)) return;
    // A narrow constant is widened once for each load, whatever loops reach it.
    if (node.is_static && node.function == Function::kCast) return;
    AddWork(loops, context, Info(node.function).cost);
  }

  void AddWork(uint32_t loops, const Context& context, int operations) {
    const auto cost = static_cast<float>(operations * context.repeats);
    for (Work& work : result_.work) {
      if (work.loops != loops || work.in_reduce != context.in_reduce) continue;
      work.cost += cost;
      return;
    }
    result_.work.push_back({loops, context.in_reduce, cost});
  }

  void AddPhases(const Index& index, Read& read) const {
    for (const auto& [factor, atom] : index.terms()) {
      const uint32_t loops = LoopsOf(atom->operand);
      const int axis = __builtin_ffs(static_cast<int>(loops)) - 1;
      if (atom->kind == Atom::kModulo && atom->value < kMaxLoops &&
          loops != 0 && loops == 1U << axis && axis < rank_ - 1) {
        read.phases.emplace_back(axis, atom->value);
      }
    }
  }

  void AddRead(NodeId id, const Coords& at, uint32_t loops,
               const Context& context) {
    Read& read = result_.reads.emplace_back();
    read.loops = loops;
    read.in_reduce = context.in_reduce;
    read.node = id;
    read.coords = at;
    read.fill = context.fill;
    read.repeats = context.repeats;
    for (const Index& index : at) {
      read.cost +=
          static_cast<float>(Arithmetic(index, context.in_reduce ? rank_ : 0));
      AddPhases(index, read);
      const int innermost =
          rank_ + static_cast<int>(result_.reduced.size()) - 1;
      const Reach& reach = read.reach.emplace_back(
          ReachOf(index, rank_, context.in_reduce ? innermost : -1));
      if (reach.factors.size() != 1 ||
          !MaySlide(graph_[stage_.root].shape, reach.factors[0].first))
        continue;
      Read::Window window{reach.factors[0].first, -1,
                          static_cast<int>(reach.factors[0].second),
                          static_cast<int>(reach.divisor), 0};
      for (const auto& [factor, atom] : index.terms()) {
        if (atom->kind == Atom::kVariable && atom->value >= rank_ &&
            atom->value < kMaxLoops) {
          window.loop = static_cast<int>(atom->value);
          window.dilation = static_cast<int>(std::abs(factor));
        }
      }
      // In a sum, sharing a phase's weights saves more than sharing inputs.
      if (window.divisor > 1 ? context.in_reduce : window.loop < 0) continue;
      read.windows.push_back(window);
      stage_.sliding_axes |= 1U << window.axis;
    }
  }

  const Graph& graph_;
  const std::vector<bool>& is_stored_;
  const std::vector<std::vector<NodeId>>& users_;
  Stage& stage_;
  const int rank_;
  int next_variable_ = kMaxLoops;
  absl::flat_hash_map<std::tuple<NodeId, bool, Coords>, Visited> visited_;
  StageReads result_;
};

}  // namespace

StageReads Analyze(const Graph& graph, const std::vector<bool>& is_stored,
                   const std::vector<std::vector<NodeId>>& users,
                   Stage& stage) {
  return Analyzer(graph, is_stored, users, stage).Run();
}

}  // namespace glinfer::compiler
