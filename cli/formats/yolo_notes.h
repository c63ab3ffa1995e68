// What the exporter of YOLO models says of them, in a file that it packs into
// the model or leaves beside it. That file is JSON, YAML or a Python literal.

#ifndef GLINFER_CLI_FORMATS_YOLO_NOTES_H_
#define GLINFER_CLI_FORMATS_YOLO_NOTES_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "cli/formats/labels.h"

namespace glinfer::cli {

struct YoloNotes {
  std::string task;  // Such as "detect", "segment" or "pose". May be empty.
  Labels labels;
  int points = 0;      // Of each detection.
  int point_size = 0;  // 2 for x and y, or 3 with a score.
};

absl::StatusOr<YoloNotes> ParseYoloNotes(absl::string_view text);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_YOLO_NOTES_H_
