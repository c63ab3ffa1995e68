#include "cli/decoders/evidence.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "cli/formats/files.h"

namespace glinfer::cli {

bool HasShape(const Output& output, const Shape& pattern) {
  return absl::c_equal(output.shape, pattern, [](int size, int wanted) {
    return wanted < 0 ? size > 0 : size == wanted;
  });
}

const Output* Evidence::Find(const Shape& pattern) const {
  for (const Output& output : outputs) {
    if (HasShape(output, pattern)) return &output;
  }
  return nullptr;
}

absl::StatusOr<Labels> Findings::UseLabels(const Evidence& evidence, int output,
                                           int count) {
  used_labels = true;
  const Labels& labels = evidence.labels(output);
  if (count == 0) return labels;
  absl::StatusOr<Labels> fitted = labels.ForClasses(count);
  if (fitted.ok() || !evidence.options.labels.empty()) {
    return InFile("--labels", std::move(fitted));
  }
  notes.push_back(absl::StrCat("ignoring the labels in the model's metadata: ",
                               fitted.status().message()));
  return Labels();
}

Photo* Findings::NewPicture(const Evidence& evidence, int output) {
  if (evidence.scene.photo == nullptr || !evidence.options.draws)
    return nullptr;
  return &pictures.emplace(output, *evidence.scene.photo).first->second;
}

}  // namespace glinfer::cli
