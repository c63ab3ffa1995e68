#include "compiler/lower/values.h"

#include <algorithm>
#include <cmath>

namespace glinfer::compiler {
namespace {

// The most that `index` multiplies variable `id` by.
int64_t Gain(const Index& index, int id) {
  int64_t gain = 0;
  for (const auto& [factor, atom] : index.terms()) {
    const int64_t inner = atom->kind != Atom::kVariable
                              ? Gain(atom->operand, id)
                          : atom->value == id ? 1
                                              : 0;
    gain = std::max(gain, inner * std::abs(factor));
  }
  return gain;
}

// Whether a look at the last few steps shows that a float is a whole number.
bool IsWhole(const Graph& graph, const Node& node, int depth = 6) {
  if (node.op == Op::kFill)
    return node.fill == std::trunc(node.fill.value_or(0));
  if (node.op != Op::kMap || depth == 0) return false;
  switch (node.function) {
    case Function::kFloor:
    case Function::kCeil:
    case Function::kRoundEven:
    case Function::kRoundAway:
      return true;
    case Function::kAdd:
    case Function::kSub:
    case Function::kMin:
    case Function::kMax:
      return IsWhole(graph, graph[node.operands[0]], depth - 1) &&
             IsWhole(graph, graph[node.operands[1]], depth - 1);
    default:
      return node.function == Function::kCast &&
             !IsFloat(graph[node.operands[0]].type);
  }
}

// Whether a cast of `operand` leaves its register as it is.
bool KeepsRegister(const Graph& graph, const Node& operand, DType to) {
  const DType from = operand.type;
  if (from == DType::kInt32 || to == DType::kInt32 || to == DType::kFloat16)
    return false;
  if (Lowest(to) <= Lowest(from) && Highest(to) >= Highest(from)) return true;
  return IsFloat(from) && to != DType::kBool && IsWhole(graph, operand);
}

Coords OfLane(Coords coords, int lane) {
  for (Index& index : coords) index = index.Substitute(kLane, lane);
  return coords;
}

}  // namespace

Index SharedPosition(const Step& step, const Coords& local) {
  Shape shape = step.SharedTexels();
  if (!shape.empty()) shape.back() *= 4;
  return Flatten(local, shape) + int64_t{4} * step.shared;
}

void Values::AddTensor(const Tensor& tensor, int array) {
  in_memory_[tensor.node] = {&tensor, array};
}

void Values::AddShared(const Step& step, Coords origin) {
  in_shared_[step.node] = {&step, std::move(origin)};
}

Index Values::BeginStep(int lanes) {
  sum_.first = -1;
  return lane_ = Index::Variable(kLane, 0, lanes - 1);
}

Register Values::At(NodeId id, const Coords& at) {
  if (const std::optional<Register> known = builder_.Recall(id, at))
    return *known;
  Register x;
  if (const auto shared = in_shared_.find(id); shared != in_shared_.end()) {
    const auto& [step, origin] = shared->second;
    Coords local = at;
    for (size_t i = 0; i < at.size(); ++i) local[i] = at[i] - origin[i];
    x = builder_.Load(builder_.SharedArray(graph_[id].type),
                      SharedPosition(*step, local), lane_);
  } else if (in_memory_.count(id) > 0) {
    x = LoadTensor(in_memory_[id], at);
  } else {
    x = Compute(id, at);
  }
  builder_.Remember(id, at, x);
  return x;
}

Register Values::PaddedAt(NodeId id, const Coords& at, double padding) {
  const Node& node = graph_[id];
  return Choose(
      {{at.back(), node.shape.back()}}, [&] { return At(id, at); },
      [&] { return builder_.Literal(padding, node.type); });
}

Register Values::Compute(NodeId id, const Coords& at) {
  if (id == sum_.first) return sum_.second;
  const Node& node = graph_[id];
  switch (node.op) {
    case Op::kIota: {
      const Index index = node.coords[0].Substitute(at);
      const auto lane = [&](int i) {
        return builder_.IndexValue(index.Substitute(kLane, i));
      };
      return index.Uses(kLane) ? EachLane(lane) : lane(0);
    }
    case Op::kMap:
      return node.function == Function::kCast ? CastAt(node, at)
                                              : MapAt(node, at);
    case Op::kWrite:
      return At(node.operands[0], at);
    case Op::kView:
      return ViewAt(node, at);
    case Op::kConcat:
      return ConcatAt(node, 0, at);
    case Op::kReduce:
      return ReduceAt(node, at);
    default:
      return builder_.Literal(node.fill.value_or(0), node.type);
  }
}

// Clamping each coordinate, and not only their sum, keeps the clamps out of
// inner loops. It is left to the load where it would split a texel.
Register Values::LoadTensor(const InMemory& stored, const Coords& at) {
  const Tensor& tensor = *stored.tensor;
  const Shape& shape = graph_[tensor.node].shape;
  Index position = tensor.position.Substitute(at);
  if (!position.Within(tensor.size)) {
    Coords inside = at;
    for (size_t i = 0; i < at.size(); ++i) {
      if (at[i].Uses(kLane) && IsTexel(at[i], lane_)) {
        inside[i] = Clamp(at[i] / 4, 0, (shape[i] - 1) / 4) * 4 + lane_;
      } else {
        inside[i] = Clamp(at[i], 0, shape[i] - 1);
      }
    }
    Index clamped = tensor.position.Substitute(inside);
    if ((clamped % 4) == (position % 4) || tensor.is_scalar) {
      position = std::move(clamped);
    }
  }
  return builder_.Load(stored.array, position, lane_);
}

Register Values::CastAt(const Node& node, const Coords& at) {
  const Node& operand = graph_[node.operands[0]];
  const Register x = At(node.operands[0], at);
  if (KeepsRegister(graph_, operand, node.type)) return x;
  if (node.type != DType::kBool)
    return builder_.Cast(builder_.Rounded(x), operand.type, node.type);
  return builder_.Call(
      Function::kNotEqual,
      {builder_.Rounded(x), builder_.Literal(0, operand.type)});
}

Register Values::MapAt(const Node& node, const Coords& at) {
  std::vector<Register> operands;
  operands.reserve(node.operands.size());
  for (const NodeId id : node.operands) operands.push_back(At(id, at));
  if (node.function == Function::kGuard) {
    guarded_.push_back(operands[1]);
    return operands[0];
  }
  if (!OnlyPicks(node.function) || node.type == DType::kBool)
    KeepFromFolding(node, operands);
  return builder_.Call(node.function, std::move(operands));
}

// Drivers treat floats as real numbers. They regroup (a + b) + c, and fold
// x - x and x * 0, so that a map would not give its own rounded result.
void Values::KeepFromFolding(const Node& map, std::vector<Register>& operands) {
  const Function f = map.function;
  if (f == Function::kSelect) {
    // A padded condition may be constant in only some of its lanes.
    const Node& condition = graph_[map.operands[0]];
    if (condition.op == Op::kView && condition.fill)
      operands[0] = builder_.Exact(operands[0]);
    for (const int i : {1, 2}) operands[i] = builder_.Rounded(operands[i]);
    return;
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    const Node& operand = graph_[map.operands[i]];
    // A bias is one more term of a sum, whose order is free.
    const bool takes_bias = f == Function::kAdd && operand.op == Op::kReduce &&
                            graph_[map.operands[1 - i]].is_static;
    if (!takes_bias) operands[i] = builder_.Rounded(operands[i]);
    const double number = operand.op == Op::kFill ? *operand.fill : 1;
    const bool scales = f == Function::kMul || f == Function::kDiv;
    const bool absorbs = !std::isfinite(number) || (number == 0 && scales);
    const bool repeats =
        i == 1 && operands[0].id == operands[1].id && f != Function::kMul;
    if (absorbs || repeats) operands[i] = builder_.Exact(operands[i]);
  }
}

Register Values::ViewAt(const Node& node, const Coords& at) {
  std::vector<Register> lookups;
  bool by_lane = false;
  for (size_t j = 1; j < node.operands.size(); ++j) {
    by_lane |= lookups.emplace_back(At(node.operands[j], at)).type.is_vector;
  }
  if (!by_lane) return SourceAt(node, at, lookups);
  return EachLane([&](int lane) {
    std::vector<Register> own = lookups;
    for (Register& lookup : own) lookup = builder_.Lane(lookup, lane);
    return SourceAt(node, OfLane(at, lane), own);
  });
}

Register Values::SourceAt(const Node& view, Coords at,
                          const std::vector<Register>& lookups) {
  for (const Register lookup : lookups) {
    int64_t gain = 1;
    for (const Index& index : view.coords) {
      gain = std::max(gain, Gain(index, static_cast<int>(at.size())));
    }
    at.push_back(builder_.Lookup(lookup, kMaxLookup / gain));
  }
  const NodeId source = view.operands[0];
  const Shape& shape = graph_[source].shape;
  Coords inner = Substitute(view.coords, at);
  const auto shared = in_shared_.find(source);
  const Step* step = shared == in_shared_.end() ? nullptr : shared->second.step;
  Condition bounds;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (view.coords[i].Within(shape[i])) continue;
    const bool has_halo = step != nullptr && step->halo == view.fill &&
                          !step->box[i].clipped && i + 1 < shape.size();
    if (!has_halo) bounds.push_back({inner[i], shape[i]});
    if (view.coords[i].Uses(view.rank(), INT32_MAX)) {
      inner[i] = Clamp(inner[i], 0, shape[i] - 1);
    }
  }
  return Choose(
      bounds, [&] { return At(source, inner); },
      [&] { return builder_.Literal(view.fill.value_or(0), view.type); });
}

