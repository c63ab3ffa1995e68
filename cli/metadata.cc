#include "cli/metadata.h"

#include <minizip/unzip.h>

#include <memory>

#include "absl/strings/str_cat.h"
#include "cli/files.h"
#include "cli/metadata_generated.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

constexpr size_t kMaxLabelBytes = 64 << 20;

template <typename T>
std::vector<typename flatbuffers::Vector<T>::return_type> List(
    const flatbuffers::Vector<T>* list) {
  if (list == nullptr) return {};
  return {list->begin(), list->end()};
}

absl::StatusOr<Labels> UnzipLabels(const std::string& path, const char* name) {
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen64(path.c_str()),
                                                    unzClose);
  unz_file_info64 info;
  if (zip == nullptr || unzLocateFile(zip.get(), name, 1) != UNZ_OK ||
      unzGetCurrentFileInfo64(zip.get(), &info, nullptr, 0, nullptr, 0, nullptr,
                              0) != UNZ_OK) {
    return absl::InvalidArgumentError("not packed in the model");
  }
  if (info.uncompressed_size > kMaxLabelBytes) {
    return absl::InvalidArgumentError("larger than the limit of 64 MiB");
  }
  std::string text(info.uncompressed_size, '\0');
  if (unzOpenCurrentFile(zip.get()) != UNZ_OK ||
      unzReadCurrentFile(zip.get(), text.data(), text.size()) !=
          static_cast<int>(text.size()) ||
      unzCloseCurrentFile(zip.get()) != UNZ_OK) {
    return absl::InvalidArgumentError("damaged");
  }
  return Labels::Parse(text);
}

// A model may list labels in several languages; the first is its default.
const char* LabelFile(const schema::TensorNotes& tensor) {
  for (const schema::PackedFile* file : List(tensor.files())) {
    if (file->name() != nullptr &&
        (file->role() == schema::FileRole::AxisLabels ||
         file->role() == schema::FileRole::ValueLabels)) {
      return file->name()->c_str();
    }
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<Metadata> ReadMetadata(absl::Span<const uint8_t> notes,
                                      const std::string& model_path) {
  // The copy is aligned, which a buffer within a model need not be.
  const std::vector<uint8_t> bytes(notes.begin(), notes.end());
  flatbuffers::Verifier verifier(bytes.data(), bytes.size());
  if (!schema::VerifyModelNotesBuffer(verifier)) {
    return absl::InvalidArgumentError("damaged");
  }
  Metadata metadata;
  const auto subgraphs = List(schema::GetModelNotes(bytes.data())->subgraphs());
  if (subgraphs.empty()) return metadata;

  const auto inputs = List(subgraphs[0]->inputs());
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (const schema::Processing* processing : List(inputs[i]->processing())) {
      if (const auto* step = processing->step_as_Normalization()) {
        metadata.normalizations[i] = {List(step->mean()), List(step->std())};
      }
    }
  }
  const auto outputs = List(subgraphs[0]->outputs());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const char* name = LabelFile(*outputs[i]);
    if (name == nullptr) continue;
    ASSIGN_OR_RETURN(metadata.labels[i],
                     InFile(name, UnzipLabels(model_path, name)));
  }
  return metadata;
}

}  // namespace glinfer::cli
