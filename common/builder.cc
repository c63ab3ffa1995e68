#include "common/builder.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/evaluate.h"

namespace glinfer {
namespace {

// Folding more than this while lowering would make a bad file slow to refuse.
constexpr int64_t kMaxStaticElements = int64_t{1} << 24;

bool Accepts(const FunctionInfo& info, DType type) {
  if (info.domain != FunctionInfo::kArithmetic && info.on_integers != nullptr)
    return true;
  return (type == DType::kFloat32 && info.on_floats != nullptr) ||
         (type == DType::kInt32 && info.on_integers != nullptr);
}

// Whether x `function` `operand` is always x.
bool IsNeutral(Function function, const Node& operand) {
  if (operand.op != Op::kFill) return false;
  switch (function) {
    case Function::kSub:
      return operand.fill == 0;
    case Function::kDiv:
      return operand.fill == 1;
    case Function::kAdd:
    case Function::kMul:
    case Function::kMin:
    case Function::kMax:
      return operand.fill == Identity(function, operand.type);
    default:
      return false;
  }
}

}  // namespace

const Node& Value::node() const {
  static const Node* const kEmpty = new Node;
  return id_ < 0 ? *kEmpty : builder_->graph()[id_];
}

Shape Value::shape() const { return node().shape; }
DType Value::type() const { return node().type; }
int Value::rank() const { return node().rank(); }

int Value::dim(int axis) const {
  if (id_ < 0) return 1;
  const int at = builder_->Axis(axis, rank());
  return axis >= -rank() && axis < rank() ? node().shape[at] : 1;
}

bool Value::HasRank(int rank) const {
  if (id_ >= 0 && node().rank() != rank) {
    builder_->Fail(absl::InvalidArgumentError(absl::StrCat(
        "expected a tensor of rank ", rank, ", got ", ToString(shape()))));
  }
  return node().rank() == rank;
}

Value Builder::Fail(absl::Status error) {
  status_.Update(std::move(error));
  return {this, -1};
}

absl::Status Builder::TakeError() {
  return std::exchange(status_, absl::OkStatus());
}

bool Builder::Usable(Value x) {
  if (!x) Invalid("a required operand is missing");
  return status_.ok();
}

bool Builder::Usable(const Shape& shape) {
  Shape nonzero;
  for (const int size : shape) {
    if (size < 0)
      Invalid("the shape ", ToString(shape), " has a negative size");
    if (size > 0) nonzero.push_back(size);
  }
  if (Elements(nonzero) > kMaxElements) {
    Invalid("the shape ", ToString(shape), " has too many elements");
  }
  return status_.ok();
}

Node Builder::MakeNode(Op op, DType type, Shape shape,
                       std::vector<NodeId> operands) {
  Node node;
  node.op = op;
  node.type = type;
  node.shape = std::move(shape);
  node.operands = std::move(operands);
  return node;
}

Value Builder::Add(Node node) {
  if (!Usable(node.shape)) return {this, -1};
  if (Elements(node.shape) == 0 && node.op != Op::kInput) {
    node = MakeNode(Op::kFill, node.type, node.shape);
    node.fill = 0;
  }
  node.label = label_;
  return {this, graph_.Add(std::move(node))};
}

int Builder::Axis(int axis, int rank) {
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  Invalid("axis ", axis, " is out of range for rank ", rank);
  return 0;
}

void Builder::SetLabel(std::string label) {
  label_ = static_cast<int>(graph_.labels.size());
  graph_.labels.push_back(std::move(label));
}

void Builder::Output(Value x) {
  if (Usable(x)) graph_.outputs.push_back(x.id());
}

void Builder::Check(Value failed, std::string message) {
  Value any =
      ReduceLast(Function::kMax, Cast(failed, DType::kBool), failed.rank());
  if (!Usable(any) || StaticValue(any) == std::vector<double>{0}) return;
  any = IfRun(any);
  if (IsStatic(any)) {
    Invalid(message);
  } else {
    graph_.checks.push_back({any.id(), std::move(message)});
  }
}

absl::StatusOr<Graph> Builder::Build() && {
  if (!status_.ok()) return status_;
  return std::move(graph_);
}

Graph Builder::Rewrite(
    const Graph& graph,
    absl::FunctionRef<Value(NodeId, const std::vector<Value>&)> replace) {
  Builder g;
  g.graph_ = {{}, graph.inputs, graph.outputs, graph.checks, graph.labels};
  std::vector<Value> copies;
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    for (NodeId& x : node.operands) x = copies[x].id();
    g.label_ = node.label;
    const Value other = replace(id, copies);
    copies.push_back(other ? other : g.Add(std::move(node)));
  }
  for (NodeId& id : g.graph_.inputs) id = copies[id].id();
  for (NodeId& id : g.graph_.outputs) id = copies[id].id();
  for (Graph::Check& check : g.graph_.checks)
    check.failed = copies[check.failed].id();
  return std::move(g.graph_);
}

