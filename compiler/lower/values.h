// One memoised function from a node and coordinates to the register that holds
// that value. Fusion is only the choice of where it stops and loads.

#ifndef GLINFER_COMPILER_LOWER_VALUES_H_
#define GLINFER_COMPILER_LOWER_VALUES_H_

#include <map>
#include <utility>
#include <vector>

#include "common/kernel.h"
#include "compiler/lower/ir_builder.h"

namespace glinfer::compiler {

// Coordinates may lie outside a value, at the edge of a tile or under a view's
// fill. The result there is arbitrary, and no load leaves its array.
class Values {
 public:
  Values(const Graph& graph, IrBuilder& builder)
      : graph_(graph), builder_(builder) {}

  // From now on `tensor.node` is read from `array`.
  void AddTensor(const Tensor& tensor, int array);
  // From now on `step.node` is read from shared memory, which holds the box
  // that begins at `origin`.
  void AddShared(const Step& step, Coords origin);

  // Begins a step whose texels have `lanes` lanes, and returns their variable.
  Index BeginStep(int lanes);
  // Gives `reduce` the value `sum` wherever it is asked for next.
  void SetSum(NodeId reduce, Register sum) { sum_ = {reduce, sum}; }
  // The values that kGuard maps have asked to be checked since the last call.
  std::vector<Register> TakeGuarded() { return std::exchange(guarded_, {}); }

  // The value of `id` at `at`, which may use the lane variable.
  Register At(NodeId id, const Coords& at);
  // The same from its operands, even if it is stored.
  Register Compute(NodeId id, const Coords& at);
  // The same as At, but `padding` past the end of a row.
  Register PaddedAt(NodeId id, const Coords& at, double padding);

 private:
  struct InMemory {
    const Tensor* tensor;
    int array;
  };
  struct InShared {
    const Step* step;
    Coords origin;
  };

  Register LoadTensor(const InMemory& stored, const Coords& at);
  Register CastAt(const Node& node, const Coords& at);
  Register MapAt(const Node& node, const Coords& at);
  void KeepFromFolding(const Node& map, std::vector<Register>& operands);
  Register ViewAt(const Node& node, const Coords& at);
  Register SourceAt(const Node& view, Coords at,
                    const std::vector<Register>& lookups);
  Register ConcatAt(const Node& node, size_t first, const Coords& at);
  Register ReduceAt(const Node& node, const Coords& at);

  // `inside` where `bounds` hold, which may use the lane, and else `outside`.
  Register Choose(const Condition& bounds, absl::FunctionRef<Register()> inside,
                  absl::FunctionRef<Register()> outside);
  // A vector from one value for each lane.
  Register EachLane(absl::FunctionRef<Register(int)> lane);

  const Graph& graph_;
  IrBuilder& builder_;
  std::map<NodeId, InMemory> in_memory_;
  std::map<NodeId, InShared> in_shared_;
  Index lane_;
  std::vector<Register> guarded_;
  std::pair<NodeId, Register> sum_{-1, {}};
};

// Where element `local` of a step's box is in shared memory, in elements.
Index SharedPosition(const Step& step, const Coords& local);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_LOWER_VALUES_H_
