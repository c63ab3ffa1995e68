#include "compiler/passes/cut.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "common/builder.h"
#include "compiler/passes/fuse.h"

namespace glinfer::compiler {
namespace {

// A tensor that needs more pieces than this is left to be refused.
constexpr int64_t kMostPieces = 64;
// Halving a box is worth it if each half has at most this share of its excess.
constexpr double kUsefulShare = 0.8;

// A part of a value.
struct Box {
  static Box Whole(const Shape& shape) { return {Shape(shape.size()), shape}; }

  // The first half is a whole number of texels where it can be.
  std::array<Box, 2> Halves(int axis) const {
    std::array<Box, 2> halves = {*this, *this};
    const int first = RoundUp(size[axis] / 2, size[axis] < 8 ? 1 : 4);
    halves[0].size[axis] = first;
    halves[1].start[axis] += first;
    halves[1].size[axis] -= first;
    return halves;
  }

  // Its part in an operand of a concatenation, which starts at `offset`. The
  // size along `axis` is not positive if there is none.
  Box Within(int axis, int offset, int length) const {
    Box part = *this;
    part.start[axis] = std::max(start[axis] - offset, 0);
    part.size[axis] =
        std::min(start[axis] + size[axis] - offset, length) - part.start[axis];
    return part;
  }

  // Where each of its elements lies in the value.
  Coords Positions() const {
    Coords at = Axes(size);
    for (size_t i = 0; i < at.size(); ++i) at[i] = at[i] + start[i];
    return at;
  }

  bool operator<(const Box& other) const {
    return std::tie(start, size) < std::tie(other.start, other.size);
  }

  Shape start;
  Shape size;
};

// A constant is cut only along this axis, so that no piece needs a copy.
size_t RowAxis(const Shape& shape) {
  return absl::c_find_if(shape, [](int size) { return size > 1; }) -
         shape.begin();
}

// The memory that a box of `node` takes as a tensor of its own.
double Bytes(const Node& node, Shape size) {
  if (node.op == Op::kConstant) {
    for (size_t i = RowAxis(node.shape) + 1; i < size.size(); ++i) {
      size[i] = node.shape[i];
    }
  }
  if (Channels(size) > 2) size.back() = RoundUp(size.back(), 4);
  const int bits = node.op == Op::kConstant ? DeviceBits(node.type) : 32;
  return static_cast<double>(Elements(size)) * bits / 8;
}

// The coordinates at which a box of a view reads the view's source.
Coords SourceCoords(const Node& view, const Box& box) {
  Coords at = box.Positions();
  for (size_t j = 1; j < view.operands.size(); ++j) {
    at.push_back(Builder::Lookup(box.size, static_cast<int>(j) - 1));
  }
  return Substitute(view.coords, at);
}

class Cutter {
 public:
  Cutter(const Graph& graph, const DeviceInfo& device, double limit)
      : graph_(graph), limit_(limit), is_root_(Fuse(graph, device).is_root) {
    for (const Node& node : graph.nodes) {
      if (node.op != Op::kReduce || node.function != Function::kSoftmax)
        continue;
      NodeId id = node.operands[0];
      while (!is_root_[id] && graph[id].op == Op::kView)
        id = graph[id].operands[0];
      scores_.insert(id);
    }
  }

  Graph Run() {
    return Builder::Rewrite(graph_, [&](NodeId id, const auto& copies) {
      if (!is_root_[id] || !IsFormula(graph_[id])) return Value();
      root_ = id;
      copies_ = &copies;
      excess_.clear();
      parts_.clear();
      const Box whole = Box::Whole(graph_[id].shape);
      return StageExcess(whole) > 0 || ReadsLarge(id) ? Stage(whole) : Value();
    });
  }

 private:
  using Measure = absl::FunctionRef<double(const Box&)>;

  // Two pieces of a stage's value, end to end.
  struct Joint {
    int axis;
    std::array<Value, 2> halves;
  };

  // Whether each box of the node can be computed from boxes of its operands.
  static bool IsFormula(const Node& node) {
    return node.op == Op::kMap || node.op == Op::kView ||
           node.op == Op::kConcat ||
           (node.op == Op::kReduce && node.operands.size() == 1);
  }

  // Whether the present stage reads the node, and does not compute it.
  bool IsLeaf(NodeId id) const {
    return !IsFormula(graph_[id]) || (is_root_[id] && id != root_);
  }

