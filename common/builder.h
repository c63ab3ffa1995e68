// Builds a Graph from formulas over Values.
//
// The builder keeps its first error, and every later step then gives an empty
// Value, so a lowering needs no checks between steps. Nothing is computed here:
// views and elementwise maps cost nothing until the compiler decides what to
// store. A 1-D convolution of x[n, w, ci] with f[co, k, ci], for example:
//
//   const Shape all = {n, out_w, co, k, ci};  // Kept axes, then summed ones.
//   const Coords i = Axes(all);
//   g.Contract(g.View(x, all, {i[0], i[1] * stride + i[3] - pad, i[4]}, 0),
//              g.View(f, all, {i[2], i[3], i[4]}), 2);

#ifndef GLINFER_COMMON_BUILDER_H_
#define GLINFER_COMMON_BUILDER_H_

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "common/graph.h"

namespace glinfer {

class Builder;

// A handle to a node, valid as long as its builder is.
class Value {
 public:
  Value() = default;

  // False for a default Value and for the result of a failed step, both of
  // which look like a float32 scalar.
  explicit operator bool() const { return id_ >= 0; }
  NodeId id() const { return id_; }
  Builder& builder() const { return *builder_; }

  Shape shape() const;
  DType type() const;
  int rank() const;
  // Negative axes count from the end. A bad axis fails the builder and gives 1.
  int dim(int axis) const;
  // Likewise fails, and gives ones, unless the rank is N.
  template <int N>
  std::array<int, N> dims() const {
    std::array<int, N> sizes;
    const bool fits = HasRank(N);
    for (int i = 0; i < N; ++i) sizes[i] = fits ? dim(i) : 1;
    return sizes;
  }

 private:
  friend class Builder;
  Value(Builder* builder, NodeId id) : builder_(builder), id_(id) {}
  const Node& node() const;
  bool HasRank(int rank) const;

  Builder* builder_ = nullptr;
  NodeId id_ = -1;
};

// A Value, or a number that takes the type of the Value beside it.
struct Operand {
  Operand(Value v) : value(v) {}    // NOLINT(google-explicit-constructor)
  Operand(double n) : number(n) {}  // NOLINT(google-explicit-constructor)

  Value value;
  std::optional<double> number;
};

class Builder {
 public:
  // The most elements in a value, including one that is never stored.
  static constexpr int64_t kMaxElements = int64_t{1} << 44;

  Builder() = default;
  // Goes on building a graph.
  explicit Builder(Graph graph) : graph_(std::move(graph)) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  // ---- Errors and results.

  const absl::Status& status() const { return status_; }
  // Keeps `error` if it is the first, and returns an empty Value.
  Value Fail(absl::Status error);
  // Returns the error and forgets it, so that building can go on.
  absl::Status TakeError();

  // Names the nodes that are added from now on, for profiles and drawings.
  void SetLabel(std::string label);
  void Output(Value x);
  // A run in which any element of the bool `failed` is true ends in an error
  // with `message`. If that is known now, the builder fails.
  void Check(Value failed, std::string message);

  const Graph& graph() const { return graph_; }
  Value At(NodeId id) { return {this, id}; }
  absl::StatusOr<Graph> Build() &&;

  // A copy of `graph` in which `replace` may build another value for a node,
  // from the copies of earlier ones. It gives an empty Value to keep the node.
  static Graph Rewrite(
      const Graph& graph,
      absl::FunctionRef<Value(NodeId, const std::vector<Value>& copies)>
          replace);

  // ---- Sources.

  Value Input(DType type, Shape shape);
  // Row-major data, which need not be aligned.
  Value Constant(DType type, Shape shape, std::shared_ptr<const void> data,
                 Expander expand = {});
  Value Constant(DType type, Shape shape, const std::vector<double>& values);
  Value Fill(DType type, Shape shape, double value);
  Value Scalar(DType type, double value) { return Fill(type, {}, value); }
  // An int32 scalar that shaders read from memory, so that the steps of an
  // unrolled loop, which differ only in it, share one program.
  Value Parameter(int value);
  // The int32 value of `index`, which is over Axes(shape).
  Value Iota(Shape shape, Index index);

  // Whether `x` is known without running, and if so its elements.
  bool IsStatic(Value x) const;
  std::optional<std::vector<double>> StaticValue(Value x) const;

  // ---- Elementwise. Operands broadcast as in NumPy, and share one type.
  // Arithmetic is in float32 or int32: Cast the narrow types first.

  Value Map(Function function, const std::vector<Operand>& operands);
  // The function of the kMap `node`, which may be a cast, on other operands.
  Value MapLike(const Node& node, const std::vector<Value>& operands);
  // Floats truncate toward zero, and must fit an integer type. Integers wrap.
  Value Cast(Value x, DType type);
  // Between float32 and int32.
  Value Bitcast(Value x, DType type);
  // Marks `x` as never to be stored in half precision.
  Value KeepInFp32(Value x);

  // ---- Movement.

  // result[i] = x[coords(i)], where `coords` is over Axes(shape). Outside `x`
  // the result is `fill`; without one, coordinates are clamped into `x`.
  Value View(Value x, Shape shape, Coords coords,
             std::optional<double> fill = std::nullopt);
  // A View whose coordinates may also use Lookup(shape, j): the element of the
  // int32 `lookups[j]`, broadcast to `shape`. It never reads outside `x`.
  Value Gather(Value x, Shape shape, const std::vector<Value>& lookups,
               Coords coords, std::optional<double> fill = std::nullopt);
  static Index Lookup(const Shape& shape, int j);

