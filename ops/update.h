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

// Where the rows of a scatter go in `x`. Of the rows that aim at one place,
// only the last is written.
class RowWrites {
 public:
  // `targets` has a place for each row, or -1 for one outside `x`. `positions`
  // is [places, width], with the row-major position in `x` of each element.
  RowWrites(Value x, Value targets, Value positions);

  // False if there are too many rows to compare each with all the others.
  explicit operator bool() const { return static_cast<bool>(positions_); }
  // For each row, the last one that has its target.
  Value last() const { return last_; }
  // What `x` holds where each row goes.
  Value OldRows() const;
  // Says that `result` is `x` with these rows in it.
  void Note(Value result, Value rows) const;

 private:
  Value x_;
  Value targets_;
  Value last_;
  Value positions_;  // [rows, width]
};

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_UPDATE_H_
