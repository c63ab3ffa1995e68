#include "cli/open_model.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/formats/files.h"
#include "cli/report.h"
#include "common/status_macros.h"
#include "ops/op_table.h"
#include "runtime/device.h"

namespace glinfer::cli {
namespace {

// `text` is "[NAME=]SIZES". Without a name it is for input `position`.
absl::Status Resize(Model& model, absl::string_view text, int position) {
  const size_t equals = text.rfind('=');
  if (equals != text.npos) {
    ASSIGN_OR_RETURN(position, model.InputIndex(text.substr(0, equals)));
    text.remove_prefix(equals + 1);
  }
  if (size_t(position) >= model.inputs().size()) {
    return absl::InvalidArgumentError("there are more shapes than inputs");
  }
  Shape shape;
  for (const absl::string_view size :
       absl::StrSplit(text, absl::ByAnyChar(",x[]() "), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(size, &shape.emplace_back())) {
      return absl::InvalidArgumentError("wanted sizes such as 1,512,512,3");
    }
  }
  return model.Resize(position, shape);
}

Metadata MetadataOf(const Model& model) {
  if (model.subgraph() != 0) return {};
  const auto& buffers = model.file().metadata;
  const auto notes = buffers.find("TFLITE_METADATA");
  const ops::Bytes file = model.file_bytes();
  absl::StatusOr<Metadata> metadata =
      ReadMetadata(notes != buffers.end() ? notes->second : ops::Bytes(),
                   {reinterpret_cast<const char*>(file.data()), file.size()});
  if (metadata.ok()) return *std::move(metadata);
  Note(absl::StrCat("ignoring the model's metadata: ",
                    metadata.status().message()));
  return {};
}

}  // namespace

absl::StatusOr<Model> OpenModel(const Arguments& arguments) {
  absl::StatusOr<Model> model = Model::Load(arguments.model, arguments.options);
  if (absl::IsInvalidArgument(model.status())) {
    return InFile(arguments.model, model.status());
  }
  if (model.ok() && !arguments.signature.empty()) {
    model = model->Signature(arguments.signature);
  }
  for (size_t i = 0; model.ok() && i < arguments.shapes.size(); ++i) {
    const std::string& text = arguments.shapes[i];
    const absl::Status status = Resize(*model, text, i);
    if (!status.ok()) return InFile(absl::StrCat("--shape=", text), status);
  }
  return model;
}

ModelFacts FactsOf(const Model& model) {
  ModelFacts facts = {MetadataOf(model)};
  const ops::Subgraph& subgraph = model.file().subgraphs[model.subgraph()];
  std::map<int, Normalization> ranges;  // By tensor.
  for (const ops::Node& node : subgraph.nodes) {
    if (node.inputs.empty() || node.outputs.empty() || !node.options.ok())
      continue;
    const std::string op = ops::OpName(node);
    if (op == "TANH" || op == "LOGISTIC") {
      ranges[node.outputs[0]] =
          Normalization::FromRange(op == "TANH" ? -1 : 0, 1);
    } else if (ranges.count(node.inputs[0]) != 0 &&
               (op == "QUANTIZE" || op == "DEQUANTIZE" || op == "RESHAPE" ||
                op == "TRANSPOSE")) {
      ranges[node.outputs[0]] = ranges[node.inputs[0]];
    } else if (op == "TFLite_Detection_PostProcess") {
      facts.detection_classes = node.options->Int("num_classes");
      if (!node.options->Bool("use_regular_nms")) {
        facts.classes_per_box = node.options->Int("max_classes_per_detection");
      }
    }
  }
  for (size_t i = 0; i < subgraph.outputs.size(); ++i) {
    if (ranges.count(subgraph.outputs[i]) != 0)
      facts.ranges[i] = ranges[subgraph.outputs[i]];
  }
  return facts;
}

const std::string& DeviceName(const Model& model) {
  return model.device()->info().name;
}

void NoteSlowDevice(const Model& model) {
  if (model.device()->info().software) {
    Note("this device is a software renderer, which is far slower than a GPU");
  }
}

bool IsOpen(const Model& model, int input, int axis) {
  const Shape& signature = InputTensor(model, input).dims_signature;
  const Shape& shape = model.inputs()[input].shape;
  return signature.size() == shape.size() && signature[axis] < 0 &&
         shape[axis] == 1;
}

void NoteOpenSizes(const Model& model) {
  for (size_t input = 0; input < model.inputs().size(); ++input) {
    const TensorInfo& tensor = model.inputs()[input];
    for (size_t axis = 1; axis < tensor.shape.size(); ++axis) {
      if (!IsOpen(model, input, axis)) continue;
      Note(absl::StrCat("the model leaves the size of ", tensor.name,
                        " open, so it runs at ", ToString(tensor.shape),
                        "; --shape gives a real size"));
      break;
    }
  }
}

bool IsRefusal(const absl::Status& status) {
  return absl::IsUnimplemented(status) || absl::IsOutOfRange(status) ||
         absl::IsResourceExhausted(status);
}

const ops::Tensor& InputTensor(const Model& model, int input) {
  const ops::Subgraph& subgraph = model.file().subgraphs[model.subgraph()];
  return subgraph.tensors[subgraph.inputs[input]];
}

}  // namespace glinfer::cli
