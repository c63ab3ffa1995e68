// Builds the kernel IR, one statement after another. An expression that is
// asked for twice in a scope is computed once, which is all that a block of
// results needs to share its loads.

#ifndef GLINFER_COMPILER_LOWER_IR_BUILDER_H_
#define GLINFER_COMPILER_LOWER_IR_BUILDER_H_

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "common/graph.h"
#include "common/kernel_ir.h"

namespace glinfer::compiler {

using ir::Condition;
using ir::Register;

// The index variable that stands for the lanes of a texel. Loads and stores
// resolve it, so it never reaches the IR.
constexpr int kLane = 0;

// Whether the lanes of `position` are exactly those of one texel.
bool IsTexel(const Index& position, const Index& lane);

// Adds to `condition` that `index` is in [0, size), unless it always is.
void Require(const Index& index, int64_t size, Condition& condition);
bool IsNever(const Condition& condition);

// Whether the result is one of the operands or zero, so that nothing rounds.
bool OnlyPicks(Function function);

class IrBuilder {
 public:
  explicit IrBuilder(ir::Shader shader) : shader_(std::move(shader)) {}
  ir::Shader Finish() &&;

  int AddArray(ir::Array array);
  const ir::Array& array(int index) const { return shader_.arrays[index]; }
  // All of shared memory, for values of `type`.
  int SharedArray(DType type);

  // ---- Index variables.

  Index thread() const;
  Index group() const;
  Index Name(const Index& index);
  Index Lookup(Register value, int64_t most);

  // ---- Expressions.

  Register Literal(double value, DType type);
  Register IndexValue(const Index& index);
  Register Call(Function function, std::vector<Register> operands);
  Register Cast(Register x, DType from, DType to, bool is_guarded = false);
  Register Lane(Register x, int lane);
  Register Vector(std::vector<Register> lanes);
  Register Choose(std::vector<Condition> conditions, Register if_true,
                  Register if_false);
  // The elements at `position`, which may use `lane`: one fetch where the lanes
  // are those of a texel, and one for each lane otherwise.
  Register Load(int array, const Index& position, const Index& lane);

  // `x` as the driver cannot see through it.
  Register Exact(Register x);
  // The same, but only if the driver sees arithmetic behind `x`, which it might
  // regroup with the next operation.
  Register Rounded(Register x);

  // Whether floats from now on may be halves.
  void set_half(bool is_half) { is_half_ = is_half; }

  // ---- Statements.

  Register Declare(DType type, bool is_vector, double start);
  // Writes a texel, or to a scalar array the lanes whose `channel` is below
  // `channels`.
  void Store(int array, const Index& position, const Index& lane, Register x,
             const Index& channel = 0, int channels = 1);
  // Calls `body` with a variable that takes start, start + step, ... below end.
  void Loop(const Index& start, int64_t end, int64_t step, bool hides_end,
            absl::FunctionRef<void(const Index&)> body);
  void If(Condition condition, absl::FunctionRef<void()> body);
  void IfAny(Register value, absl::FunctionRef<void()> body);
  void Add(ir::Statement statement);

  // ---- The values of graph nodes that are in scope.

  std::optional<Register> Recall(NodeId node, const Coords& at) const;
  void Remember(NodeId node, const Coords& at, Register x);

 private:
  // What tells an expression from all others: its kind and four numbers.
  using Numbers = std::array<int64_t, 5>;
  struct Scope {
    ir::Block statements;
    absl::flat_hash_map<std::pair<Numbers, Index>, Register> expressions;
    absl::flat_hash_map<std::pair<NodeId, Coords>, Register> nodes;
  };

  Register NewRegister(ir::Type type, bool is_computed);
  Register Let(ir::Type type, bool is_computed, ir::Expression expression);
  Register LetOnce(ir::Type type, bool is_computed, ir::Expression expression,
                   Numbers key, const Index& index = 0);
  ir::Block Nested(absl::FunctionRef<void()> body);

  ir::Shader shader_;
  std::vector<Scope> scopes_{1};
  std::vector<bool> is_computed_;  // For each register.
  int variables_ = ir::kGroup + 1;
  bool is_half_ = false;
};

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_LOWER_IR_BUILDER_H_