  bool IsLarge(NodeId id) const {
    const Node& node = graph_[id];
    const bool can_be_cut = node.op == Op::kConstant
                                ? !node.expand.make
                                : is_root_[id] && IsFormula(node);
    const double bytes = Bytes(node, node.shape);
    return can_be_cut && scores_.count(id) == 0 && bytes > limit_ &&
           bytes <= kMostPieces * limit_;
  }

  bool ReadsLarge(NodeId id) {
    if (IsLeaf(id)) return IsLarge(id);
    const auto known = reads_large_.find(id);
    if (known != reads_large_.end()) return known->second;
    const bool reads = absl::c_any_of(graph_[id].operands,
                                      [&](NodeId x) { return ReadsLarge(x); });
    return reads_large_[id] = reads;
  }

  // The boxes of its operands that a box of the node is computed from.
  std::vector<std::pair<NodeId, Box>> Needs(NodeId id, const Box& box) const {
    const Node& node = graph_[id];
    std::vector<std::pair<NodeId, Box>> needs;
    int offset = 0;
    for (const NodeId x : node.operands) {
      const Shape& shape = graph_[x].shape;
      Box need = box;
      if (node.op == Op::kConcat) {
        need = box.Within(node.axis, offset, shape[node.axis]);
        offset += shape[node.axis];
        if (need.size[node.axis] <= 0) continue;
      } else if (node.op == Op::kReduce) {
        need.start.resize(shape.size());
        need.size.insert(need.size.end(), shape.begin() + node.rank(),
                         shape.end());
      } else if (node.op == Op::kView && needs.empty()) {
        need = {};
        for (const Index& at : SourceCoords(node, box)) {
          const Index inside = Clamp(at, 0, shape[need.size.size()] - 1);
          need.start.push_back(static_cast<int>(inside.lo()));
          need.size.push_back(static_cast<int>(inside.hi() - inside.lo() + 1));
        }
      }
      needs.emplace_back(x, std::move(need));
    }
    return needs;
  }

  double OwnExcess(NodeId id, const Box& box) const {
    const double bytes = IsLarge(id) ? Bytes(graph_[id], box.size) : 0;
    return bytes > limit_ ? bytes : 0;
  }

  // The bytes that a box of the node reads in boxes that are too large to bind.
  double Excess(NodeId id, const Box& box) {
    if (IsLeaf(id)) return OwnExcess(id, box);
    if (!ReadsLarge(id)) return 0;
    const auto [known, is_new] = excess_.try_emplace({id, box}, 0);
    if (!is_new) return known->second;
    for (const auto& [x, need] : Needs(id, box)) {
      known->second += Excess(x, need);
    }
    return known->second;
  }

  double StageExcess(const Box& box) {
    return OwnExcess(root_, box) + Excess(root_, box);
  }

  // The outermost axis from `first` along which halving helps, or -1.
  static int AxisToHalve(const Box& box, int first, Measure excess) {
    const double useful = kUsefulShare * excess(box);
    const auto helps = [&](const Box& half) { return excess(half) <= useful; };
    for (int axis = first; axis < static_cast<int>(box.size.size()); ++axis) {
      if (useful > 0 && box.size[axis] > 1 &&
          absl::c_all_of(box.Halves(axis), helps)) {
        return axis;
      }
    }
    return -1;
  }

  int AxisToHalve(NodeId id, const Box& box, int first) {
    return AxisToHalve(box, first,
                       [&](const Box& part) { return Excess(id, part); });
  }

  Builder& g() const { return copies_->front().builder(); }

  // Halving the result comes first, since it adds no work.
  Value Stage(const Box& box) {
    const int axis =
        AxisToHalve(box, 0, [&](const Box& part) { return StageExcess(part); });
    if (axis < 0) return Part(root_, box);
    const auto [first, second] = box.Halves(axis);
    const Joint joint = {axis, {Stage(first), Stage(second)}};
    const Value joined = g().Concat({joint.halves[0], joint.halves[1]}, axis);
    joints_.emplace(joined.id(), joint);
    return joined;
  }

  Value Part(NodeId id, const Box& box) {
    const auto [known, is_new] = parts_.try_emplace({id, box});
    if (!is_new) return known->second;
    const Node& node = graph_[id];
    if (!IsLeaf(id)) {
      const Value part = Compute(id, box);
      return known->second = node.needs_fp32 ? g().KeepInFp32(part) : part;
    }
    return known->second = node.op == Op::kConstant && IsLarge(id)
                               ? Rows(node, box)
                               : Extract((*copies_)[id], box);
  }

