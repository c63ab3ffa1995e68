#include "image/mask_graph.h"

#include "absl/strings/str_cat.h"
#include "common/resize.h"
#include "image/texel.h"

namespace glinfer {
namespace {

// [1, h, w, c] -> [1, h, w, 1]
Value Mask(Builder& g, Value x, const TextureOutput& output) {
  const auto fold = [&](Function function, Value v) {
    return g.Reduce(function, v, {3}, /*keep_dims=*/true);
  };
  if (output.kind == MaskKind::kArgmax) {
    const Value number =
        g.Cast(g.Iota(x.shape(), Axes(x.shape())[3]), DType::kFloat32);
    return fold(Function::kMin, Select(Equal(x, fold(Function::kMax, x)),
                                       number, x.dim(3) - 1));
  }
  const Value channel = g.Slice(x, 3, output.channel, 1);
  switch (output.kind) {
    case MaskKind::kSigmoid:
      return Apply(Function::kLogistic, {channel});
    case MaskKind::kSoftmax:
      // The bound keeps the sum finite where the share rounds to 0 anyway.
      return 1 / fold(Function::kAdd,
                      Apply(Function::kExp, {Min(x - channel, 60)}));
    default:
      return channel;
  }
}

}  // namespace

Storage StorageOf(const TextureOutput& output) {
  return TextureStorage(output.texel, output.width);
}

Value BuildTextureOutput(Builder& g, Value x, const TextureOutput& output) {
  if (!x) return x;
  if (x.rank() < 2 || x.rank() > 4 || (x.rank() > 2 && x.dim(0) != 1)) {
    return g.Fail(absl::InvalidArgumentError(absl::StrCat(
        "wanted a model output of [1, h, w, c], [1, h, w] or [h, w] for a "
        "texture, but was given ",
        ToString(x.shape()))));
  }
  g.SetLabel("texture output");
  x = g.Cast(x, DType::kFloat32);
  if (x.rank() < 4) {
    x = g.Reshape(x, {1, x.dim(-2), x.dim(-1), 1});
  } else if (output.nchw) {
    x = g.Transpose(x, {0, 2, 3, 1});
  }
  const bool is_class = output.kind == MaskKind::kArgmax;
  if (output.channel < 0 || output.channel >= x.dim(3)) {
    return g.Fail(absl::InvalidArgumentError(
        absl::StrCat("wanted channel ", output.channel, " of an output with ",
                     x.dim(3), " channels")));
  }
  if (is_class && ElementOf(output.texel) == DType::kUint8 && x.dim(3) > 256) {
    return g.Fail(absl::InvalidArgumentError(absl::StrCat(
        "wanted at most 256 classes for an 8-bit texture, but was given ",
        x.dim(3))));
  }

  x = Mask(g, x, output);
  const Shape small = {1, x.dim(1), x.dim(2), 1};
  const Coords at = Axes(small);
  x = g.View(x, small,
             {0, output.flip ? small[1] - 1 - at[1] : at[1],
              output.mirror ? small[2] - 1 - at[2] : at[2], 0});
  x = Resize(
      g.Broadcast(x, {1, small[1], small[2], 4}), output.height, output.width,
      {is_class ? ResizeFilter::kNearestRound : ResizeFilter::kBilinear});
  // Storing a float rounds and saturates it to a normalised byte.
  if (is_class || output.texel != Texel::kUnorm8)
    x = Saturate(x, ElementOf(output.texel));
  return g.Reshape(x, {output.height, output.width, 4});
}

}  // namespace glinfer
