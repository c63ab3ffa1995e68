// The op graph: every model, conversion and resize is a list of these nodes.

#ifndef GLINFER_COMMON_GRAPH_H_
#define GLINFER_COMMON_GRAPH_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/function.h"
#include "common/index.h"
#include "common/types.h"

namespace glinfer {

using NodeId = int;

// A view clamps its lookups to this size, so that sums of them cannot overflow.
constexpr int64_t kMaxLookup = (int64_t{1} << 29) - 1;

// The longest row of a kSort. Its keys and tags fill the least shared memory
// that a GPU may have.
constexpr int kLongestSort = 2048;
// The most complex numbers in a row of a kFourier, which is held there twice.
constexpr int kLongestFourier = 1024;

enum class Op : uint8_t {
  kInput,
  kConstant,  // `Contents()`, row-major.
  kFill,      // `fill` everywhere.
  kIota,      // The value of `coords[0]`.
  kMap,       // `function` of operands that have the node's shape.
  kView,      // operands[0] at `coords`. The other operands are lookups.
  kConcat,    // The operands, end to end along `axis`.
  kReduce,    // Folds, with `function`, the operand's axes past the node's own.
  kSort,  // Each row of operands[1], in the order of the keys in operands[0].
  kFourier,  // The transform of each row, which holds complex numbers as pairs.
  // An output that puts each element of operands[0] into an input's memory, at
  // the row-major position in operands[1], or nowhere if that is negative.
  kWrite,
};

// Whether each element of the result needs a whole row of the operands.
inline bool TakesRows(Op op) { return op == Op::kSort || op == Op::kFourier; }

// Makes the elements of a constant from a much smaller source. Constants of one
// type and shape are equal if their sources and their expanders' names are.
struct Expander {
  const char* name = "";
  int64_t source_bytes = 0;
  std::function<std::shared_ptr<const void>(const void* source)> make;
};

struct Node {
  Op op = Op::kFill;
  DType type = DType::kFloat32;
  Shape shape;
  std::vector<NodeId> operands;

  Function function = Function::kAdd;
  // Variable i is the node's axis i. In a view, variable rank + j is the value
  // of lookup j, an int32 operand that has the node's shape.
  Coords coords;
  // What a view gives outside its source. Without it, coords stay inside.
  std::optional<double> fill;
  int axis = 0;
  std::shared_ptr<const void> data;
  // Where a constant is much larger than what it is made from, `data` holds
  // only that, and this makes the elements for as long as they are needed.
  Expander expand;
  // A constant that is neither folded nor written into shader text.
  bool is_parameter = false;

  // Never stored as halves, at any precision.
  bool needs_fp32 = false;
  // Of a sort: the keys of each row rise and then fall, so one merge suffices.
  bool is_bitonic = false;
  // Of a write: its operands read memory that is written, so they are stored.
  bool stores_operands = false;

  // Whether the value is the same in every run.
  bool is_static = false;
  // About how many distinct numbers the value is made from. It is far below
  // the element count in the operand of a convolution, which is never stored.
  int64_t support = 0;
  int label = -1;  // In Graph::labels.

  int rank() const { return static_cast<int>(shape.size()); }
  std::shared_ptr<const void> Contents() const {
    return expand.make ? expand.make(data.get()) : data;
  }
};

struct Graph {
  // A scalar bool that is true after a run on bad data.
  struct Check {
    NodeId failed;
    std::string message;
  };

  // Says that a node is `base`, except that the elements at the row-major
  // `positions` are `values`. A negative position counts for nothing, and no
  // other occurs twice. The node still has its own formula, for when the base
  // cannot be overwritten.
  struct Update {
    NodeId base;
    NodeId values;
    NodeId positions;
    NodeId outside = -1;  // A scalar bool: the model aimed outside the base.
  };

  // `now` and `result` are kInput nodes, but not among the graph's inputs. The
  // body of a loop is whatever depends on `now`.
  struct LoopVariable {
    NodeId initial;
    NodeId now;
    NodeId next;
    NodeId result;
  };
  struct Loop {
    std::vector<LoopVariable> variables;
    // Without a count, it turns while its first variable, a bool, is true.
    std::optional<int64_t> turns;
    NodeId first_node = 0;  // Its nodes go from here to its results.
  };

  // Appends a node, and works out `is_static` and `support` for it.
  NodeId Add(Node node);
  const Node& operator[](NodeId id) const { return nodes[id]; }
  int size() const { return static_cast<int>(nodes.size()); }

  std::vector<Node> nodes;  // Operands come before their users.
  std::vector<NodeId> inputs;
  std::vector<NodeId> outputs;
  std::vector<Check> checks;
  std::vector<std::string> labels;  // For people; never part of a shader.
  // Only compiler::MakeRoutine takes these into account.
  std::map<NodeId, Update> updates;
  std::vector<Loop> loops;
};

// An input of the node's type and shape.
Node InputLike(const Node& node);

// The sizes of the axes that a kReduce folds.
Shape ReducedShape(const Graph& graph, const Node& reduce);

// The product that `reduce` sums, or null if it does anything else.
const Node* ProductOf(const Graph& graph, const Node& reduce);

// Whether two nodes compute the same from the same operands or data.
bool operator==(const Node& a, const Node& b);

// The value that `fold` (add, mul, min or max) starts from.
double Identity(Function fold, DType type);

// How often a view reads each element of its source, on average.
double Expansion(const Graph& graph, const Node& view);

// Whether the node is a view that keeps all of its source, in row-major order.
bool IsReshape(const Graph& graph, const Node& node);

// Covers what a node computes from its operands, but not a constant's data.
uint64_t HashOf(const Node& node);
// Likewise for the nodes that the graph's results need, in their order.
uint64_t HashOf(const Graph& graph);

template <typename H>
H AbslHashValue(H state, const Node& node) {
  return H::combine(std::move(state), HashOf(node), node.operands,
                    node.data.get());
}

// One line, such as "%7 = add(%3, %6) float32[1, 8]".
std::string ToString(const Graph& graph, NodeId id);

}  // namespace glinfer

#endif  // GLINFER_COMMON_GRAPH_H_
