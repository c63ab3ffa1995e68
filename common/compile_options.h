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
};

}  // namespace glinfer

#endif  // GLINFER_COMMON_COMPILE_OPTIONS_H_
