// Rewrites large 3x3 convolutions by Winograd's F(4x4, 3x3), which takes 36
// multiplications for 16 results in place of 144.

#ifndef GLINFER_COMPILER_PASSES_WINOGRAD_H_
#define GLINFER_COMPILER_PASSES_WINOGRAD_H_

#include <optional>

#include "common/device_info.h"
#include "common/graph.h"

namespace glinfer::compiler {

// `graph` with each such convolution as two transforms around a batch of matrix
// products, where that is likely to be faster on `device`. None if it nowhere
// is. Only filters of floats qualify, since sums of integers must stay exact.
std::optional<Graph> UseWinograd(const Graph& graph, const DeviceInfo& device);

}  // namespace glinfer::compiler

#endif  // GLINFER_COMPILER_PASSES_WINOGRAD_H_
