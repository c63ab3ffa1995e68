// Tells what a file is from its first bytes, whatever its name.

#ifndef GLINFER_CLI_FORMATS_FILE_TYPE_H_
#define GLINFER_CLI_FORMATS_FILE_TYPE_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace glinfer::cli {

enum class FileType { kJpeg, kPng, kBmp, kWebp, kWav, kNpy, kNpz };

// For any other type, the error names it and says what to do.
absl::StatusOr<FileType> TypeOfFile(absl::string_view start);

inline absl::Status CheckFileType(absl::string_view start) {
  return TypeOfFile(start).status();
}

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_FILE_TYPE_H_
