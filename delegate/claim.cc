#include "delegate/claim.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "common/status_macros.h"
#include "delegate/host_model.h"
#include "delegate/survey.h"
#include "ops/lower.h"
#include "ops/op_table.h"

namespace glinfer {
namespace {

// What a CPU core does, in operations, while a partition makes one round trip
// to the GPU and while one of its elements is copied.
constexpr double kRoundTripWork = 1 << 18;
constexpr double kCopyWork = 2;

struct Candidate {
  std::vector<int> nodes;  // Positions in the subgraph.
  std::vector<int> outputs;
  std::unique_ptr<Executor> executor;
  double gain = 0;  // The work that it saves the CPU, less that of transfers.
};

double Size(const Graph& graph, NodeId id) {
  return static_cast<double>(Elements(graph[id].shape));
}

double Work(const Graph& graph) {
  double work = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::kMap && !graph[id].is_static) {
      work += Size(graph, id) * Info(graph[id].function).cost;
    } else if (graph[id].op == Op::kReduce && !graph[id].is_static) {
      work += Size(graph, graph[id].operands[0]);
    } else if (TakesRows(graph[id].op) && !graph[id].is_static) {
      work += Size(graph, id) * std::log2(graph[id].shape.back());
    }
  }
  return work;
}

double Gain(const LoweredVariant& lowered) {
  double gain = -kRoundTripWork;
  for (const auto& block : lowered.routine.blocks)
    gain += Work(block.graph) * block.runs;
  const Graph& last = lowered.routine.blocks.back().graph;
  for (const NodeId id : last.inputs) gain -= kCopyWork * Size(last, id);
  for (const NodeId id : last.outputs) gain -= kCopyWork * Size(last, id);
  return gain;
}

size_t CountRefusals(const std::vector<absl::Status>& statuses) {
  return absl::c_count_if(statuses, [](const auto& s) { return !s.ok(); });
}

class Claimer {
 public:
  Claimer(abi::Context& context, Claim& claim, std::shared_ptr<Device> device,
          const Options& options, bool mixed)
      : context_(context),
        claim_(claim),
        subgraph_(claim.host.subgraph),
        device_(std::move(device)),
        options_(options),
        mixed_(mixed) {}

  absl::Status Run() {
    std::vector<int> all(subgraph_.nodes.size());
    std::iota(all.begin(), all.end(), 0);
    for (const int node : all) positions_[claim_.host.node_ids[node]] = node;
    // Were every node taken, what left the partitions would be the outputs.
    is_output_.resize(subgraph_.tensors.size());
    ASSIGN_OR_RETURN(const std::vector<Candidate> whole, Preview(all));
    for (const Candidate& candidate : whole) {
      for (const int tensor : candidate.outputs) is_output_[tensor] = true;
    }
    survey_ = SurveyHost(context_, claim_.host);
    if (!options_.delegate.strict) {
      const std::vector<int> lone = FindLoneInt64Nodes(subgraph_);
      Refuse(lone, absl::UnimplementedError(
                       "it passes on int64 inputs, which may need 64 bits"));
      lone_nodes_ = lone.size();
    }

    // Each refusal moves the borders, so go on until a round adds none.
    std::vector<Candidate> candidates;
    do {
      changed_ = false;
      LeaveDecodersOfTheCpu();
      ASSIGN_OR_RETURN(candidates, Preview(Accepted()));
      MakeExecutors(candidates);
      for (Candidate& candidate : candidates) Check(candidate);
      if (!changed_) KeepTheBest(candidates);
      if (!changed_) Compile(candidates);
    } while (changed_);

    for (Candidate& candidate : candidates) {
      const std::vector<int> ids = HostIds(candidate.nodes);
      claim_.executors[ids.front()] = std::move(candidate.executor);
    }
    claim_.nodes = HostIds(Accepted());
    claim_.callees = CalledContexts(context_, claim_.host, claim_.nodes);
    ListRefusals();
    return absl::OkStatus();
  }

 private:
  bool accepted(size_t node) const { return survey_.refusals[node].ok(); }

  void Refuse(absl::Span<const int> nodes, const absl::Status& reason) {
    for (const int node : nodes) {
      changed_ |= accepted(node);
      survey_.refusals[node].Update(reason);
    }
  }

  std::vector<int> Accepted() const {
    std::vector<int> nodes;
    for (size_t node = 0; node < subgraph_.nodes.size(); ++node) {
      if (accepted(node)) nodes.push_back(static_cast<int>(node));
    }
    return nodes;
  }

  std::vector<int> HostIds(std::vector<int> nodes) const {
    for (int& node : nodes) node = claim_.host.node_ids[node];
    return nodes;
  }

  absl::StatusOr<std::vector<Candidate>> Preview(
      const std::vector<int>& nodes) {
    abi::Partition* partitions = nullptr;
    int count = 0;
    if (context_.preview_partitions(&context_, MakeInts(HostIds(nodes)).get(),
                                    &partitions, &count) != abi::kOk) {
      return absl::InternalError("the interpreter cannot partition the graph");
    }
    std::vector<Candidate> candidates(count);
    for (int i = 0; i < count; ++i) {
      for (const int id : abi::Items(partitions[i].nodes)) {
        candidates[i].nodes.push_back(positions_[id]);
      }
      candidates[i].outputs = ToVector(partitions[i].outputs);
    }
    return candidates;
  }

