#include "compiler/passes/stages.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "compiler/passes/attention.h"
#include "compiler/passes/cut.h"
#include "compiler/passes/fuse.h"
#include "compiler/passes/layout.h"
#include "compiler/passes/merge_products.h"
#include "compiler/passes/precision.h"
#include "compiler/passes/simplify.h"
#include "compiler/passes/winograd.h"

namespace glinfer::compiler {
namespace {

// Four elements past the last are addressed too, in a GLSL int.
constexpr int64_t kMaxTensorElements = int64_t{1} << 30;

// Depth first from the stages that nothing reads, so that chains stay together.
// One of those that becomes ready goes at once, beside what it reads. So
// does a write in place, which would otherwise part the stages of its reader.
std::vector<NodeId> RunOrder(
    const Graph& graph, const std::map<NodeId, std::vector<NodeId>>& needs) {
  std::map<NodeId, std::vector<NodeId>> readers;
  std::map<NodeId, size_t> waiting;
  for (const auto& [root, sources] : needs) {
    waiting[root] = sources.size();
    for (const NodeId source : sources) readers[source].push_back(root);
  }
  std::vector<NodeId> pending;
  for (auto stage = needs.rbegin(); stage != needs.rend(); ++stage) {
    if (readers[stage->first].empty()) pending.push_back(stage->first);
  }
  std::vector<NodeId> order;
  std::set<NodeId> done;
  while (!pending.empty()) {
    const NodeId root = pending.back();
    if (waiting[root] > 0) {
      const std::vector<NodeId>& sources = needs.at(root);
      const auto first =
          pending.insert(pending.end(), sources.begin(), sources.end());
      std::sort(first, pending.end(), std::greater<>());
      continue;
    }
    pending.pop_back();
    if (!done.insert(root).second) continue;
    order.push_back(root);
    for (const NodeId reader : readers[root]) {
      const bool is_eager =
          readers[reader].empty() || graph[reader].op == Op::kWrite;
      if (--waiting[reader] == 0 && is_eager) pending.push_back(reader);
    }
  }
  return order;
}

class StageMaker {
 public:
  StageMaker(Graph graph, const DeviceInfo& device,
             const CompileOptions& options)
      : options_(options),
        fusion_(Fuse(graph, device)),
        feeds_logarithm_(FeedsLogarithm(graph)),
        elements_(StoredTypes(graph, options.precision)),
        tensor_of_(graph.size(), -1),
        graph_(staged_.graph) {
    staged_.graph = std::move(graph);
    staged_.device = device;
  }

  absl::StatusOr<StagedGraph> Run() && {
    AddPorts(graph_.inputs, Tensor::kInput, options_.inputs);
    AddPorts(graph_.outputs, Tensor::kOutput, options_.outputs);
    for (const InPlace& update : options_.in_place) ShareMemory(update);
    const DeviceInfo& device = staged_.device;
    const Memory memory = staged_.activations = options_.activations.value_or(
        device.prefers_textures ? Memory::kTexture : Memory::kBuffer);
    for (NodeId id = graph_.size(); id-- > 0;) {
      if (!fusion_.is_root[id] || Elements(graph_[id].shape) == 0) continue;
      if (tensor_of_[id] < 0) {
        tensor_of_[id] = AddTensor(
            LayOutActivation(graph_, id, elements_[id], memory, device));
      }
      Place({id, Axes(graph_[id].shape)}, tensor_of_[id]);
    }
    RETURN_IF_ERROR(CheckRanks());
    OrderStages();
    RETURN_IF_ERROR(CheckLimits());
    for (size_t i = 0; i < staged_.stages.size(); ++i)
      FinishStage(static_cast<int>(i));
    RETURN_IF_ERROR(CheckLimits());
    return std::move(staged_);
  }

 private:
  // A value, and where its elements go in some tensor.
  struct Piece {
    NodeId node;
    Coords destination;
  };