  Value Reshape(Value x, Shape shape);
  // Axis i of the result is axis order[i] of `x`.
  Value Transpose(Value x, const std::vector<int>& order);
  Value Broadcast(Value x, Shape shape);
  // `size` elements along `axis`, from `start`.
  Value Slice(Value x, int axis, int start, int size);
  Value Concat(const std::vector<Value>& parts, int axis);

  // ---- Folds, by kAdd, kMul, kMin, kMax or kMaxOrNan.

  Value Reduce(Function fold, Value x, const std::vector<int>& axes,
               bool keep_dims = false);
  // Folds the last `count` axes.
  Value ReduceLast(Function fold, Value x, int count);
  // Sums a * b over the last `count` axes. It is fastest when the last kept
  // axis, and the last summed one, are innermost in what they index.
  Value Contract(Value a, Value b, int count);

  // Sums softmax(scores) * values over the last axis. The two have one shape.
  Value SoftmaxSum(Value scores, Value values);

  // ---- Whole rows.

  // Each row of `tags`, in rising order of `keys`, and of the tags themselves
  // where keys are equal. Both are int32, and a row has at most kLongestSort.
  // With `is_bitonic`, a row must already rise and then fall in that order, and
  // its length must be a power of two.
  Value Sort(Value keys, Value tags, bool is_bitonic = false);
  // The Fourier transform of each row of float32 pairs. Their count is a power
  // of two, from 4 to kLongestFourier.
  Value Fourier(Value x);

  // ---- Updates. See Graph::Update and Op::kWrite.

  // `outside` may be empty.
  void NoteUpdate(Value result, Value base, Value values, Value positions,
                  Value outside);
  Value Write(Value values, Value positions, bool stores_operands);

  // ---- Control flow.

  // Only a graph that goes to compiler::MakeRoutine may have loops. In others,
  // lowerings write each turn out.
  void AllowLoops() { allows_loops_ = true; }
  bool allows_loops() const { return allows_loops_; }

  // Build a loop's body between BeginLoop and EndLoop, from `variables` and any
  // earlier value. Only what EndLoop returns, the variables after the last
  // turn, may be used afterwards. See Graph::Loop for `turns`.
  struct OpenLoop {
    std::vector<Value> initial;
    std::vector<Value> variables;
    size_t first_check;
    NodeId first_node;
  };
  OpenLoop BeginLoop(std::vector<Value> initial);
  std::vector<Value> EndLoop(OpenLoop open, std::vector<Value> next,
                             std::optional<int64_t> turns);
  void AbandonLoop(const OpenLoop& open);

  // What is built from now on matters only where the scalar bool `condition`
  // holds: elsewhere no check fails, and no loop waits for its flag. An empty
  // value always holds. Returns the condition that it replaces.
  Value SetCondition(Value condition);
  // The scalar bool `x`, but false where the condition does not hold.
  Value IfRun(Value x);

  // `axis` as a number in [0, rank). A bad one fails the builder and gives 0.
  int Axis(int axis, int rank);

 private:
  bool Usable(Value x);
  bool Usable(const Shape& shape);
  Value Add(Node node);
  Value Placeholder(Value like);
  static Node MakeNode(Op op, DType type, Shape shape,
                       std::vector<NodeId> operands = {});
  template <typename... Parts>
  Value Invalid(const Parts&... parts) {
    return Fail(absl::InvalidArgumentError(absl::StrCat(parts...)));
  }

  Graph graph_;
  int label_ = -1;
  bool allows_loops_ = false;
  Value condition_;
  absl::Status status_;
};

// The shape that both broadcast to, if there is one.
std::optional<Shape> BroadcastShapes(const Shape& a, const Shape& b);

// Builder::Map on the builder of the operands, one of which is a Value.
Value Apply(Function function, const std::vector<Operand>& operands);

inline Value operator+(Operand a, Operand b) {
  return Apply(Function::kAdd, {a, b});
}
inline Value operator-(Operand a, Operand b) {
  return Apply(Function::kSub, {a, b});
}
inline Value operator*(Operand a, Operand b) {
  return Apply(Function::kMul, {a, b});
}
inline Value operator/(Operand a, Operand b) {
  return Apply(Function::kDiv, {a, b});
}
inline Value operator-(Value a) { return Apply(Function::kNeg, {a}); }
inline Value Min(Operand a, Operand b) { return Apply(Function::kMin, {a, b}); }
inline Value Max(Operand a, Operand b) { return Apply(Function::kMax, {a, b}); }
// The cheapest clamp, for values that are never NaN. Otherwise use kClamp.
inline Value Clamp(Value x, Operand lo, Operand hi) {
  return Min(Max(x, lo), hi);
}
inline Value Equal(Operand a, Operand b) {
  return Apply(Function::kEqual, {a, b});
}
inline Value Less(Operand a, Operand b) {
  return Apply(Function::kLess, {a, b});
}
inline Value LessEqual(Operand a, Operand b) {
  return Apply(Function::kLessEqual, {a, b});
}
inline Value And(Value a, Value b) { return Min(a, b); }
inline Value Or(Value a, Value b) { return Max(a, b); }
inline Value Not(Value a) { return Equal(a, 0); }
inline Value IsNan(Value a) { return Apply(Function::kIsNan, {a}); }
// Two numbers are taken as float32.
inline Value Select(Value condition, Operand a, Operand b) {
  return Apply(Function::kSelect, {condition, a, b});
}
// The float32 `x`, with `number` in place of each NaN.
inline Value NanAs(Value x, double number) {
  return Select(IsNan(x), number, x);
}

}  // namespace glinfer

#endif  // GLINFER_COMMON_BUILDER_H_
