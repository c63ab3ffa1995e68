// Models past these limits are refused before anything of their size is made.

#ifndef GLINFER_OPS_LIMITS_H_
#define GLINFER_OPS_LIMITS_H_

#include <cstdint>

namespace glinfer::ops {

inline constexpr int64_t kMaxFileBytes = int64_t{1} << 33;
inline constexpr int kMaxBundledFiles = 1024;
inline constexpr int kMaxSubgraphs = 4096;
inline constexpr int kMaxNodes = 100'000;  // With composites written out.
inline constexpr int kMaxTensors = 400'000;
inline constexpr int kMaxTensorRank = 8;
inline constexpr int64_t kMaxTensorElements = int64_t{1} << 30;
inline constexpr int64_t kMaxSparseElements = int64_t{1} << 26;
inline constexpr int kMaxNesting = 8;  // Of composites, loops and branches.
// Of a loop whose shapes change, and which is therefore written out.
inline constexpr int kMaxWrittenTurns = 1024;

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_LIMITS_H_