  int AddTensor(Tensor tensor, int container = -1) {
    staged_.container.push_back(container);
    staged_.tensors.push_back(std::move(tensor));
    staged_.writers.emplace_back();
    staged_.last_reader.push_back(-1);
    return static_cast<int>(staged_.tensors.size()) - 1;
  }

  void AddPorts(const std::vector<NodeId>& ids, Tensor::Role role,
                const std::vector<Storage>& storages) {
    for (size_t i = 0; i < ids.size(); ++i) {
      tensor_of_[ids[i]] =
          AddTensor(LayOutPort(graph_, ids[i], role, static_cast<int>(i),
                               i < storages.size() ? storages[i] : Storage()));
    }
  }

  void ShareMemory(const InPlace& update) {
    std::vector<Tensor>& tensors = staged_.tensors;
    Tensor& written = tensors[graph_.inputs.size() + update.output];
    written.is_scalar = true;
    written.size = tensors[update.input].size;
    written.memory_of = tensors[update.input].memory_of =
        tensors[update.updated_input].memory_of = update.input;
  }

  // Whether `piece` can be stored texel by texel, without touching another.
  bool FillsTexels(const Piece& piece, const Tensor& tensor) const {
    const Shape& shape = graph_[piece.node].shape;
    const int channels = Channels(graph_[tensor.node].shape);
    const bool ends_padded_row =
        tensor.role == Tensor::kActivation &&
        (shape.empty() || piece.destination.back().hi() == channels - 1);
    return (Channels(shape) % 4 == 0 || ends_padded_row) &&
           KeepsTexels(tensor.position.Substitute(piece.destination), shape);
  }

  bool IsShared(NodeId id) const { return fusion_.users[id].size() > 1; }

  // Whether the other readers of `part` can find it inside `tensor`. That pays
  // only if the concatenation has several readers too. A single reader can copy
  // it to shared memory, in the kernel that makes the parts.
  bool CanLieIn(NodeId part, const Tensor& tensor) const {
    return graph_[tensor.node].op == Op::kConcat && IsShared(tensor.node) &&
           fusion_.is_root[part] && tensor_of_[part] < 0 &&
           tensor.role == Tensor::kActivation && !tensor.is_scalar &&
           tensor.storage.memory == Memory::kBuffer &&
           tensor.element == elements_[part];
  }

  // The values that a reshape or a concatenation only moves, if they can be
  // written straight to `tensor`.
  std::vector<Piece> Parts(const Piece& whole, const Tensor& tensor) const {
    const Node& node = graph_[whole.node];
    if (node.op != Op::kConcat && !IsReshape(graph_, node)) return {};
    const bool any_order =
        tensor.is_scalar ||
        (tensor.role == Tensor::kOutput && DeviceBits(tensor.element) == 32 &&
         tensor.storage.memory == Memory::kBuffer);
    std::vector<Piece> parts;
    int start = 0;
    for (const NodeId x : node.operands) {
      const Shape& shape = graph_[x].shape;
      Coords at = Axes(shape);
      if (node.op == Op::kConcat) {
        at[node.axis] =
            at[node.axis] + std::exchange(start, start + shape[node.axis]);
      } else {
        at = Unflatten(Flatten(at, shape), node.shape);
      }
      parts.push_back({x, Substitute(whole.destination, at)});
      if ((IsShared(x) && !CanLieIn(x, tensor)) ||
          (!any_order && !FillsTexels(parts.back(), tensor))) {
        return {};
      }
    }
    return parts;
  }

  // Whether writing the parts of `whole` in place saves storing one of them.
  bool SavesACopy(const Piece& whole, const Tensor& tensor) const {
    const std::vector<Piece> parts = Parts(whole, tensor);
    return std::any_of(parts.begin(), parts.end(), [&](const Piece& part) {
      return fusion_.is_root[part.node] || SavesACopy(part, tensor);
    });
  }

