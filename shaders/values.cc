#include "shaders/values.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace glinfer::shaders {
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

// Whether the result is one of the operands or zero, so that nothing rounds.
bool OnlyPicks(Function f) {
  return f == Function::kMin || f == Function::kMax || f == Function::kRelu ||
         f == Function::kClamp || f == Function::kMaxOrNan;
}

Coords OfLane(Coords coords, int lane) {
  for (Index& index : coords) index = index.Substitute(Code::kLane, lane);
  return coords;
}

}  // namespace

Index SharedPosition(const Step& step, const Coords& local) {
  Shape shape = step.SharedTexels();
  if (!shape.empty()) shape.back() *= 4;
  return Flatten(local, shape) + int64_t{4} * step.shared;
}

void Values::AddTensor(const Tensor& tensor, Array array) {
  globals_[tensor.node] = {&tensor, std::move(array)};
}

void Values::AddShared(const Step& step, Coords origin, Array array) {
  locals_[step.node] = {&step, std::move(origin), std::move(array)};
}

Index Values::BeginStep(int lanes) {
  sum_.first = -1;
  return lane_ = Index::Variable(Code::kLane, 0, lanes - 1);
}

Expr Values::At(NodeId id, const Coords& at) {
  uint64_t key = MixHash(0, id);
  for (const Index& index : at) key = MixHash(key, index.hash());
  if (const Expr* known = code_.Recall(key)) return *known;
  Expr x;
  if (const auto local = locals_.find(id); local != locals_.end()) {
    const auto& [step, origin, array] = local->second;
    Coords inside = at;
    for (size_t i = 0; i < at.size(); ++i) inside[i] = at[i] - origin[i];
    x = Load(code_, array, SharedPosition(*step, inside), lane_);
  } else if (const auto global = globals_.find(id); global != globals_.end()) {
    x = LoadGlobal(global->second, at);
  } else {
    x = Compute(id, at);
  }
  code_.Remember(key, x);
  return x;
}

Expr Values::PaddedAt(NodeId id, const Coords& at, double padding) {
  const Node& node = graph_[id];
  return Choose(
      {{at.back(), node.shape.back()}}, node.type, [&] { return At(id, at); },
      [&] { return Expr{Literal(padding, node.type)}; });
}

Expr Values::Compute(NodeId id, const Coords& at) {
  if (id == sum_.first) return {sum_.second.text, sum_.second.is_vector, true};
  const Node& node = graph_[id];
  switch (node.op) {
    case Op::kIota: {
      const Index index = node.coords[0].Substitute(at);
      const auto lane = [&](int i) {
        return Expr{
            code_.Let("int", code_.Int(index.Substitute(Code::kLane, i)))};
      };
      return index.Uses(Code::kLane) ? EachLane(node.type, lane) : lane(0);
    }
    case Op::kMap:
      return MapAt(node, at);
    case Op::kView:
      return ViewAt(node, at);
    case Op::kConcat:
      return ConcatAt(node, at);
    case Op::kReduce:
      return ReduceAt(node, at);
    default:
      return {Literal(node.fill.value_or(0), node.type)};
  }
}

