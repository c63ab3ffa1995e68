#include "cli/formats/metadata.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "cli/formats/files.h"
#include "cli/formats/metadata_generated.h"
#include "cli/formats/zip.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

constexpr size_t kMaxPackedBytes = 256 << 20;

template <typename T>
std::vector<typename flatbuffers::Vector<T>::return_type> List(
    const flatbuffers::Vector<T>* list) {
  if (list == nullptr) return {};
  return {list->begin(), list->end()};
}

// A model may list labels in several languages; the first is its default.
absl::StatusOr<Labels> ReadLabels(const schema::TensorNotes& tensor,
                                  const std::vector<File>& packed) {
  for (const schema::PackedFile* file : List(tensor.files())) {
    if (file->role() != schema::FileRole::AxisLabels &&
        file->role() != schema::FileRole::ValueLabels) {
      continue;
    }
    const std::string name = flatbuffers::GetString(file->name());
    for (const File& each : packed) {
      if (each.path == name) return InFile(name, Labels::Parse(each.bytes));
    }
    return InFile(name, absl::InvalidArgumentError("not packed in the model"));
  }
  return Labels();
}

TensorNotes ReadTensor(const schema::TensorNotes& tensor) {
  TensorNotes notes;
  notes.name = absl::AsciiStrToLower(flatbuffers::GetString(tensor.name()));
  for (const schema::Processing* processing : List(tensor.processing())) {
    const schema::Normalization* step = processing->step_as_Normalization();
    if (step != nullptr && !List(step->mean()).empty() &&
        !List(step->std()).empty()) {
      notes.normalization = {List(step->mean()), List(step->std())};
    }
  }
  if (tensor.content() != nullptr) {
    if (const schema::Audio* audio = tensor.content()->properties_as_Audio()) {
      notes.sample_rate = audio->sample_rate();
      notes.channels = audio->channels();
    }
  }
  return notes;
}

// The metadata's formula takes an output to pixels, and not from them.
Normalization Inverse(const Normalization& given) {
  Normalization inverse;
  for (size_t c = 0; c < std::max(given.mean.size(), given.std.size()); ++c) {
    inverse.std.push_back(1 / given.std[c % given.std.size()]);
    inverse.mean.push_back(-given.mean[c % given.mean.size()] * inverse.std[c]);
  }
  return inverse;
}

const TensorNotes& At(const std::vector<TensorNotes>& list, size_t position) {
  static const TensorNotes& none = *new TensorNotes;
  return position < list.size() ? list[position] : none;
}

}  // namespace

const TensorNotes& Metadata::input(size_t position) const {
  return At(inputs, position);
}

const TensorNotes& Metadata::output(size_t position) const {
  return At(outputs, position);
}

absl::StatusOr<Metadata> ReadMetadata(absl::Span<const uint8_t> notes,
                                      absl::string_view model) {
  absl::StatusOr<std::vector<File>> packed = Unzip(model, kMaxPackedBytes);
  if (absl::IsNotFound(packed.status())) packed.emplace();
  RETURN_IF_ERROR(packed.status());
  Metadata metadata;
  for (const File& file : *packed) {
    if (!absl::StartsWith(file.bytes, "{")) continue;
    if (const auto yolo = ParseYoloNotes(file.bytes); yolo.ok())
      metadata.yolo = *yolo;
  }
  // YOLO's buffer adds nothing, and passes its notes off as a list of labels.
  if (notes.empty() || metadata.yolo.has_value()) return metadata;

  // The copy is aligned, which a buffer within a model need not be.
  const std::vector<uint8_t> bytes(notes.begin(), notes.end());
  flatbuffers::Verifier verifier(bytes.data(), bytes.size());
  if (!schema::VerifyModelNotesBuffer(verifier)) {
    return absl::InvalidArgumentError("damaged");
  }
  const auto subgraphs = List(schema::GetModelNotes(bytes.data())->subgraphs());
  if (subgraphs.empty()) return metadata;
  for (const schema::TensorNotes* input : List(subgraphs[0]->inputs())) {
    metadata.inputs.push_back(ReadTensor(*input));
  }
  for (const schema::TensorNotes* output : List(subgraphs[0]->outputs())) {
    TensorNotes& tensor = metadata.outputs.emplace_back(ReadTensor(*output));
    if (tensor.normalization)
      tensor.normalization = Inverse(*tensor.normalization);
    ASSIGN_OR_RETURN(tensor.labels, ReadLabels(*output, *packed));
  }
  return metadata;
}

}  // namespace glinfer::cli