Value Builder::Input(DType type, Shape shape) {
  const Value x = Add(MakeNode(Op::kInput, type, std::move(shape)));
  if (x) graph_.inputs.push_back(x.id());
  return x;
}

Value Builder::Constant(DType type, Shape shape,
                        std::shared_ptr<const void> data, Expander expand) {
  Node node = MakeNode(Op::kConstant, type, std::move(shape));
  node.data = std::move(data);
  node.expand = std::move(expand);
  if (Elements(node.shape) == 1) {
    return Fill(type, node.shape, LoadElement(node.Contents().get(), type, 0));
  }
  return Add(std::move(node));
}

Value Builder::Constant(DType type, Shape shape,
                        const std::vector<double>& values) {
  if (Elements(shape) != static_cast<int64_t>(values.size())) {
    return Invalid(values.size(), " values do not fill ", ToString(shape));
  }
  return Constant(type, std::move(shape), Encode(type, values));
}

Value Builder::Fill(DType type, Shape shape, double value) {
  Node node = MakeNode(Op::kFill, type, std::move(shape));
  node.fill = Convert(value, type);
  return Add(std::move(node));
}

Value Builder::Parameter(int value) {
  Node node = MakeNode(Op::kConstant, DType::kInt32, {});
  node.data = std::make_shared<int32_t>(value);
  node.is_parameter = true;
  return Add(std::move(node));
}

Value Builder::Iota(Shape shape, Index index) {
  if (index.is_constant()) {
    return Fill(DType::kInt32, std::move(shape),
                static_cast<double>(index.constant()));
  }
  Node node = MakeNode(Op::kIota, DType::kInt32, std::move(shape));
  node.coords = {std::move(index)};
  return Add(std::move(node));
}

bool Builder::IsStatic(Value x) const { return x && x.node().is_static; }

std::optional<std::vector<double>> Builder::StaticValue(Value x) const {
  if (!IsStatic(x) || Elements(x.shape()) > kMaxStaticElements) {
    return std::nullopt;
  }
  return Evaluate(graph_, {}, {x.id()}).front();
}

Value Builder::Map(Function function, const std::vector<Operand>& operands) {
  const FunctionInfo& info = Info(function);
  if (static_cast<int>(operands.size()) != info.arity) {
    return Invalid(info.name, " takes ", info.arity, " operands");
  }
  const size_t first = function == Function::kSelect ? 1 : 0;
  DType type = DType::kFloat32;
  Shape shape;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].number) continue;
    const Value x = operands[i].value;
    if (!Usable(x)) return {this, -1};
    if (i >= first) type = x.type();
    const std::optional<Shape> both = BroadcastShapes(shape, x.shape());
    if (!both) {
      return Invalid("the shapes ", ToString(shape), " and ",
                     ToString(x.shape()), " do not broadcast");
    }
    shape = *both;
  }
  if (!Accepts(info, type)) {
    return Invalid(info.name, " is not defined on ", Name(type));
  }
  const bool compares = info.domain == FunctionInfo::kComparison;
  Node node = MakeNode(Op::kMap, compares ? DType::kBool : type, shape);
  node.function = function;
  for (size_t i = 0; i < operands.size(); ++i) {
    const DType wanted = i < first ? DType::kBool : type;
    const Value x = operands[i].number
                        ? Fill(wanted, shape, *operands[i].number)
                        : Broadcast(operands[i].value, shape);
    if (!Usable(x)) return {this, -1};
    if (x.type() != wanted) {
      return Invalid(info.name, " cannot mix ", Name(x.type()), " with ",
                     Name(wanted));
    }
    node.operands.push_back(x.id());
  }
  if (info.arity == 2 && IsNeutral(function, graph_[node.operands[1]])) {
    return {this, node.operands[0]};
  }
  return Add(std::move(node));
}

Value Builder::MapLike(const Node& node, const std::vector<Value>& operands) {
  if (node.function == Function::kCast) return Cast(operands[0], node.type);
  if (node.function == Function::kBitcast) {
    return Bitcast(operands[0], node.type);
  }
  return Map(node.function, {operands.begin(), operands.end()});
}

Value Builder::Cast(Value x, DType type) {
  if (!Usable(x)) return {this, -1};
  if (x.type() == type) return x;
  if (x.node().op == Op::kFill) return Fill(type, x.shape(), *x.node().fill);
  Node node = MakeNode(Op::kMap, type, x.shape(), {x.id()});
  node.function = Function::kCast;
  return Add(std::move(node));
}

