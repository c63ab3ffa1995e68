#include "ops/window.h"

#include <algorithm>
#include <string>

#include "ops/limits.h"

namespace glinfer::ops {

Window MakeWindow(OpContext& op, char axis, int input, int taps) {
  const std::string dilation_name = std::string("dilation_") + axis;
  const int padding = op.options.Int("padding");
  const int stride = op.options.Int(std::string("stride_") + axis);
  const int dilation =
      !op.options.Has(dilation_name) || op.options.List(dilation_name).empty()
          ? 1
          : op.options.Int(dilation_name);
  const int64_t span = (int64_t{taps} - 1) * dilation + 1;
  const bool same = padding == static_cast<int>(Padding::kSame);
  if (!same && padding != static_cast<int>(Padding::kValid)) {
    op.g.Fail(Refusal("padding ", padding, " is unknown"));
    return {};
  }
  if (std::min({taps, stride, dilation}) < 1 || input < 0 ||
      std::max<int64_t>(span, stride) > kMaxTensorElements / 2 ||
      (!same && span >= int64_t{input} + 2 * int64_t{stride})) {
    op.g.Fail(Refusal("a window of ", taps, " with stride ", stride,
                      " and dilation ", dilation, " cannot slide over ",
                      input));
    return {};
  }
  const int64_t positions =
      same ? CeilDiv(input, stride) : (input - span + stride) / stride;
  const int64_t overhang = (positions - 1) * stride + span - input;
  return {input,
          taps,
          stride,
          dilation,
          static_cast<int>(std::max<int64_t>(overhang, 0) / 2),
          op.Size(positions)};
}

}  // namespace glinfer::ops
