// The part of Builder that makes loops, conditions and updates.

#include <utility>

#include "common/builder.h"

namespace glinfer {

Value Builder::SetCondition(Value condition) {
  return std::exchange(condition_, condition);
}

Value Builder::IfRun(Value x) { return condition_ ? And(x, condition_) : x; }

void Builder::NoteUpdate(Value result, Value base, Value values,
                         Value positions, Value outside) {
  if (outside) outside = IfRun(outside);
  if (!Usable(result) || !Usable(base) || !Usable(values) || !Usable(positions))
    return;
  if (result.id() == base.id() || result.id() == values.id()) return;
  graph_.updates.emplace(
      result.id(),
      Graph::Update{base.id(), values.id(), positions.id(), outside.id()});
}

Value Builder::Write(Value values, Value positions, bool stores_operands) {
  Node node = MakeNode(Op::kWrite, values.type(), values.shape(),
                       {values.id(), positions.id()});
  node.stores_operands = stores_operands;
  label_ = values.node().label;
  return Add(std::move(node));
}

Value Builder::Placeholder(Value like) {
  if (!Usable(like)) return {this, -1};
  return Add(MakeNode(Op::kInput, like.type(), like.shape()));
}

Builder::OpenLoop Builder::BeginLoop(std::vector<Value> initial) {
  OpenLoop loop = {std::move(initial), {}, graph_.checks.size(), graph_.size()};
  for (const Value x : loop.initial) loop.variables.push_back(Placeholder(x));
  return loop;
}

void Builder::AbandonLoop(const OpenLoop& open) {
  graph_.checks.resize(open.first_check);
  // No check outside the loop may use a value of its body.
  for (auto update = graph_.updates.lower_bound(open.first_node);
       update != graph_.updates.end(); ++update) {
    update->second.outside = -1;
  }
}

std::vector<Value> Builder::EndLoop(OpenLoop open, std::vector<Value> next,
                                    std::optional<int64_t> turns) {
  const size_t count = open.initial.size();
  // A check in the body becomes one more variable, which stays true once it is.
  const std::vector<Graph::Check> checks(
      graph_.checks.begin() + static_cast<ptrdiff_t>(open.first_check),
      graph_.checks.end());
  AbandonLoop(open);
  for (const Graph::Check& check : checks) {
    open.initial.push_back(Scalar(DType::kBool, 0));
    open.variables.push_back(Placeholder(open.initial.back()));
    next.push_back(Or(open.variables.back(), At(check.failed)));
    if (!turns) next[0] = And(next[0], Not(At(check.failed)));
  }
  if (!turns) open.initial[0] = IfRun(open.initial[0]);

  Graph::Loop loop = {{}, turns, open.first_node};
  std::vector<Value> results;
  for (size_t i = 0; i < next.size(); ++i) {
    const Value now = open.variables[i];
    if (Usable(next[i]) &&
        (next[i].shape() != now.shape() || next[i].type() != now.type())) {
      Invalid("a loop's variable changes from ", Name(now.type()),
              ToString(now.shape()), " to ", Name(next[i].type()),
              ToString(next[i].shape()));
    }
    results.push_back(Placeholder(now));
    loop.variables.push_back(
        {open.initial[i].id(), now.id(), next[i].id(), results[i].id()});
  }
  if (status_.ok()) graph_.loops.push_back(std::move(loop));
  for (size_t i = 0; i < checks.size(); ++i) {
    Check(results[count + i], checks[i].message);
  }
  results.resize(count);
  return results;
}

}  // namespace glinfer
