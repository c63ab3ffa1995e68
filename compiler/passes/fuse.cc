#include "compiler/passes/fuse.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

namespace glinfer::compiler {
namespace {

constexpr int64_t kShortReduce = 4;
// These bound the size of a shader, and the depth of the emitter's recursion.
constexpr int kLongestEpilogue = 64;
constexpr int64_t kHeaviestExpression = 300;
// Each view that divides its coordinates can double the size of an index.
constexpr int kMostNestedDivisions = 4;
// The most operations on each element of an input, over all its uses, that cost
// less than a pass to store their result.
constexpr double kCheapConversion = 32;
// Stands for all of a stage's own constants, which share one slot.
constexpr NodeId kOwnConstants = -1;

bool Divides(const Index& index) {
  return std::any_of(index.terms().begin(), index.terms().end(),
                     [](const Index::Term& term) {
                       return term.atom->kind == Atom::kDivide ||
                              term.atom->kind == Atom::kModulo;
                     });
}

class Fuser {
 public:
  Fuser(const Graph& graph, const DeviceInfo& device)
      : graph_(graph),
        device_(device),
        fusion_{std::vector<bool>(graph.size()),
                std::vector<bool>(graph.size()),
                std::vector<std::vector<NodeId>>(graph.size())},
        claimed_(graph.size()),
        loads_(graph.size()) {}

  Fusion Run() && {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      for (const NodeId x : graph_[id].operands) fusion_.users[x].push_back(id);
    }
    for (const NodeId id : graph_.outputs) fusion_.is_root[id] = true;
    for (NodeId id = graph_.size(); id-- > 0;) {
      if (TakesRows(graph_[id].op)) fusion_.is_root[id] = true;
      if (graph_[id].stores_operands) StoreOperands(graph_[id]);
      if (IsLongReduce(graph_, graph_[id]))
        fusion_.is_root[EndOfEpilogue(id)] = true;
    }
    StoreWhatIsReused();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      Weigh(id);
      while (IsTooHeavy(id) && Lighten(id)) {
      }
      if (loads_[id].divisions >= kMostNestedDivisions && IsCompact(graph_[id]))
        fusion_.is_root[id] = true;
    }
    return std::move(fusion_);
  }

 private:
  // What an expression reads and computes, down to the roots below it.
  struct Load {
    std::set<NodeId> slots;
    int64_t weight = 0;
    int divisions = 0;  // Views that divide, one inside another.
  };

  void StoreOperands(const Node& node) {
    for (const NodeId x : node.operands) {
      if (!graph_[x].operands.empty()) fusion_.is_root[x] = true;
    }
  }

  // The last elementwise value through which all uses of `reduce` pass.
  NodeId EndOfEpilogue(NodeId reduce) {
    NodeId end = reduce;
    std::vector<NodeId> passed = {reduce};
    std::set<NodeId> next(fusion_.users[reduce].begin(),
                          fusion_.users[reduce].end());
    bool single = true;
    while (!next.empty() && passed.size() < kLongestEpilogue) {
      const NodeId id = *next.begin();
      const Node& node = graph_[id];
      next.erase(next.begin());
      const bool passes = node.op == Op::kMap ||
                          (single && next.empty() && IsTransparent(node));
      if (!passes || claimed_[id] || fusion_.is_root[id]) break;
      single = next.empty();
      if (single && node.op == Op::kMap) end = id;
      passed.push_back(id);
      next.insert(fusion_.users[id].begin(), fusion_.users[id].end());
    }
    for (const NodeId id : passed) claimed_[id] = claimed_[id] || id <= end;
    return end;
  }

  // Whether a Reduce costs no more when it is computed through this node.
  bool IsTransparent(const Node& node) const {
    if (node.op != Op::kView || node.operands.size() > 1 || node.fill ||
        Expansion(graph_, node) > 1) {
      return false;
    }
    Shape padded = graph_[node.operands[0]].shape;
    if (Channels(padded) == 1) return true;
    padded.back() = RoundUp(padded.back(), 4);
    return KeepsTexels(Flatten(node.coords, padded), node.shape);
  }

  // Whether the node is not absurdly large to store.
  bool IsCompact(const Node& node) const {
    const int64_t elements = Elements(node.shape);
    return (elements <= 64 * node.support || elements <= 4096) &&
           elements * HostBytes(node.type) <= device_.max_block_bytes;
  }

  // Whether storing it can save work, too.
  bool IsStorable(const Node& node) const {
    return IsCompact(node) && (node.operands.size() > 1 ||
                               node.op == Op::kMap || node.op == Op::kReduce);
  }