  // Gives a part that others read a tensor of its own, inside tensor `index`.
  // It stays a root, and is placed in its turn.
  void AddPart(const Piece& part, int index) {
    Tensor tensor = staged_.tensors[index];
    tensor.node = part.node;
    tensor.position = tensor.position.Substitute(part.destination);
    tensor_of_[part.node] = AddTensor(std::move(tensor), index);
  }

  void Place(Piece piece, int index) {
    Tensor& tensor = staged_.tensors[index];
    if (SavesACopy(piece, tensor)) {
      for (Piece& part : Parts(piece, tensor)) {
        if (IsShared(part.node)) {
          AddPart(part, index);
        } else {
          fusion_.is_root[part.node] = false;
          Place(std::move(part), index);
        }
      }
      return;
    }
    const bool is_whole = piece.node == tensor.node;
    if (!is_whole && !FillsTexels(piece, tensor) &&
        DeviceBits(tensor.element) == 32) {
      tensor.is_scalar = true;
    }
    Stage& stage = stages_[piece.node];
    stage.root = piece.node;
    stage.tensor = index;
    stage.destination = std::move(piece.destination);
  }

  void OrderStages() {
    std::vector<bool> is_stored(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      is_stored[id] = tensor_of_[id] >= 0 || graph_[id].op == Op::kConstant;
    }
    std::map<NodeId, std::vector<NodeId>> roots_of;  // The writers of a node.
    std::map<NodeId, StageReads> reads;
    for (auto& [root, stage] : stages_) {
      for (int t = stage.tensor; t >= 0; t = staged_.container[t])
        roots_of[staged_.tensors[t].node].push_back(root);
      reads[root] = Analyze(graph_, is_stored, fusion_.users, stage);
    }
    std::map<NodeId, NodeId> overwriter;  // Of an input.
    for (const InPlace& update : options_.in_place) {
      const NodeId write = graph_.outputs[update.output];
      overwriter[graph_.inputs[update.input]] = write;
      roots_of[graph_.inputs[update.updated_input]] = {write};
    }
    std::map<NodeId, std::vector<NodeId>>
        needs;  // The stages that a stage reads.
    for (const auto& [root, stage] : reads) {
      std::vector<NodeId>& own = needs[root];
      for (const Read& read : stage.reads) {
        own.insert(own.end(), roots_of[read.node].begin(),
                   roots_of[read.node].end());
        if (overwriter.count(read.node) > 0)
          needs[overwriter[read.node]].push_back(root);
      }
    }
    const auto append = [&](NodeId root) {
      staged_.stages.push_back(std::move(stages_[root]));
      staged_.reads.push_back(std::move(reads[root]));
    };
    std::map<NodeId, NodeId> scores_of;
    for (auto& [root, stage] : stages_) {
      const auto scores = stages_.find(ScoresOf(stage));
      if (scores == stages_.end()) continue;
      scores_of[root] = scores->first;
      scores->second.joins_next = true;
      stage.has_masked_scores = scores->second.mask >= 0;
    }
    for (const NodeId root : RunOrder(graph_, needs)) {
      if (scores_of.count(root) > 0) append(scores_of[root]);
      if (!stages_[root].joins_next) append(root);
    }
  }

  // The stored value that only the stage's softmax reads, as its scores, or -1.
  NodeId ScoresOf(const Stage& stage) const {
    if (stage.reduce < 0 || graph_[stage.reduce].function != Function::kSoftmax)
      return -1;
    NodeId id = graph_[stage.reduce].operands[0];
    for (; fusion_.users[id].size() == 1; id = graph_[id].operands[0]) {
      if (tensor_of_[id] >= 0) return id;
      if (graph_[id].op != Op::kView) break;
    }
    return -1;
  }

  bool HalvesLayer(const Stage& stage) const {
    return options_.precision == Precision::kFp16 && stage.reduce >= 0 &&
           !feeds_logarithm_[stage.reduce] &&
           IsLongLayer(graph_, graph_[stage.reduce]);
  }

