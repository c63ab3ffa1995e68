// Zip archives: .npz files, and the files that a model carries at its end.

#ifndef GLINFER_CLI_FORMATS_ZIP_H_
#define GLINFER_CLI_FORMATS_ZIP_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "cli/formats/files.h"

namespace glinfer::cli {

// The files in the archive that ends `bytes`, in their order. It is an error if
// they hold more than `limit` bytes together, and kNotFound if there is no
// archive.
absl::StatusOr<std::vector<File>> Unzip(absl::string_view bytes, size_t limit);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_ZIP_H_
