// The geometry that convolutions and pools share.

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

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_WINDOW_H_
