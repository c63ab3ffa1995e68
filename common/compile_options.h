// What a caller may choose about how a graph is compiled.

#ifndef GLINFER_COMMON_COMPILE_OPTIONS_H_
#define GLINFER_COMMON_COMPILE_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "common/storage.h"

namespace glinfer {

enum class Precision : uint8_t {
  kFp32,
  // Weights and activations are stored as halves, and products are taken in
  // half precision. Sums, statistics and the graph's ends stay in fp32.
  kFp16,
};

// An output that is a kWrite into the memory of an input. A second input is
// that memory afterwards. All three are indices of the graph's ends.
struct InPlace {
  int input;
  int output;
  int updated_input;
};

struct CompileOptions {
  Precision precision = Precision::kFp32;
  // Whether to use forms that are faster but right only for some values: halves
  // under kFp16, and Winograd's convolution. Their kernels raise a flag on any
  // other value, and the run must then repeat without them.
  bool fast_forms = true;
  // kBuffer or kTexture. By default the device decides.
  std::optional<Memory> activations;
  // Above zero, schedules are timed on the device for about this long, unless
  // the cache holds the result of at least as long a search.
  double tune_seconds = 0;

  // How each input and output is held, in row-major order with no padding.
  // Those past the end of a list are in buffers.
  std::vector<Storage> inputs;
  std::vector<Storage> outputs;
  std::vector<InPlace> in_place;  // Set by compiler::MakeRoutine.
};

}  // namespace glinfer

#endif  // GLINFER_COMMON_COMPILE_OPTIONS_H_
