// Resizing images, for TFLite's RESIZE ops and for the image layer alike.

#ifndef GLINFER_COMMON_RESIZE_H_
#define GLINFER_COMMON_RESIZE_H_

#include "common/builder.h"
#include "common/resize_options.h"

namespace glinfer {

// [n, h, w, c] -> [n, height, width, c]. The nearest filters keep the type, and
// the others give float32. Past the edges, the border repeats.
Value Resize(Value x, int height, int width, const ResizeOptions& options);

}  // namespace glinfer

#endif  // GLINFER_COMMON_RESIZE_H_
