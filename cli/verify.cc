// glinfer verify: the same graph on the device and in the host evaluator.

#include <cmath>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/formats/files.h"
#include "cli/formats/photo.h"
#include "cli/inputs.h"
#include "cli/open_model.h"
#include "cli/photo_input.h"
#include "cli/report.h"
#include "cli/tensors.h"
#include "common/evaluate.h"
#include "common/status_macros.h"
#include "image/frame_graph.h"
#include "ops/lower.h"
#include "ops/op_table.h"
#include "ops/quantization.h"
#include "ops/tensor_values.h"
#include "runtime/executor.h"

namespace glinfer::cli {
namespace {

namespace tolerances {
#include "cli/tolerances.inc"
}  // namespace tolerances

// A tensor of the model, and the node that computes it; -1 for none.
struct Probe {
  int tensor;
  int node;
};

std::string ToHost(DType type, const std::vector<double>& values) {
  return {static_cast<const char*>(Encode(type, values).get()),
          values.size() * HostBytes(type)};
}

// Converts the photo on the host, so that both sides start from equal bytes.
absl::StatusOr<std::string> ReadPhoto(const Arguments& arguments,
                                      const ModelFacts& facts,
                                      const PhotoFile& file, Model& model,
                                      int input) {
  ASSIGN_OR_RETURN(const Photo photo, file.Parse(DecodePhoto));
  const std::array size = {photo.width, photo.height};
  ASSIGN_OR_RETURN(const PhotoInput to,
                   PhotoInput::Make(arguments, facts, model, input, size));
  RETURN_IF_ERROR(to.Resize(model, size));
  const ImageInput& image = to.image;
  const TensorInfo& info = model.inputs()[input];
  ASSIGN_OR_RETURN(const DType type,
                   ops::ValueType(InputTensor(model, input), info.shape));
  Builder g;
  const Value tensor = BuildImageInput(
      g, image, {type, info.shape, info.scale, info.zero_point});
  RETURN_IF_ERROR(g.status());
  ASSIGN_OR_RETURN(const Placement placement,
                   Place({}, image, ModelExtent(info.shape, image.nchw)));
  return ToHost(type,
                Evaluate(g.graph(), {photo.pixels.data(), &placement.axes},
                         {tensor.id()})[0]);
}

absl::StatusOr<Buffers> ReadInputs(const Arguments& arguments, Model& model) {
  if (arguments.inputs.empty()) {
    NoteOpenSizes(model);
    return RandomInputs(model);
  }
  const ModelFacts facts = FactsOf(model);
  ASSIGN_OR_RETURN(const Jobs jobs, FindJobs(arguments, facts.metadata, model));
  const Job& job = jobs.list[0];
  if (job.start_seconds) {
    Note("only the first stretch of the sound is compared");
  } else if (jobs.list.size() > 1) {
    return absl::InvalidArgumentError("verify takes one photo");
  }
  Buffers inputs = job.arrays;
  for (const auto& [i, file] : job.photos) {
    ASSIGN_OR_RETURN(inputs[i], ReadPhoto(arguments, facts, file, model, i));
  }
  return inputs;
}

// The relative L2 distance, with values counted from `zero`. It is NaN or
// infinite if only one side is somewhere.
double Distance(const std::vector<double>& expected, const std::string& actual,
                DType type, double zero) {
  double error = 0, norm = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double x = LoadElement(actual.data(), type, i), y = expected[i];
    if (std::isfinite(y)) norm += (y - zero) * (y - zero);
    if (x != y && !(std::isnan(x) && std::isnan(y))) error += (x - y) * (x - y);
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

// Runs the model with `probes` as its outputs, and gives the distance of each.
absl::StatusOr<std::vector<double>> Compare(const Model& model,
                                            const CompileOptions& options,
                                            Buffers inputs,
                                            const std::vector<Probe>& probes) {
  const ops::Part part = ops::WholeSubgraph(model.file(), model.subgraph());
  const std::vector<ops::Tensor>& tensors = part.subgraph->tensors;
  Builder g;
  std::vector<Value> sources;
  for (size_t i = 0; i < part.inputs.size(); ++i) {
    const ops::Tensor& tensor = tensors[part.inputs[i]];
    const bool is_variable = i >= model.inputs().size();
    const Value x = ops::MakeInput(
        g, tensor, is_variable ? tensor.dims : model.inputs()[i].shape);
    sources.push_back(x);
    if (is_variable) {
      inputs.push_back(ToHost(
          x.type(),
          std::vector<double>(Elements(x.shape()), ops::ZeroPoint(tensor))));
    }
  }
  ASSIGN_OR_RETURN(const ops::Lowered lowered, ops::Lower(g, part, sources));
  Buffers outputs;
  for (const Probe& probe : probes) {
    const Value x = lowered.tensors[probe.tensor];
    g.Output(x);
    outputs.emplace_back(Elements(x.shape()) * HostBytes(x.type()), '\0');
  }
  ASSIGN_OR_RETURN(const Graph graph, std::move(g).Build());
  Executor executor(model.device(), options, graph);
  RETURN_IF_ERROR(executor.Run(Pointers(inputs), MutablePointers(outputs)));

  const auto expected = Evaluate(graph, Pointers(inputs), graph.outputs);
  std::vector<double> distances;
  for (size_t i = 0; i < probes.size(); ++i) {
    distances.push_back(Distance(expected[i], outputs[i],
                                 graph[graph.outputs[i]].type,
                                 ops::ZeroPoint(tensors[probes[i].tensor])));
  }
  return distances;
}

// The tensors that are computed in each run, in their order.
std::vector<Probe> Activations(const Model& model) {
  const ops::Part part = ops::WholeSubgraph(model.file(), model.subgraph());
  std::vector<Shape> shapes;
  for (const TensorInfo& input : model.inputs()) shapes.push_back(input.shape);
  const ops::Survey survey = ops::SurveyPart(part, shapes);
  std::vector<Probe> probes;
  for (const int node : part.nodes) {
    for (const int tensor : part.subgraph->nodes[node].outputs) {
      if (!survey.is_static[tensor]) probes.push_back({tensor, node});
    }
  }
  return probes;
}

double DefaultTolerance(const ops::Subgraph& subgraph,
                        const std::vector<Probe>& activations,
                        Precision precision) {
  for (const Probe& probe : activations) {
    if (ops::IsQuantized(subgraph.tensors[probe.tensor]))
      return tolerances::QUANTIZED;
  }
  return precision == Precision::kFp16 ? tolerances::FP16 : tolerances::FP32;
}

// Noise leaves a detector with nothing to find, and makes scores nearly tie.
void NoteWeakInputs(const Model& model, bool agrees) {
  const bool takes_indices =
      absl::c_any_of(model.inputs(), [](const TensorInfo& input) {
        return input.type == TensorType::kInt32 ||
               input.type == TensorType::kInt64;
      });
  Note(absl::StrCat(
      "the inputs were random", takes_indices ? ", with indices of 0 or 1" : "",
      agrees ? ", which proves little where a model answers noise with "
               "constants or finds nothing in it"
             : ", and on noise a near tie can fall either way",
      "; give real ones after the model"));
}

}  // namespace

absl::Status Verify(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Model model, OpenModel(arguments));
  ASSIGN_OR_RETURN(const Buffers inputs, ReadInputs(arguments, model));
  ASSIGN_OR_RETURN(const absl::Span<const TensorInfo> infos, model.outputs());
  const ops::Subgraph& subgraph = model.file().subgraphs[model.subgraph()];
  const CompileOptions& options = arguments.options.compile;
  const std::vector<Probe> activations = Activations(model);
  const double tolerance =
      arguments.tolerance > 0
          ? arguments.tolerance
          : DefaultTolerance(subgraph, activations, options.precision);

