// WHILE and IF.

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "common/evaluate.h"
#include "common/extract.h"
#include "ops/context.h"
#include "ops/families.h"
#include "ops/limits.h"

namespace glinfer::ops {
namespace {

using Values = std::vector<Value>;

// The host counts a loop's turns beforehand if that takes no more work than
// this.
constexpr int kMostCountedTurns = 1 << 14;
constexpr int64_t kMostElementsOfACount = 256;

absl::Status CheckOwned(const OpContext& op) {
  if (op.scope.subgraph().is_from_file) return absl::OkStatus();
  return absl::UnimplementedError("it is control flow");
}

Values InputsFrom(OpContext& op, int first) {
  Values inputs;
  for (int i = first; i < op.input_count(); ++i) inputs.push_back(op.Stored(i));
  return inputs;
}

absl::Status OutAll(OpContext& op, const Values& results) {
  REQUIRE(static_cast<int>(results.size()) == op.output_count(),
          "its subgraph has ", results.size(), " outputs, and it has ",
          op.output_count());
  for (int i = 0; i < op.output_count(); ++i) {
    RETURN_IF_ERROR(op.OutStored(results[i], i));
  }
  return absl::OkStatus();
}

absl::StatusOr<Value> AsCondition(OpContext& op, const Values& values) {
  REQUIRE(values.size() == 1 && values[0].type() == DType::kBool &&
              Elements(values[0].shape()) == 1,
          "its condition must be a single bool");
  return op.g.Reshape(values[0], {});
}

std::optional<bool> KnownTruth(Value condition) {
  const auto known = condition.builder().StaticValue(condition);
  if (!known) return std::nullopt;
  return known->front() != 0;
}

// ---- IF. Unless the condition is known, both branches are computed.

// The branch's outputs, and then the variables after it.
absl::StatusOr<Values> Branch(OpContext& op, const char* option, Value taken) {
  const Values before = op.scope.GetResources();
  const Value outer = op.g.SetCondition(op.g.IfRun(taken));
  absl::StatusOr<Values> results =
      op.scope.Call(op.options.Int(option), InputsFrom(op, 1));
  op.g.SetCondition(outer);
  RETURN_IF_ERROR(results.status());
  REQUIRE(static_cast<int>(results->size()) == op.output_count(),
          "a branch has ", results->size(), " outputs");
  for (const Value x : op.scope.GetResources()) results->push_back(x);
  op.scope.SetResources(before);
  return results;
}

absl::Status If(OpContext& op) {
  RETURN_IF_ERROR(CheckOwned(op));
  ASSIGN_OR_RETURN(const Value condition, AsCondition(op, {op.Stored(0)}));
  if (const std::optional<bool> known = KnownTruth(condition)) {
    const int branch = op.options.Int(*known ? "then" : "else");
    ASSIGN_OR_RETURN(const Values results,
                     op.scope.Call(branch, InputsFrom(op, 1)));
    return OutAll(op, results);
  }
  ASSIGN_OR_RETURN(Values results, Branch(op, "then", condition));
  ASSIGN_OR_RETURN(const Values others, Branch(op, "else", Not(condition)));
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].id() == others[i].id()) continue;
    if (results[i].shape() != others[i].shape())
      return absl::UnimplementedError(kShapeDependsOnData);
    results[i] = Select(condition, results[i], others[i]);
  }
  op.scope.SetResources({results.begin() + op.output_count(), results.end()});
  results.resize(op.output_count());
  return OutAll(op, results);
}

// ---- WHILE.

struct Count {
  int64_t turns = 0;
  std::map<size_t, Value> results;  // Of the variables that decide the count.
};

