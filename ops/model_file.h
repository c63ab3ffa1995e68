// Reads a .tflite file.

#ifndef GLINFER_OPS_MODEL_FILE_H_
#define GLINFER_OPS_MODEL_FILE_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ops/subgraph.h"

namespace glinfer::ops {

// An entry point, which gives names to a subgraph's inputs and outputs.
struct Signature {
  struct Port {
    std::string name;
    int tensor = 0;
  };
  std::string key;
  int subgraph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct ModelFile {
  std::vector<Subgraph> subgraphs;  // Never empty; the first is the main one.
  std::vector<Signature> signatures;
  // Named buffers, such as "TFLITE_METADATA". The files that this one refers to
  // are in a zip archive at the end of the model's bytes.
  std::map<std::string, Bytes> metadata;
};

// Verifies the file and every index in it. The result borrows from `file`,
// which must be aligned to 4 bytes. An op that we do not support is no error
// here: lowering refuses it.
absl::StatusOr<ModelFile> ReadModelFile(Bytes file);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_MODEL_FILE_H_
