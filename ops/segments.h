// Folds over the rows that share an id, from which scatters are built.

#ifndef GLINFER_OPS_SEGMENTS_H_
#define GLINFER_OPS_SEGMENTS_H_

#include "common/builder.h"

namespace glinfer::ops {

// result[s, c] folds data[i, c] over the i that have ids[i] == s.
Value FoldSegments(Builder& g, Function fold, Value data, Value ids,
                   int segments);

// For each of `size` places, as [size, 1], the last i at which positions[i]
// names that place. It is negative if there is none.
Value LastWriters(Builder& g, Value positions, int size);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_SEGMENTS_H_