  // A box of a stored value, from only those of its pieces that it touches.
  Value Extract(Value x, const Box& box) {
    const auto found = joints_.find(x.id());
    if (found == joints_.end()) return g().View(x, box.size, box.Positions());
    const auto& [axis, halves] = found->second;
    std::vector<Value> parts;
    int offset = 0;
    for (const Value half : halves) {
      const Box part = box.Within(axis, offset, half.dim(axis));
      if (part.size[axis] > 0) parts.push_back(Extract(half, part));
      offset += half.dim(axis);
    }
    return g().Concat(parts, axis);
  }

  // An even row starts at a whole byte, in every type.
  Value Rows(const Node& constant, Box box) {
    const size_t axis = RowAxis(constant.shape);
    const int first = box.start[axis] / 2 * 2;
    const int64_t row = Elements(constant.shape) / constant.shape[axis];
    box.start[axis] -= first;
    Shape shape = constant.shape;
    shape[axis] = box.start[axis] + box.size[axis];
    const char* data = static_cast<const char*>(constant.data.get()) +
                       HostBytes(constant.type, first * row);
    const std::shared_ptr<const void> rows(constant.data, data);
    return Extract(g().Constant(constant.type, shape, rows), box);
  }

  Value Compute(NodeId id, const Box& box) {
    const Node& node = graph_[id];
    const std::vector<std::pair<NodeId, Box>> needs = Needs(id, box);
    if (node.op == Op::kReduce) return Fold(node, needs[0].second);
    std::vector<Value> parts;
    for (size_t i = node.op == Op::kView ? 1 : 0; i < needs.size(); ++i) {
      parts.push_back(Part(needs[i].first, needs[i].second));
    }
    if (node.op == Op::kView) return Look(node, box, parts, needs[0].second);
    if (node.op == Op::kConcat) return g().Concat(parts, node.axis);
    return g().MapLike(node, parts);
  }

  // A reduction over too much is the fold of two shorter ones.
  Value Fold(const Node& reduce, const Box& terms) {
    const NodeId operand = reduce.operands[0];
    const int axis = AxisToHalve(operand, terms, reduce.rank());
    if (axis < 0) {
      return g().ReduceLast(reduce.function, Part(operand, terms),
                            graph_[operand].rank() - reduce.rank());
    }
    const auto [first, second] = terms.Halves(axis);
    const Value a = Fold(reduce, first);
    return Apply(reduce.function, {a, Fold(reduce, second)});
  }

  // A view that may read anywhere in too much, as a gather does, reads both
  // halves of `source` and keeps the one that its coordinates lie in.
  Value Look(const Node& view, const Box& box,
             const std::vector<Value>& lookups, const Box& source) {
    const auto read = [&](Value x, const Box& held,
                          std::optional<double> fill) {
      Coords at = SourceCoords(view, box);
      for (size_t i = 0; i < at.size(); ++i) at[i] = at[i] - held.start[i];
      return g().Gather(x, box.size, lookups, at, fill);
    };
    const int axis = AxisToHalve(view.operands[0], source, 0);
    if (axis < 0) {
      return read(Part(view.operands[0], source), source, view.fill);
    }
    const auto [first, second] = source.Halves(axis);
    const Value is_in_first =
        read(g().Fill(DType::kBool, first.size, 1), first, 0);
    const Value a = Look(view, box, lookups, first);
    return Select(is_in_first, a, Look(view, box, lookups, second));
  }

  const Graph& graph_;
  const double limit_;
  const std::vector<bool> is_root_;
  std::set<NodeId> scores_;  // Of softmax sums. Those are never stored.
  std::map<NodeId, bool> reads_large_;
  std::map<NodeId, Joint> joints_;  // By their nodes in the new graph.

  // Of the stage that is being cut.
  NodeId root_ = -1;
  const std::vector<Value>* copies_ = nullptr;
  std::map<std::pair<NodeId, Box>, double> excess_;
  std::map<std::pair<NodeId, Box>, Value> parts_;
};

}  // namespace

std::optional<Graph> CutLargeTensors(const Graph& graph,
                                     const DeviceInfo& device) {
  // The rest is room for the padding of a layout.
  const double limit = static_cast<double>(device.max_block_bytes) * 15 / 16;
  // Any other value that is too large is computed where it is read.
  const bool has_large = absl::c_any_of(graph.nodes, [&](const Node& node) {
    return (node.op == Op::kConstant || node.op == Op::kReduce) &&
           Bytes(node, node.shape) > limit;
  });
  if (!has_large) return std::nullopt;
  return Cutter(graph, device, limit).Run();
}

}  // namespace glinfer::compiler
