// The geometry that convolutions, pools, paddings and warps share.

#ifndef GLINFER_OPS_WINDOW_H_
#define GLINFER_OPS_WINDOW_H_

#include "common/index.h"
#include "ops/context.h"

namespace glinfer::ops {

// A window that slides along one axis.
struct Window {
  // Where `tap` lies in the input when the window is at `position`.
  Index At(const Index& position, const Index& tap) const {
    return position * stride + tap * dilation - padding;
  }

  int input = 0;  // The size of the axis that the window slides over.
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  int padding = 0;  // Before the input.
  int positions = 0;
};

// The window along `axis`, which is 'd', 'h' or 'w', from the options
// "padding", "stride_<axis>" and, if the op has it, "dilation_<axis>". Bad
// options fail the builder and give a harmless window.
Window MakeWindow(OpContext& op, char axis, int input, int taps);

// A view of `x` that gives the scalar `outside` where `at` leaves it.
Value ViewOr(Builder& g, Value x, const Shape& shape, const Coords& at,
             Value outside);

// Which of `size` elements lies at `position`, when they stand `step` apart.
// Between them, the result is outside [0, size).
Index Undilate(const Index& position, int step, int size);

// image[n, h, w, c] at the points x[n, ..., 1] and y[n, ..., 1], which count in
// pixels and are not NaN. The image is surrounded by zeros.
Value SampleBilinear(Value image, Value x, Value y);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_WINDOW_H_