  // Weights that a CPU node reads are best decoded there, once. Our partitions
  // decode their own copies.
  void LeaveDecodersOfTheCpu() {
    read_by_cpu_.assign(subgraph_.tensors.size(), false);
    for (int i = static_cast<int>(subgraph_.nodes.size()) - 1; i >= 0; --i) {
      const ops::Node& node = subgraph_.nodes[i];
      if (accepted(i) && ops::FindOp(node)->decodes_weights &&
          survey_.is_static[node.outputs[0]] && read_by_cpu_[node.outputs[0]]) {
        survey_.refusals[i] =
            ops::Consequence("it decodes weights for a CPU node");
      }
      for (const int tensor : node.inputs) {
        if (tensor >= 0 && !accepted(i)) read_by_cpu_[tensor] = true;
      }
    }
  }

  // The interpreter also lists as outputs the weights that a later partition
  // reads. Nobody needs those.
  void MakeExecutors(std::vector<Candidate>& candidates) {
    std::vector<bool> needed = read_by_cpu_;
    for (const Candidate& candidate : candidates) {
      for (const int i : ops::PartOf(subgraph_, candidate.nodes, {}).inputs) {
        needed[i] = true;
      }
    }
    for (Candidate& candidate : candidates) {
      std::vector<int> outputs;
      for (const int i : candidate.outputs) {
        const bool wanted = needed[i] || is_output_[i];
        if (wanted && !subgraph_.tensors[i].is_variable) outputs.push_back(i);
      }
      candidate.executor = MakeExecutor(candidate.nodes, outputs);
    }
  }

  std::vector<Shape> InputDims(const ops::Part& part) const {
    std::vector<Shape> dims;
    for (const int i : part.inputs) dims.push_back(*survey_.dims[i]);
    return dims;
  }

  std::unique_ptr<Executor> MakeExecutor(absl::Span<const int> nodes,
                                         absl::Span<const int> outputs) const {
    auto executor = std::make_unique<Executor>(
        device_, options_.compile,
        ops::PartOf(subgraph_, nodes, outputs, claim_.host.callable));
    int input = 0;
    for (const Shape& dims : InputDims(executor->part())) {
      executor->Resize(input++, dims);
    }
    return executor;
  }

  // Refuses as few nodes as it can find to blame, if the candidate is bad.
  void Check(Candidate& candidate) {
    const ops::Part& part = candidate.executor->part();
    const absl::StatusOr<const LoweredVariant*> plan =
        candidate.executor->Lower();
    if (plan.ok()) {
      candidate.gain = Gain(**plan);
      return;
    }
    // A shape that was known in the whole graph may cross a border as data.
    // Only its readers have to go: what follows them gets its shapes in time.
    const ops::Survey alone = ops::SurveyPart(part, InputDims(part));
    for (size_t i = 0; i < part.nodes.size(); ++i) {
      const bool shaped = absl::c_all_of(
          subgraph_.nodes[part.nodes[i]].inputs,
          [&](int tensor) { return tensor < 0 || alone.dims[tensor]; });
      if (shaped && !alone.refusals[i].ok()) {
        Refuse({part.nodes[i]}, alone.refusals[i]);
      }
    }
    if (!changed_) Refuse(candidate.nodes, plan.status());
  }

  void KeepTheBest(std::vector<Candidate>& candidates) {
    absl::c_stable_sort(candidates, [](const auto& a, const auto& b) {
      return a.gain > b.gain;
    });
    const DelegateOptions& options = options_.delegate;
    const bool mixed = mixed_ || CountRefusals(survey_.refusals) > lone_nodes_;
    int kept = 0;
    for (const Candidate& candidate : candidates) {
      if (mixed && candidate.gain < 0 && !options.small_partitions) {
        Refuse(candidate.nodes,
               ops::Consequence(
                   "its partition is too small to repay the transfers"));
      } else if (++kept > options.max_partitions &&
                 options.max_partitions > 0) {
        Refuse(
            candidate.nodes,
            ops::Consequence("its partition is past max_delegated_partitions"));
      }
    }
  }

  void Compile(std::vector<Candidate>& candidates) {
    // Strict mode is about to fail, and need not wait for shaders first.
    if (options_.delegate.strict && CountRefusals(survey_.refusals) > 0) return;
    for (Candidate& candidate : candidates) {
      Executor& executor = *candidate.executor;
      const absl::Status status = HasOpenShape(executor.part())
                                      ? executor.CheckCompilable()
                                      : executor.Compile();
      if (status.ok()) continue;
      for (const int node : candidate.nodes) {
        const auto alone = MakeExecutor({node}, subgraph_.nodes[node].outputs);
        if (!alone->Lower().ok()) continue;
        if (const absl::Status own = alone->CheckCompilable(); !own.ok()) {
          Refuse({node}, own);
        }
      }
      if (!changed_) Refuse(candidate.nodes, status);
      return;
    }
  }

  void ListRefusals() {
    for (size_t i = 0; i < subgraph_.nodes.size(); ++i) {
      if (accepted(i)) continue;
      claim_.refusals.push_back({claim_.host.node_ids[i],
                                 ops::OpName(subgraph_.nodes[i]),
                                 survey_.refusals[i]});
    }
  }

  abi::Context& context_;
  Claim& claim_;
  const ops::Subgraph& subgraph_;
  const std::shared_ptr<Device> device_;
  const Options& options_;
  const bool mixed_;

  absl::flat_hash_map<int, int> positions_;  // Of the interpreter's nodes.
  ops::Survey survey_;                       // Its refusals grow.
  std::vector<bool> is_output_;
  std::vector<bool> read_by_cpu_;
  size_t lone_nodes_ = 0;  // Refused, but not read by the others.
  bool changed_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Claim>> MakeClaim(
    abi::Context& context, HostGraph host,
    const std::shared_ptr<Device>& device, const Options& options, bool mixed) {
  auto claim = std::make_unique<Claim>();
  claim->host = std::move(host);
  RETURN_IF_ERROR(Claimer(context, *claim, device, options, mixed).Run());
  return claim;
}

}  // namespace glinfer
