#include "compiler/lower/ir_builder.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/base/casts.h"

namespace glinfer::compiler {

bool IsTexel(const Index& position, const Index& lane) {
  const Index first = position - lane;
  return !first.Uses(kLane) && first % 4 == 0;
}

void Require(const Index& index, int64_t size, Condition& condition) {
  const auto is_same = [&](const ir::Bound& bound) {
    return bound.size == size && bound.index == index;
  };
  if (!index.Within(size) && absl::c_none_of(condition, is_same))
    condition.push_back({index, size});
}

bool IsNever(const Condition& condition) {
  return absl::c_any_of(condition, [](const ir::Bound& bound) {
    return bound.index.hi() < 0 || bound.index.lo() >= bound.size;
  });
}

bool OnlyPicks(Function f) {
  return f == Function::kMin || f == Function::kMax || f == Function::kRelu ||
         f == Function::kClamp || f == Function::kMaxOrNan;
}

ir::Shader IrBuilder::Finish() && {
  shader_.body = std::move(scopes_[0].statements);
  return std::move(shader_);
}

int IrBuilder::AddArray(ir::Array array) {
  shader_.arrays.push_back(std::move(array));
  return static_cast<int>(shader_.arrays.size()) - 1;
}

int IrBuilder::SharedArray(DType type) {
  ir::Array array{"local", SlotKind::kBlock, -1};
  array.type = array.element = type == DType::kInt32 ? type : DType::kFloat32;
  array.size = int64_t{4} * shader_.shared_texels;
  const auto known = absl::c_find_if(shader_.arrays, [&](const auto& other) {
    return other.unit < 0 && other.type == array.type;
  });
  return known == shader_.arrays.end()
             ? AddArray(std::move(array))
             : static_cast<int>(known - shader_.arrays.begin());
}

Index IrBuilder::thread() const {
  return Index::Variable(ir::kThread, 0, shader_.threads - 1);
}

Index IrBuilder::group() const {
  return Index::Variable(ir::kGroup, 0, shader_.groups - 1);
}

Index IrBuilder::Name(const Index& index) {
  if (index.is_constant()) return index;
  Add({ir::NameIndex{variables_, index}});
  return Index::Variable(variables_++, index.lo(), index.hi());
}

Index IrBuilder::Lookup(Register value, int64_t most) {
  Add({ir::Lookup{variables_, value, most}});
  return Index::Variable(variables_++, -most, most);
}

Register IrBuilder::NewRegister(ir::Type type, bool is_computed) {
  type.is_half = is_half_ && !type.is_integer;
  is_computed_.push_back(is_computed);
  return {static_cast<int>(is_computed_.size()) - 1, type};
}

Register IrBuilder::Let(ir::Type type, bool is_computed,
                        ir::Expression expression) {
  const Register result = NewRegister(type, is_computed);
  Add({ir::Let{result, std::move(expression)}});
  return result;
}

Register IrBuilder::LetOnce(ir::Type type, bool is_computed,
                            ir::Expression expression, Numbers key,
                            const Index& index) {
  key[0] = static_cast<int64_t>(expression.index()) * 2 + (is_half_ ? 1 : 0);
  std::pair<Numbers, Index> whole_key(key, index);
  for (const Scope& scope : scopes_) {
    const auto found = scope.expressions.find(whole_key);
    if (found != scope.expressions.end()) return found->second;
  }
  const Register result = Let(type, is_computed, std::move(expression));
  return scopes_.back().expressions[std::move(whole_key)] = result;
}

Register IrBuilder::Literal(double value, DType type) {
  const bool is_integer = type == DType::kInt32;
  return LetOnce({is_integer}, false, ir::Literal{value},
                 {0, absl::bit_cast<int64_t>(value), is_integer ? 1 : 0});
}

Register IrBuilder::IndexValue(const Index& index) {
  return LetOnce({true}, false, ir::IndexValue{index}, {}, index);
}

Register IrBuilder::Call(Function function, std::vector<Register> operands) {
  const bool compares = Info(function).domain == FunctionInfo::kComparison;
  const bool from_integers = operands.back().type.is_integer;
  ir::Type type{function == Function::kBitcast ? !from_integers
                                               : from_integers && !compares};
  Numbers key = {0, static_cast<int>(function)};
  for (size_t i = 0; i < operands.size(); ++i) {
    type.is_vector |= operands[i].type.is_vector;
    key[2 + i] = operands[i].id;
  }
  const bool is_computed =
      !OnlyPicks(function) && function != Function::kBitcast;
  return LetOnce(type, is_computed, ir::Call{function, std::move(operands)},
                 key);
}

Register IrBuilder::Cast(Register x, DType from, DType to, bool is_guarded) {
  return LetOnce({to == DType::kInt32, x.type.is_vector}, true,
                 ir::Cast{x, from, to, is_guarded},
                 {0, x.id, static_cast<int>(from), static_cast<int>(to),
                  is_guarded ? 1 : 0});
}

Register IrBuilder::Lane(Register x, int lane) {
  if (!x.type.is_vector) return x;
  return LetOnce({x.type.is_integer}, is_computed_[x.id], ir::Lane{x, lane},
                 {0, x.id, lane});
}

Register IrBuilder::Vector(std::vector<Register> lanes) {
  const ir::Type type{lanes[0].type.is_integer, true};
  const bool is_computed =
      absl::c_any_of(lanes, [&](Register x) { return is_computed_[x.id]; });
  const Numbers key = {0, lanes[0].id, lanes[1].id, lanes[2].id, lanes[3].id};
  return LetOnce(type, is_computed, ir::Vector{std::move(lanes)}, key);
}

Register IrBuilder::Choose(std::vector<Condition> conditions, Register if_true,
                           Register if_false) {
  const bool is_vector = conditions.size() > 1 || if_true.type.is_vector ||
                         if_false.type.is_vector;
  return Let({if_true.type.is_integer, is_vector},
             is_computed_[if_true.id] || is_computed_[if_false.id],
             ir::Choose{std::move(conditions), if_true, if_false});
}

Register IrBuilder::Load(int array, const Index& position, const Index& lane) {
  const bool is_scalar = shader_.arrays[array].is_scalar;
  const bool is_integer = shader_.arrays[array].type == DType::kInt32;
  const auto load = [&](const Index& index, bool is_texel) {
    return LetOnce({is_integer, is_texel}, false, ir::Load{array, index},
                   {0, array, is_texel ? 1 : 0}, index);
  };
  if (!position.Uses(kLane)) {
    // Neighbours at known places in one texel share its fetch.
    const Index part = position % 4;
    if (is_scalar || !part.is_constant()) return load(position, false);
    return Lane(load(position / 4, true), static_cast<int>(part.constant()));
  }
  if (!is_scalar && IsTexel(position, lane)) return load(position / 4, true);
  std::vector<Register> lanes(4);
  for (int64_t i = 0; i < 4; ++i) {
    lanes[i] =
        Load(array, position.Substitute(kLane, std::min(i, lane.hi())), lane);
  }
  return Vector(std::move(lanes));
}

// Taking a half apart into bits would widen it, and halves only occur in sums.
Register IrBuilder::Exact(Register x) {
  if (x.type.is_integer || is_half_) return x;
  return LetOnce(x.type, false, ir::Exact{x}, {0, x.id});
}

Register IrBuilder::Rounded(Register x) {
  return is_computed_[x.id] ? Exact(x) : x;
}

Register IrBuilder::Declare(DType type, bool is_vector, double start) {
  const Register result = NewRegister({type == DType::kInt32, is_vector}, true);
  Add({ir::Declare{result, start}});
  return result;
}

void IrBuilder::Store(int array, const Index& position, const Index& lane,
                      Register x, const Index& channel, int channels) {
  if (!shader_.arrays[array].is_scalar)
    return Add({ir::Store{array, position / 4, x}});
  for (int i = 0; i <= lane.hi(); ++i) {
    Condition exists;
    Require(channel.Substitute(kLane, i), channels, exists);
    If(exists, [&] {
      Add({ir::Store{array, position.Substitute(kLane, i), Lane(x, i)}});
    });
  }
}

void IrBuilder::Loop(const Index& start, int64_t end, int64_t step,
                     bool hides_end,
                     absl::FunctionRef<void(const Index&)> body) {
  const int variable = variables_++;
  ir::Block block =
      Nested([&] { body(Index::Variable(variable, start.lo(), end - 1)); });
  Add({ir::Loop{variable, start, end, step, hides_end, std::move(block)}});
}

void IrBuilder::If(Condition condition, absl::FunctionRef<void()> body) {
  if (condition.empty()) return body();
  if (IsNever(condition)) return;
  Add({ir::If{std::move(condition), Nested(body)}});
}

void IrBuilder::IfAny(Register value, absl::FunctionRef<void()> body) {
  Add({ir::IfAny{value, Nested(body)}});
}

void IrBuilder::Add(ir::Statement statement) {
  scopes_.back().statements.push_back(std::move(statement));
}

ir::Block IrBuilder::Nested(absl::FunctionRef<void()> body) {
  scopes_.emplace_back();
  body();
  ir::Block block = std::move(scopes_.back().statements);
  scopes_.pop_back();
  return block;
}

std::optional<Register> IrBuilder::Recall(NodeId node, const Coords& at) const {
  const std::pair<NodeId, Coords> key(node, at);
  for (const Scope& scope : scopes_) {
    const auto found = scope.nodes.find(key);
    if (found != scope.nodes.end()) return found->second;
  }
  return std::nullopt;
}

void IrBuilder::Remember(NodeId node, const Coords& at, Register x) {
  scopes_.back().nodes[{node, at}] = x;
}

}  // namespace glinfer::compiler
