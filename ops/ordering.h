// Sorts, searches and scans of any length, from the graph's primitives.
//
// Each starts with blocks that a single dispatch can do. Small problems end
// there, and large ones go on in a logarithmic number of passes.

#ifndef GLINFER_OPS_ORDERING_H_
#define GLINFER_OPS_ORDERING_H_

#include <cstdint>

#include "common/builder.h"

namespace glinfer::ops {

// The comparisons or additions that one dispatch may spend on brute force.
inline constexpr int64_t kBruteForceWork = int64_t{1} << 21;

// Where the `count` least of each row of int32 keys[rows, n] stand, least
// first. Equal keys keep their order.
Value LeastFirst(Builder& g, Value keys, int count);

// Where the `count` greatest of each row of x[rows, n] stand, greatest first.
// Equal values keep their order, and NaN comes last.
Value GreatestFirst(Builder& g, Value x, int count);

// For each of `queries`, how many of the ascending int32 keys[n] are at most
// it.
Value CountAtMost(Builder& g, Value keys, Value queries);

// The running fold of `x` along `axis`, each element included. With `keys`,
// which have the shape of `x` and are sorted along the axis, it starts afresh
// wherever the key changes.
Value Scan(Builder& g, Function fold, Value x, int axis, Value keys = {});

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_ORDERING_H_