  // First the model as it really runs, since more outputs mean less fusion.
  std::vector<Probe> ends;
  for (const int tensor : subgraph.outputs) ends.push_back({tensor, -1});
  ASSIGN_OR_RETURN(std::vector<double> distances,
                   Compare(model, options, inputs, ends));
  Table outputs{{"name", "distance", "result"}};
  bool agrees = true;
  for (size_t i = 0; i < ends.size(); ++i) {
    const bool close = distances[i] <= tolerance;
    agrees = agrees && close;
    outputs.rows.push_back(
        {infos[i].name, distances[i], close ? "agrees" : "departs"});
  }

  Table first{{"tensor", "node", "op", "distance"}};
  absl::Status status;
  if (!agrees) {
    ASSIGN_OR_RETURN(distances, Compare(model, options, inputs, activations));
    status = absl::AbortedError(
        "the outputs depart, but only while their ops are fused");
    for (size_t i = 0; i < activations.size() && first.rows.empty(); ++i) {
      if (distances[i] <= tolerance) continue;
      const auto [tensor, node] = activations[i];
      const std::string& name = subgraph.tensors[tensor].name;
      first.rows.push_back({name, int64_t{node},
                            ops::OpName(subgraph.nodes[node]), distances[i]});
      status = absl::AbortedError(absl::StrCat("the first tensor to depart is ",
                                               name, ", from ",
                                               ops::NodeName(subgraph, node)));
    }
  }
  Report report;
  report.Add("device", DeviceName(model));
  report.Add("inputs", arguments.inputs.empty() ? "random" : "given");
  report.Add("tolerance", tolerance);
  report.Add("outputs", std::move(outputs));
  report.Add("first_departure", std::move(first));
  RETURN_IF_ERROR(report.Print(arguments.json));
  if (arguments.inputs.empty()) NoteWeakInputs(model, agrees);
  return status;
}

}  // namespace glinfer::cli