// The variables on which the first depends, in any turn, and the graph of their
// next values. There is none if they are not all small and known beforehand.
std::optional<Extracted> FindCounters(const Builder& g,
                                      const Builder::OpenLoop& loop,
                                      const Values& next,
                                      std::vector<size_t>& counters) {
  std::map<NodeId, size_t> index_of;
  for (size_t i = 0; i < next.size(); ++i) index_of[loop.variables[i].id()] = i;
  for (counters = {0};;) {
    std::vector<NodeId> inputs;
    std::vector<NodeId> outputs;
    for (const size_t i : counters) {
      if (!g.IsStatic(loop.initial[i])) return std::nullopt;
      inputs.push_back(loop.variables[i].id());
      outputs.push_back(next[i].id());
    }
    Extracted part =
        Extract(g.graph(), inputs, outputs, [](NodeId) { return false; });
    int64_t elements = 0;
    for (const glinfer::Node& node : part.graph.nodes)
      elements += std::max<int64_t>(Elements(node.shape), 1);
    if (elements > kMostElementsOfACount) return std::nullopt;
    if (part.sources.size() == counters.size()) return part;
    for (size_t i = counters.size(); i < part.sources.size(); ++i) {
      if (index_of.count(part.sources[i]) == 0) return std::nullopt;
      counters.push_back(index_of[part.sources[i]]);
    }
  }
}

// Runs the counters on the host, so that the GPU need not report each turn.
std::optional<Count> CountTurns(Builder& g, const Builder::OpenLoop& loop,
                                const Values& next) {
  std::vector<size_t> counters;
  const std::optional<Extracted> part = FindCounters(g, loop, next, counters);
  if (!part) return std::nullopt;
  std::vector<std::vector<double>> values;
  for (const size_t i : counters)
    values.push_back(
        g.StaticValue(loop.initial[i]).value_or(std::vector<double>()));
  Count count;
  for (; values[0][0] != 0; ++count.turns) {
    if (count.turns == kMostCountedTurns) return std::nullopt;
    std::vector<std::shared_ptr<const void>> arrays;
    std::vector<const void*> inputs;
    for (size_t i = 0; i < counters.size(); ++i) {
      arrays.push_back(Encode(next[counters[i]].type(), values[i]));
      inputs.push_back(arrays.back().get());
    }
    values = Evaluate(part->graph, inputs, part->graph.outputs);
  }
  for (size_t i = 0; i < counters.size(); ++i) {
    const Value like = next[counters[i]];
    count.results[counters[i]] =
        g.Constant(like.type(), like.shape(), values[i]);
  }
  return count;
}

class While {
 public:
  explicit While(OpContext& op) : op(op), g_(op.g) {}

  absl::Status Lower() {
    RETURN_IF_ERROR(CheckOwned(op));
    Values values = InputsFrom(op, 0);
    ASSIGN_OR_RETURN(body_, op.scope.Callee(op.options.Int("body")));
    REQUIRE(body_->inputs.size() == values.size() &&
                body_->outputs.size() == values.size(),
            "its body must have ", values.size(),
            " inputs and as many outputs");
    ASSIGN_OR_RETURN(const Value goes_on, Test(values));
    absl::Status why_not = absl::UnimplementedError(
        "its count depends on data, so only a Model can run it");
    if (g_.allows_loops() && KnownTruth(goes_on) != false) {
      why_not = MakeLoop(goes_on, values);
      if (why_not.ok()) return OutAll(op, values);
      if (absl::IsResourceExhausted(why_not)) return why_not;
    }
    RETURN_IF_ERROR(WriteOut(goes_on, values, why_not));
    return OutAll(op, values);
  }

 private:
  absl::StatusOr<Value> Test(const Values& values) {
    ASSIGN_OR_RETURN(const Values results,
                     op.scope.Call(op.options.Int("condition"), values));
    return AsCondition(op, results);
  }

  // Takes one turn, and says whether another follows.
  absl::StatusOr<Value> Turn(Values& values) {
    ASSIGN_OR_RETURN(values, op.scope.Call(op.options.Int("body"), values));
    return Test(values);
  }

