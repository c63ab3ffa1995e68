// The kernel IR: what each thread of one dispatch does, as loops, loads, stores
// and barriers over typed registers. compiler/lower makes it from a kernel, and
// shaders/ prints it as GLSL. It knows nothing of graphs, stages or tiles.
//
// All addressing is in index expressions (common/index.h). Their variables are
// the two below, and those that Loop, NameIndex and Lookup statements define.

#ifndef GLINFER_COMMON_KERNEL_IR_H_
#define GLINFER_COMMON_KERNEL_IR_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/numeric/bits.h"
#include "common/function.h"
#include "common/index.h"
#include "common/storage.h"

namespace glinfer::ir {

// The numbers of the thread in its work group, and of the group in the grid.
constexpr int kThread = 1;
constexpr int kGroup = 2;

struct Type {
  // int32. Every other element type is held as a float, which is exact.
  bool is_integer = false;
  // Four lanes. Otherwise one number stands for all four.
  bool is_vector = false;
  bool is_half = false;  // A float that the driver may compute as a half.
};

struct Register {
  int id = -1;
  Type type;
};

// Holds where 0 <= index < size.
struct Bound {
  Index index;
  int64_t size = 0;
};
// Holds where all of its bounds do, and so always if it has none.
using Condition = std::vector<Bound>;

// A run of elements in a slot or in shared memory.
struct Array {
  std::string name;  // Of its slot. Several arrays may share one.
  SlotKind kind = SlotKind::kBlock;
  int unit = 0;  // The slot's binding point, or -1 for shared memory.
  bool is_written = false;
  Storage storage;
  DType type = DType::kFloat32;     // Of the value, in registers.
  DType element = DType::kFloat32;  // In memory.
  // The width of one entry of a buffer: an element, a texel or several texels.
  int entry_bits = 128;
  bool is_scalar = false;  // Whether it is an array of elements, not of texels.
  int64_t start = 0;       // In elements, from the first entry.
  int64_t size = 0;
};

// ---- Expressions.

struct Literal {
  double value;
};
struct IndexValue {
  Index index;
};
struct Call {
  Function function;
  std::vector<Register> operands;
};
struct Cast {
  Register operand;
  DType from;
  DType to;
  // Whether the guard stands for values past the range of `to`, which then may
  // become anything.
  bool is_guarded;
};
// The operand, in a form that the driver can neither regroup nor fold.
struct Exact {
  Register operand;
};
struct Lane {
  Register operand;
  int lane;
};
struct Vector {
  std::vector<Register> lanes;
};
struct Choose {
  std::vector<Condition> conditions;  // One for all lanes, or one for each.
  Register if_true;
  Register if_false;
};
// A texel if the result is a vector, and otherwise one element. An index
// outside the array gives some other part of it.
struct Load {
  int array;
  Index index;
};

using Expression = std::variant<Literal, IndexValue, Call, Cast, Exact, Lane,
                                Vector, Choose, Load>;

// ---- Statements. What one defines lasts to the end of its block.

struct Statement;
using Block = std::vector<Statement>;

// A register that never changes.
struct Let {
  Register result;
  Expression expression;
};
// A register that Accumulate changes.
struct Declare {
  Register accumulator;
  double start;
};
// accumulator = fold(accumulator, term), or with term * factor for the term.
struct Accumulate {
  Register accumulator;
  Function fold;
  Register term;
  std::optional<Register> factor;
};
// Writes an element of a scalar array, and a texel of any other.
struct Store {
  int array;
  Index index;
  Register value;
};
// Gives an index a variable of its own, which keeps later ones short.
struct NameIndex {
  int variable;
  Index index;
};
// Makes an index variable of an integer that was loaded, clamped to +-most.
struct Lookup {
  int variable;
  Register value;
  int64_t most;
};
// The variable takes start, start + step and so on, while it is below `end`.
struct Loop {
  int variable;
  Index start;
  int64_t end;
  int64_t step;
  bool hides_end;  // From the driver, which then cannot unroll the loop.
  Block body;
};
struct If {
  Condition condition;
  Block body;
};
// Runs its body unless every lane of the value is zero.
struct IfAny {
  Register value;
  Block body;
};
// Waits for the whole work group, and for its writes to shared memory.
struct Barrier {};
// Raises the run's guard if `condition` holds and one of the first `lanes`
// lanes is not a number within kGuardLimit.
struct Guard {
  Register value;
  Condition condition;
  Index lanes;
};
// Sorts the keys in shared memory row by row, and moves their tags with them.
// The tags follow the keys. All four numbers are in texels.
struct Sort {
  int64_t start;
  int64_t size;
  int row;
  int sorted_run;  // How much of a row is in order already.
};
// Transforms rows of complex numbers in shared memory. They begin at `from`,
// and end up there or at `to`, as `ends_at_to` tells. All is in texels.
struct Fourier {
  int64_t from;
  int64_t to;
  int64_t size;
  int row;

  // Whether the passes of radix 4 leave a factor of two, for the last pass.
  bool halves() const { return absl::countr_zero<unsigned>(row) % 2 == 1; }
  bool ends_at_to() const { return absl::countr_zero<unsigned>(row) % 4 < 2; }
};

struct Statement {
  std::variant<Let, Declare, Accumulate, Store, NameIndex, Lookup, Loop, If,
               IfAny, Barrier, Guard, Sort, Fourier>
      kind;
};

struct Shader {
  int threads = 1;
  int64_t groups = 1;
  int shared_texels = 0;
  std::vector<Array> arrays;
  Block body;
};

// The work groups to dispatch for `groups` of them. Spare ones repeat the last.
struct Grid {
  Grid(int64_t groups, int max_groups)
      : y(static_cast<int>(CeilDiv<int64_t>(groups, max_groups))),
        x(static_cast<int>(CeilDiv<int64_t>(groups, y))) {}

  int y;
  int x;
};

}  // namespace glinfer::ir

#endif  // GLINFER_COMMON_KERNEL_IR_H_
