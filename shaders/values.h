// The heart of the emitter: one memoised function from a node and coordinates
// to GLSL for that value. Fusion is only the choice of where it stops.

#ifndef GLINFER_SHADERS_VALUES_H_
#define GLINFER_SHADERS_VALUES_H_

#include <map>
#include <utility>
#include <vector>

#include "common/plan.h"
#include "shaders/code.h"
#include "shaders/storage.h"

namespace glinfer::shaders {

// Coordinates may lie outside a value, at the edge of a tile or under a view's
// fill. The result there is arbitrary, and no load leaves its array.
class Values {
 public:
  Values(const Graph& graph, Code& code) : graph_(graph), code_(code) {}

  // From now on `tensor.node` is read from `array`.
  void AddTensor(const Tensor& tensor, Array array);
  // From now on `step.node` is read from shared memory, which holds the box
  // that begins at `origin`.
  void AddShared(const Step& step, Coords origin, Array array);

  // Begins a step whose texels have `lanes` lanes, and returns their variable.
  Index BeginStep(int lanes);
  // Gives `reduce` the value `sum` wherever it is asked for next.
  void SetSum(NodeId reduce, Expr sum) { sum_ = {reduce, std::move(sum)}; }

  bool IsStored(NodeId id) const {
    return globals_.count(id) + locals_.count(id) > 0;
  }
  // The value of `id` at `at`, which may use the lane variable.
  Expr At(NodeId id, const Coords& at);
  // The same from its operands, even if it is stored.
  Expr Compute(NodeId id, const Coords& at);
  // The same as At, but `padding` past the end of a row.
  Expr PaddedAt(NodeId id, const Coords& at, double padding);

  // An expression for `function` of operands of `type`.
  Expr Call(Function function, DType type, const std::vector<Expr>& operands);

  // `x`, in a form that the driver cannot see through if it is computed.
  Expr Rounded(const Expr& x, DType type);
  // The values that kGuard maps have asked to have checked since the last call.
  std::vector<Expr> TakeGuarded() { return std::exchange(guarded_, {}); }

  Expr Cast(const Expr& x, DType from, DType to);

 private:
  struct Global {
    const Tensor* tensor;
    Array array;
  };
  struct Local {
    const Step* step;
    Coords origin;
    Array array;
  };

  Expr LoadGlobal(const Global& global, const Coords& at);
  Expr Opaque(const Expr& x);
  void KeepFromFolding(const Node& map, std::vector<Expr>& operands);
  Expr MapAt(const Node& node, const Coords& at);
  Expr ViewAt(const Node& node, const Coords& at);
  Expr SourceAt(const Node& view, Coords at, const std::vector<Expr>& lookups);
  Expr ConcatAt(const Node& node, const Coords& at);
  Expr ReduceAt(const Node& node, const Coords& at);

  // `inside` where every index is in [0, its size), and `outside` elsewhere.
  using Bounds = std::vector<std::pair<Index, int64_t>>;
  Expr Choose(const Bounds& bounds, DType type,
              absl::FunctionRef<Expr()> inside,
              absl::FunctionRef<Expr()> outside);
  // A vector from one expression for each lane.
  Expr EachLane(DType type, absl::FunctionRef<Expr(int)> lane);

  const Graph& graph_;
  Code& code_;
  std::map<NodeId, Global> globals_;
  std::map<NodeId, Local> locals_;
  Index lane_;
  std::vector<Expr> guarded_;
  std::pair<NodeId, Expr> sum_{-1, {}};
};

// Where element `local` of a step's box is in shared memory, in elements.
Index SharedPosition(const Step& step, const Coords& local);

}  // namespace glinfer::shaders

#endif  // GLINFER_SHADERS_VALUES_H_