// Clamping each coordinate, and not only their sum, keeps the clamps out of
// inner loops. It is left to the load where it would split a texel.
Expr Values::LoadGlobal(const Global& global, const Coords& at) {
  const Tensor& tensor = *global.tensor;
  const Shape& shape = graph_[tensor.node].shape;
  Index position = tensor.position.Substitute(at);
  if (!position.Within(tensor.size)) {
    Coords inside = at;
    for (size_t i = 0; i < at.size(); ++i) {
      if (at[i].Uses(Code::kLane) && IsTexel(at[i], lane_)) {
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
  return Load(code_, global.array, position, lane_);
}

Expr Values::Call(Function function, DType type,
                  const std::vector<Expr>& operands) {
  const FunctionInfo& info = Info(function);
  const absl::string_view glsl =
      type == DType::kInt32 ? info.integer_glsl : info.float_glsl;
  const bool is_vector = std::any_of(operands.begin(), operands.end(),
                                     [](const Expr& x) { return x.is_vector; });
  // Operators take any mix of scalars and vectors, and most functions scalars.
  const bool as_is = function <= Function::kMul ||
                     (!is_vector && GlslDefinitions(glsl).empty() &&
                      !absl::StrContains(glsl, "vec4"));
  std::vector<std::string> in;
  for (const Expr& x : operands) {
    const bool is_condition = function == Function::kSelect && in.empty();
    in.push_back(as_is ? x.text
                       : Vector(x, is_condition ? DType::kBool : type));
  }
  if (!as_is) code_.Import(std::string(glsl));
  const std::string text = absl::StrReplaceAll(
      glsl, {{"$a", in[0]}, {"$b", in[in.size() / 2]}, {"$c", in.back()}});
  return {is_vector || as_is ? text : absl::StrCat("(", text, ").x"),
          is_vector};
}

Expr Values::Cast(const Expr& x, DType from, DType to) {
  const char* real = RegisterType(DType::kFloat32, x.is_vector);
  const std::string whole =
      absl::StrCat(RegisterType(DType::kInt32, x.is_vector), "(", x.text, ")");
  std::string text =
      from == DType::kInt32 ? absl::StrCat(real, "(", x.text, ")") : x.text;
  if (to == DType::kInt32) {
    text = whole;
  } else if (to == DType::kBool) {
    return Call(Function::kNotEqual, from, {x, {Literal(0, from)}});
  } else if (to == DType::kFloat16) {
    text = code_.Import(
        absl::StrCat("nearest_half(vec4(", text, x.is_vector ? "))" : ")).x"));
  } else if (IsFloat(from) && !IsFloat(to)) {
    text = absl::StrCat("trunc(", text, ")");
  } else if (Lowest(from) < Lowest(to) || Highest(from) > Highest(to)) {
    const auto bias = static_cast<int>(-Lowest(to));
    text = absl::StrCat(real, "((", whole, " + ", bias, " & ",
                        (1 << DeviceBits(to)) - 1, ") - ", bias, ")");
  }
  return {text, x.is_vector};
}

Expr Values::Opaque(const Expr& x) {
  if (code_.relaxed()) return x;
  return code_.Let(DType::kFloat32,
                   {absl::StrCat("exact(", x.text, ")"), x.is_vector});
}

Expr Values::Rounded(const Expr& x, DType type) {
  return x.is_computed && type != DType::kInt32 ? Opaque(x) : x;
}

void Values::KeepFromFolding(const Node& map, std::vector<Expr>& operands) {
  const Function f = map.function;
  if (OnlyPicks(f)) return;
  for (size_t i = f == Function::kSelect ? 1 : 0; i < operands.size(); ++i) {
    const Node& x = graph_[map.operands[i]];
    if (x.type == DType::kInt32) continue;
    const bool takes_bias = f == Function::kAdd && x.op == Op::kReduce &&
                            graph_[map.operands[1 - i]].is_static;
    const bool absorbs =
        x.op == Op::kFill && f != Function::kSelect &&
        (!std::isfinite(*x.fill) ||
         (x.fill == 0 && (f == Function::kMul || f == Function::kDiv)));
    if (!takes_bias) operands[i] = Rounded(operands[i], x.type);
    const bool repeats = i == 1 && operands[0].text == operands[1].text &&
                         f != Function::kMul && f != Function::kSelect;
    if (absorbs || repeats) operands[i] = Opaque(operands[i]);
  }
}

Expr Values::MapAt(const Node& node, const Coords& at) {
  std::vector<Expr> in;
  in.reserve(node.operands.size());
  for (const NodeId id : node.operands) in.push_back(At(id, at));
  const DType type = graph_[node.operands.back()].type;
  if (node.function == Function::kGuard) {
    guarded_.push_back(in[1]);
    return in[0];
  }
  if (node.function == Function::kCast) {
    const bool is_narrowed = IsFloat(type) && DeviceBits(node.type) < 32 &&
                             !IsFloat(node.type) && node.type != DType::kBool;
    if (is_narrowed && IsWhole(graph_, graph_[node.operands[0]])) return in[0];
    if (Lowest(node.type) <= Lowest(type) &&
        Highest(node.type) >= Highest(type) && type != DType::kInt32 &&
        node.type != DType::kInt32 && node.type != DType::kFloat16)
      return in[0];
    Expr cast = Cast(Rounded(in[0], type), type, node.type);
    cast.is_computed = true;
    return code_.Let(node.type, cast);
  }
  if (node.function == Function::kBitcast) {
    const char* name = IsFloat(type) ? "floatBitsToInt(" : "intBitsToFloat(";
    return code_.Let(node.type,
                     {absl::StrCat(name, in[0].text, ")"), in[0].is_vector});
  }
  KeepFromFolding(node, in);
  Expr result = Call(node.function, type, in);
  result.is_computed = !IsFloat(node.type) || !OnlyPicks(node.function);
  return code_.Let(node.type, result);
}

Expr Values::ViewAt(const Node& node, const Coords& at) {
  std::vector<Expr> lookups;
  bool by_lane = false;
  for (size_t j = 1; j < node.operands.size(); ++j) {
    by_lane |= lookups.emplace_back(At(node.operands[j], at)).is_vector;
  }
  if (!by_lane) return SourceAt(node, at, lookups);
  return EachLane(node.type, [&](int lane) {
    std::vector<Expr> own = lookups;
    for (Expr& lookup : own) lookup = Lane(lookup, lane);
    return SourceAt(node, OfLane(at, lane), own);
  });
}

Expr Values::SourceAt(const Node& view, Coords at,
                      const std::vector<Expr>& lookups) {
  for (const Expr& lookup : lookups) {
    int64_t gain = 1;
    for (const Index& index : view.coords) {
      gain = std::max(gain, Gain(index, static_cast<int>(at.size())));
    }
    const int64_t most = kMaxLookup / gain;
    const std::string text =
        absl::StrCat("clamp(", lookup.text, ", -", most, ", ", most, ")");
    at.push_back(code_.Variable(code_.Let("int", text), -most, most));
  }
  const NodeId source = view.operands[0];
  const Shape& shape = graph_[source].shape;
  Coords inner = Substitute(view.coords, at);
  const auto local = locals_.find(source);
  const Step* staged = local == locals_.end() ? nullptr : local->second.step;
  Bounds bounds;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (view.coords[i].Within(shape[i])) continue;
    const bool has_halo = staged != nullptr && staged->halo == view.fill &&
                          !staged->box[i].clipped && i + 1 < shape.size();
    if (!has_halo) bounds.emplace_back(inner[i], shape[i]);
    if (view.coords[i].Uses(view.rank(), INT32_MAX)) {
      inner[i] = Clamp(inner[i], 0, shape[i] - 1);
    }
  }
  return Choose(
      bounds, view.type, [&] { return At(source, inner); },
      [&] { return Expr{Literal(view.fill.value_or(0), view.type)}; });
}

Expr Values::ConcatAt(const Node& node, const Coords& at) {
  // The value, given that it comes from operand `first` or a later one.
  const auto from = [&](const auto& self, size_t first, Coords inner) -> Expr {
    const NodeId id = node.operands[first];
    if (first + 1 == node.operands.size()) return At(id, inner);
    const int size = graph_[id].shape[node.axis];
    return Choose(
        {{inner[node.axis], size}}, node.type, [&] { return At(id, inner); },
        [&] {
          Coords next = inner;
          next[node.axis] = next[node.axis] - size;
          return self(self, first + 1, next);
        });
  };
  return from(from, 0, at);
}

// A short fold, unrolled.
Expr Values::ReduceAt(const Node& node, const Coords& at) {
  const Shape reduced = ReducedShape(graph_, node);
  Expr sum;
  for (int64_t k = 0; k < Elements(reduced); ++k) {
    Coords inner = at;
    for (const Index& index : Unflatten(k, reduced)) inner.push_back(index);
    Expr x = At(node.operands[0], inner);
    if (graph_[node.operands[0]].function != Function::kMul)
      x = Rounded(x, node.type);
    sum = k == 0
              ? x
              : code_.Let(node.type, Call(node.function, node.type, {sum, x}));
  }
  sum.is_computed = true;
  return sum;
}

Expr Values::Choose(const Bounds& bounds, DType type,
                    absl::FunctionRef<Expr()> inside,
                    absl::FunctionRef<Expr()> outside) {
  std::string all;
  std::vector<std::string> lanes(4);
  for (const auto& [index, size] : bounds) {
    if (!index.Uses(Code::kLane) || index.Within(size)) {
      all = Both(all, code_.Inside(index, size));
    } else if (size % 4 == 0 && IsTexel(index, lane_)) {
      all = Both(all, code_.Inside(index / 4, size / 4));
    } else {
      for (int64_t i = 0; i < 4; ++i) {
        const Index one =
            index.Substitute(Code::kLane, std::min(i, lane_.hi()));
        lanes[i] = Both(lanes[i], code_.Inside(one, size));
      }
    }
  }
  if (all == "false") return outside();
  const bool by_lane = lanes != std::vector<std::string>(4);
  Expr a = inside();
  if (all.empty() && !by_lane) return a;
  const Expr b = outside();
  if (by_lane) {
    for (std::string& test : lanes)
      test = Both(all, test.empty() ? "true" : test);
    return code_.Let(
        type, {absl::StrCat("mix(", Vector(b, type), ", ", Vector(a, type),
                            ", bvec4(", absl::StrJoin(lanes, ", "), "))"),
               true, a.is_computed || b.is_computed});
  }
  const bool is_vector = a.is_vector || b.is_vector;
  return code_.Let(type,
                   {absl::StrCat(code_.Let("bool", all), " ? ",
                                 is_vector ? Vector(a, type) : a.text, " : ",
                                 is_vector ? Vector(b, type) : b.text),
                    is_vector, a.is_computed || b.is_computed});
}

Expr Values::EachLane(DType type, absl::FunctionRef<Expr(int)> lane) {
  std::vector<std::string> lanes;
  lanes.reserve(4);
  for (int i = 0; i < 4; ++i) {
    lanes.push_back(i <= lane_.hi() ? Rounded(lane(i), type).text : lanes[0]);
  }
  return code_.Let(type, {Vector({absl::StrJoin(lanes, ", ")}, type), true});
}

}  // namespace glinfer::shaders