  int AddConstant(const Read& read, const Stage& stage) {
    const Node& constant = graph_[read.node];
    const bool is_half =
        read.in_reduce && HalvesLayer(stage) && SuitsHalves(constant);
    const DType element = is_half ? DType::kFloat16 : constant.type;
    // A sum reads all of a table of which a lookup reads a few rows.
    const bool may_be_summed = fusion_.is_shared[read.node] && !read.in_reduce;
    for (size_t i = 0; may_be_summed && i < staged_.stages.size(); ++i) {
      const int rank = graph_[staged_.stages[i].root].rank();
      for (const Read& other : staged_.reads[i].reads) {
        if (other.node != read.node || !other.in_reduce) continue;
        return AddTensor(LayOutConstant(graph_, other, rank, element));
      }
    }
    return AddTensor(
        LayOutConstant(graph_, read, graph_[stage.root].rank(), element));
  }

  void Allocate(int index, int64_t alignment) {
    Tensor& tensor = staged_.tensors[index];
    tensor.offset = RoundUp(staged_.constant_bytes, alignment);
    staged_.constant_bytes =
        RoundUp<int64_t>(tensor.offset + tensor.bytes(), 16);
  }

  // Whether the stage is a long layer with weights of halves. Not if that would
  // round a value that was kept in fp32, or an input, whose range is unknown.
  bool SuitsHalfProducts(const Stage& stage, const StageReads& reads) const {
    bool has_weights = false;
    for (const Read& read : reads.reads) {
      if (!read.in_reduce) continue;
      const Tensor& tensor = staged_.tensors[read.tensor];
      if (tensor.role == Tensor::kConstant) {
        has_weights = has_weights || tensor.element == DType::kFloat16;
      } else if (tensor.element == DType::kFloat32) {
        return false;
      }
    }
    return has_weights && HalvesLayer(stage);
  }

  // Links the stage's reads to tensors. Its own constants lie end to end with
  // those of its neighbours, so that any run of stages binds them as one.
  void FinishStage(int index) {
    Stage& stage = staged_.stages[index];
    StageReads& reads = staged_.reads[index];
    const int64_t alignment = std::max(128, staged_.device.buffer_alignment);
    std::map<NodeId, int> own;
    for (Read& read : reads.reads) {
      if (fusion_.is_shared[read.node] && tensor_of_[read.node] < 0) {
        tensor_of_[read.node] = AddConstant(read, stage);
        shared_.push_back(tensor_of_[read.node]);
      } else if (tensor_of_[read.node] < 0 && own.count(read.node) == 0) {
        stage.constants.push_back(own[read.node] = AddConstant(read, stage));
        Allocate(stage.constants.back(), own.size() == 1 ? alignment : 128);
      }
      read.tensor =
          tensor_of_[read.node] < 0 ? own[read.node] : tensor_of_[read.node];
      staged_.last_reader[read.tensor] = index;
      for (const int writer : staged_.writers[read.tensor])
        staged_.last_reader[staged_.stages[writer].tensor] = index;
      const Tensor& tensor = staged_.tensors[read.tensor];
      read.contiguous_loop =
          ContiguousLoop(tensor.position.Substitute(read.coords));
      // A transposition takes four neighbours from each texel that it fetches.
      if (!read.in_reduce &&
          MaySlide(graph_[stage.root].shape, read.contiguous_loop)) {
        stage.sliding_axes |= 1U << read.contiguous_loop;
      }
      read.contiguous_axis = ContiguousLoop(tensor.position);
      reads.hash = MixHash(reads.hash, HashOf(tensor));
    }
    stage.half_products = SuitsHalfProducts(stage, reads);
    stage.guards_result = MayNotFit(graph_, staged_.tensors[stage.tensor]);
    staged_.is_guarded |= stage.half_products || stage.guards_result;
    reads.hash = MixHash(reads.hash, HashOf(staged_.tensors[stage.tensor]));
    for (int t = stage.tensor; t >= 0; t = staged_.container[t])
      staged_.writers[t].push_back(index);
    if (index + 1 == static_cast<int>(staged_.stages.size())) {
      for (const int tensor : shared_) Allocate(tensor, alignment);
    }
  }