  // For each value that only converts one input, such as bytes to floats: the
  // operations on an element. No earlier stage has an epilogue to take those.
  std::vector<double> ConversionCosts() const {
    std::vector<double> costs(graph_.size(), INFINITY);
    std::vector<NodeId> inputs(graph_.size(), -1);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (node.op == Op::kInput) inputs[id] = id;
      if (node.op == Op::kInput || node.op == Op::kFill) costs[id] = 0;
      if (node.op != Op::kMap && !IsReshape(graph_, node)) continue;
      costs[id] =
          node.op == Op::kMap ? std::max(Info(node.function).cost, 1) : 0;
      for (const NodeId x : node.operands) {
        if (inputs[id] < 0) inputs[id] = inputs[x];
        costs[id] +=
            inputs[x] < 0 || inputs[x] == inputs[id] ? costs[x] : INFINITY;
      }
    }
    return costs;
  }

  // Stores each value that would otherwise be computed twice or more: because
  // a view repeats it, or because it is reached along several paths.
  void StoreWhatIsReused() {
    struct Use {
      uint64_t path = 0;  // 0 until the node is reached.
      bool several = false;
      double repeats = 0;
    };
    std::vector<Use> uses(graph_.size());
    const std::vector<double> conversions = ConversionCosts();
    for (NodeId id = graph_.size(); id-- > 0;) {
      const Node& node = graph_[id];
      Use use = uses[id];
      if ((use.several || use.repeats >= 2) && !node.is_static &&
          IsStorable(node) &&
          conversions[id] * std::max(use.repeats, 2.0) > kCheapConversion) {
        fusion_.is_root[id] = true;
      }
      // Large constants would not fit the one slot of a stage's own.
      const bool is_large = HostBytes(node.type, Elements(node.shape)) >
                            device_.max_block_bytes / 4;
      fusion_.is_shared[id] =
          node.op == Op::kConstant &&
          (is_large || (use.several && node.support > 1024));
      if (fusion_.is_root[id]) use = {MixHash(0, id), false, 1};
      for (size_t i = 0; i < node.operands.size(); ++i) {
        Use& below = uses[node.operands[i]];
        const bool is_source = node.op == Op::kView && i == 0;
        // A view reads its lookups where it stands, as a map does.
        const bool in_place = node.op == Op::kMap || TakesRows(node.op) ||
                              node.op == Op::kWrite ||
                              (node.op == Op::kView && !is_source);
        const uint64_t path = in_place ? use.path : MixHash(use.path, id);
        below.several |= use.several || (below.path != 0 && below.path != path);
        below.path = path;
        below.repeats =
            std::max(below.repeats,
                     use.repeats * (is_source ? Expansion(graph_, node) : 1));
      }
    }
  }

  Load LoadOf(NodeId id) const {
    const Op op = graph_[id].op;
    if (fusion_.is_root[id] || op == Op::kInput || fusion_.is_shared[id])
      return {{id}, 1};
    return op == Op::kConstant ? Load{{kOwnConstants}, 1} : loads_[id];
  }

  void Weigh(NodeId id) {
    const Node& node = graph_[id];
    Load& load = loads_[id] = {{}, node.op == Op::kFill ? 0 : 1};
    for (const NodeId x : node.operands) {
      const Load below = LoadOf(x);
      load.slots.insert(below.slots.begin(), below.slots.end());
      load.weight += below.weight;
      load.divisions = std::max(load.divisions, below.divisions);
    }
    if (std::any_of(node.coords.begin(), node.coords.end(), Divides))
      ++load.divisions;
    if (node.op == Op::kReduce && !IsLongReduce(graph_, node)) {
      load.weight *= Elements(ReducedShape(graph_, node));
    }
    load.weight = std::min(load.weight, 4 * kHeaviestExpression);
  }

  bool HasTooManySlots(NodeId id) const {
    return static_cast<int>(loads_[id].slots.size()) >=
           device_.max_storage_blocks;
  }

  bool IsTooHeavy(NodeId id) const {
    return HasTooManySlots(id) || loads_[id].weight > kHeaviestExpression;
  }

  // Makes a root of the heaviest value below `id` that can be one.
  bool Lighten(NodeId id, bool by_slots) {
    std::vector<std::tuple<size_t, int64_t, NodeId>> operands;
    for (const NodeId x : graph_[id].operands) {
      const Load load = LoadOf(x);
      if (load.weight <= 1 || (by_slots && load.slots.size() <= 1)) continue;
      operands.emplace_back(by_slots ? load.slots.size() : 0, load.weight, x);
    }
    if (operands.empty()) return false;
    const NodeId x =
        std::get<2>(*std::max_element(operands.begin(), operands.end()));
    const bool is_long_chain =
        !by_slots && Elements(graph_[x].shape) <= graph_[x].support;
    // An outer product is as large as its user, and may be the only way to fit.
    const bool must = by_slots && graph_[id].op == Op::kMap &&
                      graph_[x].op == Op::kMap && IsStorable(graph_[id]);
    if (IsStorable(graph_[x]) || is_long_chain || must) {
      fusion_.is_root[x] = true;
    } else if (!Lighten(x, by_slots)) {
      return false;
    }
    Weigh(id);
    return true;
  }
  bool Lighten(NodeId id) { return Lighten(id, HasTooManySlots(id)); }

  const Graph& graph_;
  const DeviceInfo& device_;
  Fusion fusion_;
  std::vector<bool> claimed_;  // By an epilogue.
  std::vector<Load> loads_;
};

}  // namespace

Fusion Fuse(const Graph& graph, const DeviceInfo& device) {
  return Fuser(graph, device).Run();
}

bool IsLongReduce(const Graph& graph, const Node& node) {
  return node.op == Op::kReduce &&
         Elements(ReducedShape(graph, node)) > kShortReduce;
}

bool KeepsTexels(const Index& position, const Shape& shape) {
  const int channels = Channels(shape);
  if (channels == 1) return position % 4 == 0;
  const int last = static_cast<int>(shape.size()) - 1;
  const Index texel = Index::Variable(last + 1, 0, (channels - 1) / 4);
  const Index lane = Index::Variable(last + 2, 0, std::min(channels, 4) - 1);
  const Index first = position.Substitute(last, texel * 4 + lane) - lane;
  return !first.Uses(last + 2) && first % 4 == 0;
}

}  // namespace glinfer::compiler
