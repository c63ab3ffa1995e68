// glinfer inspect. A model that cannot run, or a machine with no GPU, still
// gets everything but the kernels.

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/commands.h"
#include "cli/formats/files.h"
#include "cli/open_model.h"
#include "cli/report.h"
#include "common/status_macros.h"
#include "ops/bundle.h"
#include "ops/lower.h"
#include "ops/op_table.h"
#include "runtime/executable.h"

namespace glinfer::cli {
namespace {

// One subgraph, with each node's refusal and each tensor's shape.
class Inspection {
 public:
  Inspection(const ops::ModelFile& file, const ops::Signature& signature,
             const std::vector<Shape>& input_shapes)
      : signature_(signature),
        subgraph_(file.subgraphs[signature.subgraph]),
        survey_(ops::SurveyPart(ops::WholeSubgraph(file, signature.subgraph),
                                input_shapes)) {}

  Table Inputs() const { return Ends(subgraph_.inputs, signature_.inputs); }
  Table Outputs() const { return Ends(subgraph_.outputs, signature_.outputs); }

  Table OpCounts() const {
    std::map<std::string, int64_t> counts;
    for (const ops::Node& node : subgraph_.nodes) ++counts[ops::OpName(node)];
    Table table{{"op", "count"}};
    for (const auto& [op, count] : counts) table.rows.push_back({op, count});
    return table;
  }

  Table Nodes() const {
    Table table{{"node", "op", "shape", "output"}};
    for (const ops::Node& node : subgraph_.nodes) {
      const int output = node.outputs.empty() ? -1 : node.outputs[0];
      table.rows.push_back(
          {int64_t(table.rows.size()), ops::OpName(node), ShapeOf(output),
           output < 0 ? Cell() : subgraph_.tensors[output].name});
    }
    return table;
  }

  // `verdict` is that of compiling. A limit may be past that is no one node's.
  Table Refusals(const absl::Status& verdict) const {
    Table table{{"node", "op", "reason"}};
    for (size_t i = 0; i < subgraph_.nodes.size(); ++i) {
      if (survey_.refusals[i].ok()) continue;
      table.rows.push_back({int64_t(i), ops::OpName(subgraph_.nodes[i]),
                            std::string(survey_.refusals[i].message())});
    }
    if (table.rows.empty() && IsRefusal(verdict)) {
      table.rows.push_back({Cell(), Cell(), std::string(verdict.message())});
    }
    return table;
  }

  // Constants are left out. Refused nodes are red, and the nodes of a kernel
  // share a frame.
  std::string Dot(const std::vector<KernelInfo>& kernels) const {
    std::map<std::string, size_t> kernel_of;
    for (size_t k = 0; k < kernels.size(); ++k) {
      for (const std::string& label : kernels[k].labels) kernel_of[label] = k;
    }
    std::string dot = "digraph model {\n  node [shape=box, fontname=sans];\n";
    std::map<int, std::string> source_of;
    const auto connect = [&](int tensor, const std::string& target) {
      if (source_of.count(tensor) == 0) return;
      const auto& shape = survey_.dims[tensor];
      absl::StrAppendFormat(&dot, "  %s -> %s [label=\" %s\"];\n",
                            source_of[tensor], target,
                            shape ? ToString(*shape) : "?");
    };
    const auto add_end = [&](const char* kind, int tensor) {
      const std::string id = absl::StrCat(kind, tensor);
      absl::StrAppendFormat(&dot, "  %s [shape=ellipse, label=%s];\n", id,
                            Quoted(subgraph_.tensors[tensor].name));
      return id;
    };
    for (const int tensor : subgraph_.inputs)
      source_of[tensor] = add_end("in", tensor);
    for (size_t i = 0; i < subgraph_.nodes.size(); ++i) {
      const ops::Node& node = subgraph_.nodes[i];
      const bool refused = !survey_.refusals[i].ok();
      if (!refused && !node.outputs.empty() &&
          survey_.is_static[node.outputs[0]])
        continue;
      const std::string id = absl::StrCat("n", i);
      const std::string label = absl::StrCat(ops::OpName(node), " ", i);
      std::string line =
          absl::StrFormat("%s [label=%s%s];", id, Quoted(label),
                          refused ? ", color=red, fontcolor=red" : "");
      if (const auto kernel = kernel_of.find(label);
          kernel != kernel_of.end()) {
        line = absl::StrFormat(
            "subgraph cluster%d { label=\"kernel %d\"; labeljust=l; "
            "color=gray; %s }",
            kernel->second, kernel->second, line);
      }
      absl::StrAppend(&dot, "  ", line, "\n");
      for (const int tensor : node.inputs) connect(tensor, id);
      for (const int tensor : node.outputs) source_of[tensor] = id;
    }
    for (const int tensor : subgraph_.outputs)
      connect(tensor, add_end("out", tensor));
    return dot + "}\n";
  }

 private:
  static std::string Quoted(absl::string_view text) {
    return absl::StrCat(
        "\"",
        absl::StrReplaceAll(Printable(text),
                            {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}}),
        "\"");
  }

