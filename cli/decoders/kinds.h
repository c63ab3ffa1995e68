// Turns a model's outputs into what people want to see. Each kind of output is
// one row of a table: a function that recognises it, and one that decodes it.
// Each family's source file ends with its own rows.

#ifndef GLINFER_CLI_DECODERS_KINDS_H_
#define GLINFER_CLI_DECODERS_KINDS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/decoders/evidence.h"

namespace glinfer::cli {

// How well an output suits a kind, from worst to best.
enum class Match {
  kNo,
  kIfAsked,  // It can be decoded so, but nothing suggests that.
  kByValues,
  kByShape,
  kByLabels,
  kByMetadata,
};

struct Kind {
  enum Scope {
    kEachOutput,
    kFirstOutput,
    kWholeModel,  // It reads several outputs, and the rest mean nothing alone.
  };

  const char* name;
  const char* needs;  // The outputs that it takes, in words.
  Match (*match)(const Evidence&, int output);
  // Is called only for an output that matches.
  absl::Status (*decode)(const Evidence&, int output, Findings&);
  Scope scope = kEachOutput;
  // The pixel range that such models take, if they agree on one. `match` must
  // then go by shapes alone.
  std::optional<Normalization> input_range = {};
};

std::vector<Kind> BoxKinds();
std::vector<Kind> YoloKinds();
std::vector<Kind> PointKinds();
std::vector<Kind> MaskKinds();
std::vector<Kind> ImageKinds();
std::vector<Kind> ClassKinds();

// Those of all kinds, and "none".
std::vector<std::string> KindNames();

// The pixel range that goes with the model's kind. The outputs need no values.
std::optional<Normalization> UsualInputRange(const Evidence& evidence);

absl::StatusOr<Findings> Interpret(const Evidence& evidence);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_DECODERS_KINDS_H_
