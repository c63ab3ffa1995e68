// The orientation in which a camera stored a photo.

#ifndef GLINFER_CLI_FORMATS_EXIF_H_
#define GLINFER_CLI_FORMATS_EXIF_H_

#include "absl/strings/string_view.h"
#include "cli/formats/file_type.h"

namespace glinfer::cli {

// The value of the EXIF orientation tag, 1 to 8. It is 1, which is upright, if
// the file has none.
int Orientation(absl::string_view file, FileType type);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_EXIF_H_