  Cell ShapeOf(int tensor) const {
    return tensor >= 0 && survey_.dims[tensor]
               ? ShapeCell(*survey_.dims[tensor])
               : Cell();
  }

  Table Ends(const std::vector<int>& tensors,
             const std::vector<ops::Signature::Port>& ports) const {
    Table table{{"name", "type", "shape", "scale", "zero_point"}};
    for (const int index : tensors) {
      const ops::Tensor& tensor = subgraph_.tensors[index];
      std::string name = tensor.name;
      for (const ops::Signature::Port& port : ports) {
        if (port.tensor == index) name = port.name;
      }
      const ops::Quantization& q = tensor.quantization;
      table.rows.push_back(
          {name, std::string(ops::TypeName(tensor.type)), ShapeOf(index),
           q.scales.empty() ? Cell() : double{q.scales[0]},
           q.zero_points.empty() ? Cell() : int64_t{q.zero_points[0]}});
    }
    return table;
  }

  const ops::Signature& signature_;
  const ops::Subgraph& subgraph_;
  const ops::Survey survey_;
};

absl::StatusOr<ops::Signature> FindSignature(const ops::ModelFile& file,
                                             const std::string& key) {
  for (const ops::Signature& signature : file.signatures) {
    if (key.empty() || signature.key == key) return signature;
  }
  if (key.empty()) return ops::Signature();
  return absl::NotFoundError(absl::StrCat("the model has no signature ", key));
}

void AddKernels(const Summary& summary, Report& report) {
  Table table{{"index", "kernel", "ops", "schedule"}};
  int64_t flops = 0;
  for (const KernelInfo& kernel : summary.kernels) {
    table.rows.push_back({int64_t(table.rows.size()), kernel.name,
                          absl::StrJoin(kernel.labels, ", "), kernel.schedule});
    flops += kernel.flops;
  }
  report.Add("kernels", std::move(table));
  report.Add("form", ToString(summary.form));
  report.Add("flops", flops);
  report.Add("weights_mb", summary.weight_bytes / 1e6);
  report.Add("activations_mb", summary.activation_bytes / 1e6);
}

absl::StatusOr<Summary> Compile(absl::StatusOr<Model>& model) {
  RETURN_IF_ERROR(model.status());
  ASSIGN_OR_RETURN(const Executable* const executable, model->executable());
  return executable->Describe();
}

}  // namespace

absl::Status Inspect(const Arguments& arguments) {
  absl::StatusOr<Model> model = OpenModel(arguments);
  std::string bytes;
  ops::ModelFile unloaded;
  std::vector<Shape> input_shapes;
  if (model.ok()) {
    for (const TensorInfo& input : model->inputs())
      input_shapes.push_back(input.shape);
  } else {
    ASSIGN_OR_RETURN(bytes, ReadFile(arguments.model));
    const auto view = [&] {
      return ops::Bytes(reinterpret_cast<const uint8_t*>(bytes.data()),
                        bytes.size());
    };
    ASSIGN_OR_RETURN(const ops::Bytes member,
                     InFile(arguments.model,
                            ops::FindModel(view(), arguments.options.member)));
    bytes = std::string(member.begin(), member.end());  // This aligns it.
    ASSIGN_OR_RETURN(unloaded,
                     InFile(arguments.model, ops::ReadModelFile(view())));
  }
  const ops::ModelFile& file = model.ok() ? model->file() : unloaded;
  ASSIGN_OR_RETURN(const ops::Signature signature,
                   FindSignature(file, arguments.signature));
  const Inspection inspection(file, signature, input_shapes);
  const absl::StatusOr<Summary> summary = Compile(model);

  std::vector<File> files;
  const std::vector<KernelInfo> kernels =
      summary.ok() ? summary->kernels : std::vector<KernelInfo>();
  if (!arguments.dot.empty())
    files.push_back({arguments.dot, inspection.Dot(kernels)});
  for (size_t i = 0; i < kernels.size() && !arguments.glsl.empty(); ++i) {
    files.push_back({absl::StrFormat("%s/kernel%03d.comp", arguments.glsl, i),
                     kernels[i].glsl});
  }
  RETURN_IF_ERROR(WriteFiles(files, Originals({arguments.model})));

  Table signatures{{"key"}};
  for (const ops::Signature& other : file.signatures)
    signatures.rows.push_back({other.key});
  Report report;
  report.Add("signatures", std::move(signatures));
  report.Add("inputs", inspection.Inputs());
  report.Add("outputs", inspection.Outputs());
  report.Add("ops", inspection.OpCounts());
  if (arguments.all_ops) report.Add("nodes", inspection.Nodes());
  report.Add("refused", inspection.Refusals(summary.status()));
  if (summary.ok()) {
    AddKernels(*summary, report);
    report.Add("device", DeviceName(*model));
  }
  RETURN_IF_ERROR(report.Print(arguments.json));
  return summary.status();
}

}  // namespace glinfer::cli