  static uint64_t HashOf(const Tensor& tensor) {
    const int kind = tensor.role * 64 + static_cast<int>(tensor.element) * 4 +
                     static_cast<int>(tensor.storage.memory);
    return MixHash(MixHash(tensor.position.hash(), tensor.size), kind);
  }

  // The innermost loop that moves `position` by single elements.
  static int ContiguousLoop(const Index& position) {
    int loop = -1;
    for (const auto& [factor, atom] : position.terms()) {
      if (factor != 1 || atom->kind == Atom::kDivide) continue;
      loop = std::max(
          loop, atom->kind != Atom::kVariable ? ContiguousLoop(atom->operand)
                : atom->value < kMaxLoops     ? static_cast<int>(atom->value)
                                              : -1);
    }
    return loop;
  }

  absl::Status CheckRanks() const {
    for (const Node& node : graph_.nodes) {
      if (node.rank() > kMaxLoops / 2 + 4) {
        return absl::OutOfRangeError(absl::StrCat(
            "the shape ", ToString(node.shape), " has too many axes"));
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckLimits() const {
    const DeviceInfo& device = staged_.device;
    std::set<NodeId> never_stored;
    for (const Stage& stage : staged_.stages) {
      if (stage.joins_next) never_stored.insert(stage.root);
    }
    for (const Tensor& tensor : staged_.tensors) {
      if (never_stored.count(tensor.node) > 0) continue;
      const Node& node = graph_[tensor.node];
      const auto refuse = [&](const auto&... why) {
        return absl::OutOfRangeError(absl::StrCat(
            "the tensor ", Name(node.type), ToString(node.shape),
            node.label < 0 ? ""
                           : absl::StrCat(" of ", graph_.labels[node.label]),
            why...));
      };
      const int most = device.max_texture_size;
      if (tensor.size > kMaxTensorElements) {
        return refuse(" has more than ", kMaxTensorElements, " elements");
      }
      if (tensor.storage.memory == Memory::kBuffer) {
        if (tensor.bytes() <= device.max_block_bytes) continue;
        return refuse(" takes ", tensor.bytes(),
                      " bytes, and this GPU binds at most ",
                      device.max_block_bytes);
      }
      if (tensor.storage.width < 1 || tensor.storage.width > most ||
          tensor.height() > most) {
        return refuse(" does not fit a texture ", tensor.storage.width,
                      " texels wide, where this GPU allows ", most, " a side");
      }
    }
    return absl::OkStatus();
  }

  const CompileOptions& options_;
  Fusion fusion_;
  const std::vector<bool> feeds_logarithm_;
  const std::vector<DType> elements_;
  std::vector<int> tensor_of_;      // For each node, or -1.
  std::map<NodeId, Stage> stages_;  // By root, until they are in order.
  std::vector<int> shared_;         // Constants that several stages read.
  StagedGraph staged_;
  const Graph& graph_;
};

}  // namespace

absl::StatusOr<StagedGraph> MakeStages(const Graph& graph,
                                       const DeviceInfo& device,
                                       const CompileOptions& options) {
  CompileOptions chosen = options;
  if (!options.fast_forms) chosen.precision = Precision::kFp32;
  const std::optional<Graph> merged = MergeProducts(graph);
  const Graph& plain = merged ? *merged : graph;
  const std::optional<Graph> faster =
      options.fast_forms ? UseWinograd(plain, device) : std::nullopt;
  Graph simple =
      Simplify(FuseAttention(faster ? *faster : plain, device), device, chosen);
  if (const std::optional<Graph> cut = CutLargeTensors(simple, device)) {
    simple = Simplify(*cut, device, chosen);
  }
  ASSIGN_OR_RETURN(StagedGraph staged,
                   StageMaker(std::move(simple), device, chosen).Run());
  staged.is_guarded |= faster.has_value();
  return staged;
}

}  // namespace glinfer::compiler
