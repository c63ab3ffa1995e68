// Results that are a tensor with a part replaced. Where the tensor is a state
// or a loop's variable, only that part is written.

#ifndef GLINFER_OPS_UPDATE_H_
#define GLINFER_OPS_UPDATE_H_

#include <vector>

#include "common/builder.h"

namespace glinfer::ops {

// `x`, with `update` in it from the int32 scalars `starts` on, of which there
// is one for each axis. A start at which the update would not fit is clamped,
// but fails the run if `x` is a state.
Value UpdateSlice(Value x, Value update, const std::vector<Value>& starts);

// The same along one axis.
Value UpdateSlice(Value x, Value update, int axis, Value start);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_UPDATE_H_
