// Matches the user's files to a model's inputs, and reads them.

#ifndef GLINFER_CLI_INPUTS_H_
#define GLINFER_CLI_INPUTS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/commands.h"
#include "cli/formats/file_type.h"
#include "cli/formats/files.h"
#include "cli/formats/metadata.h"
#include "cli/tensors.h"
#include "common/status_macros.h"
#include "runtime/model.h"

namespace glinfer::cli {

struct PhotoFile {
  // Calls `parse` with the file's bytes.
  template <typename T>
  absl::StatusOr<T> Parse(absl::StatusOr<T> (*parse)(absl::string_view)) const {
    if (bytes != nullptr) return InFile(path, parse(*bytes));
    ASSIGN_OR_RETURN(const std::string read, ReadFile(path, CheckFileType));
    return InFile(path, parse(read));
  }

  std::string path;
  // Null for one of many, which is read when its turn comes.
  std::shared_ptr<const std::string> bytes = nullptr;
};

// One run of the model. Each input has a photo or else an array.
struct Job {
  std::string name;  // The path of the first input.
  Buffers arrays;
  std::map<int, PhotoFile> photos = {};      // By input.
  std::optional<double> start_seconds = {};  // For a stretch of a long sound.
};

struct Jobs {
  std::vector<Job> list;  // Never empty.
  // Whether results are laid out as for many, which those of a folder always
  // are.
  bool many = false;
};

// One job, unless a model with one input is given several photos, a folder or a
// long sound. Files with no name go, in order, to the inputs that are left.
// Axes that the model leaves open are resized to those of arrays and sounds.
absl::StatusOr<Jobs> FindJobs(const Arguments& arguments,
                              const Metadata& metadata, Model& model);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_INPUTS_H_