// The value at `at` of the operands from `first` on, end to end.
Register Values::ConcatAt(const Node& node, size_t first, const Coords& at) {
  const NodeId id = node.operands[first];
  if (first + 1 == node.operands.size()) return At(id, at);
  const int size = graph_[id].shape[node.axis];
  return Choose(
      {{at[node.axis], size}}, [&] { return At(id, at); },
      [&] {
        Coords next = at;
        next[node.axis] = next[node.axis] - size;
        return ConcatAt(node, first + 1, next);
      });
}

// A short fold, unrolled.
Register Values::ReduceAt(const Node& node, const Coords& at) {
  const Shape reduced = ReducedShape(graph_, node);
  const bool of_products = ProductOf(graph_, node) != nullptr;
  Register sum;
  for (int64_t k = 0; k < Elements(reduced); ++k) {
    Coords inner = at;
    for (const Index& index : Unflatten(k, reduced)) inner.push_back(index);
    Register x = At(node.operands[0], inner);
    if (!of_products) x = builder_.Rounded(x);
    sum = k == 0 ? x : builder_.Call(node.function, {sum, x});
  }
  return sum;
}

Register Values::Choose(const Condition& bounds,
                        absl::FunctionRef<Register()> inside,
                        absl::FunctionRef<Register()> outside) {
  Condition all;
  std::vector<Condition> lanes(4);
  bool by_lane = false;
  for (const auto& [index, size] : bounds) {
    if (!index.Uses(kLane) || index.Within(size)) {
      Require(index, size, all);
    } else if (size % 4 == 0 && IsTexel(index, lane_)) {
      Require(index / 4, size / 4, all);
    } else {
      for (int64_t i = 0; i < 4; ++i) {
        Require(index.Substitute(kLane, std::min(i, lane_.hi())), size,
                lanes[i]);
        by_lane |= !lanes[i].empty();
      }
    }
  }
  if (IsNever(all)) return outside();
  const Register if_true = inside();
  if (all.empty() && !by_lane) return if_true;
  if (!by_lane) lanes.resize(1);
  for (Condition& own : lanes) own.insert(own.end(), all.begin(), all.end());
  return builder_.Choose(std::move(lanes), if_true, outside());
}

Register Values::EachLane(absl::FunctionRef<Register(int)> lane) {
  std::vector<Register> lanes(4);
  for (int i = 0; i < 4; ++i) lanes[i] = i <= lane_.hi() ? lane(i) : lanes[0];
  return builder_.Vector(std::move(lanes));
}

}  // namespace glinfer::compiler