  // Each turn gets nodes of its own, so shapes may differ between turns.
  // `why_not` says why the body could not be shared.
  absl::Status WriteOut(Value goes_on, Values& values,
                        const absl::Status& why_not) {
    for (int turn = 0;; ++turn) {
      const std::optional<bool> known = KnownTruth(goes_on);
      if (!known) return why_not;
      if (!*known) return absl::OkStatus();
      if (turn == kMaxWrittenTurns) {
        return absl::ResourceExhaustedError(absl::StrCat(
            "a loop whose turns differ is limited to ", kMaxWrittenTurns,
            " turns, and here ", why_not.message()));
      }
      ASSIGN_OR_RETURN(goes_on, Turn(values));
    }
  }

  // The loop's variables are its flag, the model's variables, and the values
  // that the body does not merely pass on. On failure nothing has changed.
  absl::Status MakeLoop(Value goes_on, Values& values) {
    const Values resources = op.scope.GetResources();
    Values initial = {goes_on};
    initial.insert(initial.end(), resources.begin(), resources.end());
    for (size_t i = 0; i < values.size(); ++i) {
      if (Changes(i)) initial.push_back(values[i]);
    }
    const Builder::OpenLoop loop = g_.BeginLoop(initial);
    const absl::StatusOr<Values> next = MakeBody(loop.variables, values);
    absl::Status status = g_.TakeError();
    status.Update(next.status());
    if (!status.ok()) {
      g_.AbandonLoop(loop);
      op.scope.SetResources(resources);
      return status;
    }
    const std::optional<Count> count = CountTurns(g_, loop, *next);
    Values results = g_.EndLoop(
        loop, *next, count ? std::optional(count->turns) : std::nullopt);
    for (size_t i = 0; i < results.size(); ++i) {
      if ((*next)[i].id() == loop.variables[i].id()) results[i] = initial[i];
      if (count && count->results.count(i) > 0)
        results[i] = count->results.at(i);
    }
    Unpack(results, values);
    return g_.status();
  }

  absl::StatusOr<Values> MakeBody(const Values& variables, Values values) {
    Unpack(variables, values);
    const Values before = values;
    ASSIGN_OR_RETURN(const Value goes_on, Turn(values));
    Values next = op.scope.GetResources();
    next.insert(next.begin(), goes_on);
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].shape() != before[i].shape()) {
        return absl::UnimplementedError(absl::StrCat(
            "its input ", i, " changes from ", ToString(before[i].shape()),
            " to ", ToString(values[i].shape()),
            ", which takes a constant count"));
      }
      REQUIRE(values[i].type() == before[i].type(), "its input ", i,
              " changes its type");
      if (Changes(i)) next.push_back(values[i]);
    }
    return next;
  }

  void Unpack(const Values& variables, Values& values) {
    const auto resources =
        static_cast<ptrdiff_t>(op.scope.GetResources().size());
    auto next = variables.begin() + 1 + resources;
    op.scope.SetResources({variables.begin() + 1, next});
    for (size_t i = 0; i < values.size(); ++i) {
      if (Changes(i)) values[i] = *next++;
    }
  }

  bool Changes(size_t i) const { return body_->inputs[i] != body_->outputs[i]; }

  OpContext& op;  // NOLINT(readability-identifier-naming): REQUIRE names it.
  Builder& g_;
  const Subgraph* body_ = nullptr;
};

}  // namespace

std::vector<OpDef> ControlFlowOps() {
  return {
      OpDef(118, "IF", 1, If)
          .Inputs(1, OpDef::kAny)
          .Outputs(0, OpDef::kAny)
          .Types(kAllTypes | kComplexes | kRawBits)
          .With(92, {{"then", Field::kInt, 0}, {"else", Field::kInt, 1}})
          .Limits(
              "unless the condition is constant, both branches are computed "
              "and "
              "give the same shapes; in the delegate, it stays with the host"),
      OpDef(119, "WHILE", 1, [](OpContext& op) { return While(op).Lower(); })
          .Inputs(1, OpDef::kAny)
          .Outputs(1, OpDef::kAny)
          .Types(kAllTypes | kComplexes | kRawBits)
          .With(93, {{"condition", Field::kInt, 0}, {"body", Field::kInt, 1}})
          .Limits("shapes change only where the count is constant and at most "
                  "1,024; in the delegate, it stays with the host"),
  };
}

}  // namespace glinfer::ops