Value Builder::Bitcast(Value x, DType type) {
  if (!Usable(x)) return {this, -1};
  if (x.type() == type) return x;
  if (DeviceBits(x.type()) != 32 || DeviceBits(type) != 32) {
    return Invalid("cannot take the bits of ", Name(x.type()), " as ",
                   Name(type));
  }
  Node node = MakeNode(Op::kMap, type, x.shape(), {x.id()});
  node.function = Function::kBitcast;
  return Add(std::move(node));
}

Value Builder::KeepInFp32(Value x) {
  if (Usable(x)) graph_.nodes[x.id()].needs_fp32 = true;
  return x;
}

Value Builder::Reduce(Function fold, Value x, const std::vector<int>& axes,
                      bool keep_dims) {
  std::vector<int> folded;
  folded.reserve(axes.size());
  for (const int axis : axes) folded.push_back(Axis(axis, x.rank()));
  if (!Usable(x)) return {this, -1};
  Shape shape;
  Shape inner;
  std::vector<int> position;  // Of each axis of x; negative in `inner`.
  for (int i = 0; i < x.rank(); ++i) {
    if (std::count(folded.begin(), folded.end(), i) == 0) {
      position.push_back(static_cast<int>(shape.size()));
      shape.push_back(x.dim(i));
    } else {
      inner.push_back(x.dim(i));
      position.push_back(-static_cast<int>(inner.size()));
      if (keep_dims) shape.push_back(1);
    }
  }
  const int kept = static_cast<int>(shape.size());
  shape.insert(shape.end(), inner.begin(), inner.end());
  const Coords at = Axes(shape);
  Coords coords;
  for (const int p : position) coords.push_back(at[p < 0 ? kept - p - 1 : p]);
  return ReduceLast(fold, View(x, shape, coords),
                    static_cast<int>(inner.size()));
}

Value Builder::ReduceLast(Function fold, Value x, int count) {
  if (!Usable(x)) return {this, -1};
  if (count > x.rank() || !Accepts(Info(fold), x.type())) {
    return Invalid("cannot fold ", count, " axes of ", Name(x.type()),
                   ToString(x.shape()), " by ", Info(fold).name);
  }
  Shape shape = x.shape();
  shape.resize(x.rank() - count);
  if (Elements(x.shape()) == 0) {
    return Fill(x.type(), shape, Identity(fold, x.type()));
  }
  if (Elements(x.shape()) == Elements(shape)) return Reshape(x, shape);
  Node node = MakeNode(Op::kReduce, x.type(), shape, {x.id()});
  node.function = fold;
  return Add(std::move(node));
}

Value Builder::Contract(Value a, Value b, int count) {
  return ReduceLast(Function::kAdd, Map(Function::kMul, {a, b}), count);
}

Value Builder::SoftmaxSum(Value scores, Value values) {
  if (!Usable(scores) || !Usable(values)) return {this, -1};
  Shape shape = scores.shape();
  if (shape.empty() || shape != values.shape()) {
    return Invalid("cannot weigh ", ToString(values.shape()), " by ",
                   ToString(shape));
  }
  shape.pop_back();
  Node node = MakeNode(Op::kReduce, DType::kFloat32, std::move(shape),
                       {scores.id(), values.id()});
  node.function = Function::kSoftmax;
  return Add(std::move(node));
}

Value Builder::Sort(Value keys, Value tags, bool is_bitonic) {
  tags = Broadcast(tags, keys.shape());
  if (!Usable(keys) || !Usable(tags)) return {this, -1};
  const int length = Channels(keys.shape());
  if (keys.type() != DType::kInt32 || tags.type() != DType::kInt32 ||
      length > kLongestSort) {
    return Invalid("cannot sort ", Name(tags.type()), " by ", Name(keys.type()),
                   ToString(keys.shape()));
  }
  if (length == 1) return tags;
  Node node =
      MakeNode(Op::kSort, DType::kInt32, keys.shape(), {keys.id(), tags.id()});
  node.is_bitonic = is_bitonic;
  return Add(std::move(node));
}

Value Builder::Fourier(Value x) {
  if (!Usable(x)) return {this, -1};
  const int length = Channels(x.shape());
  if (x.type() != DType::kFloat32 || length < 8 ||
      length > 2 * kLongestFourier || (length & (length - 1)) != 0) {
    return Invalid("cannot transform ", Name(x.type()), ToString(x.shape()));
  }
  return KeepInFp32(Add(MakeNode(Op::kFourier, x.type(), x.shape(), {x.id()})));
}

std::optional<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return BroadcastShapes(b, a);
  Shape shape = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int& size = shape[a.size() - b.size() + i];
    if (size == 1) {
      size = b[i];
    } else if (b[i] != 1 && b[i] != size) {
      return std::nullopt;
    }
  }
  return shape;
}

Value Apply(Function function, const std::vector<Operand>& operands) {
  for (const Operand& operand : operands) {
    if (operand.value) return operand.value.builder().Map(function, operands);
  }
  return {};
}

}  // namespace glinfer
