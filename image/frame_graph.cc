#include "image/frame_graph.h"

#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "image/planes.h"
#include "image/texel.h"

// Each model pixel is the mean of the frame's pixels around its position, under
// a triangle filter as wide as the step between model pixels. That is Pillow's
// bilinear resize, and it holds for a turned region too, since the filter stays
// square to the frame. Values have the axes [y, x, channel, tap y, tap x].

namespace glinfer {
namespace {

constexpr int kMaxFrameSide = 1 << 15;
constexpr int kPlacementFloats = sizeof(AxisPlacement) / sizeof(float);

Value Floor(Value x) { return Apply(Function::kFloor, {x}); }
Value Magnitude(Value x) { return Apply(Function::kAbs, {x}); }

Value Coordinate(Builder& g, const Shape& shape, int axis) {
  return g.Cast(g.Iota(shape, Axes(shape)[axis]), DType::kFloat32);
}

// The filter along one axis of the frame, for each element of a shape.
class AxisFilter {
 public:
  AxisFilter(Value placement, int axis, Shape shape)
      : placement_(placement), axis_(axis), shape_(std::move(shape)) {
    Builder& g = placement.builder();
    last_ = Field(offsetof(AxisPlacement, last));
    exact_ = Coordinate(g, shape_, 1) * Field(offsetof(AxisPlacement, per_x)) +
             Coordinate(g, shape_, 0) * Field(offsetof(AxisPlacement, per_y)) +
             Field(offsetof(AxisPlacement, origin));
    at_ = Clamp(exact_, -0.5, last_ + 0.5);
    radius_ = Field(offsetof(AxisPlacement, radius));
    slope_ = Field(offsetof(AxisPlacement, inverse_radius));
    first_ = Max(Floor(at_ - radius_) + 1, 0);
  }

  // The frame pixel at each tap.
  Value Pixel() const {
    return first_ + Coordinate(placement_.builder(), shape_, 4 - axis_);
  }

  // Its weight, which is 0 past the frame's edge.
  Value Weight() const {
    const Value pixel = Pixel();
    return Max(Min(1 - Magnitude(pixel - at_) * slope_, last_ + 1 - pixel), 0);
  }

  // The sum of the weights: an arithmetic series on each side of the centre.
  Value TotalWeight() const {
    const Value end = Min(Floor(at_ + radius_), last_);
    const Value middle = Floor(at_);
    const Value before = middle - first_ + 1;
    const Value after = end - middle;
    return before + after -
           (before * (at_ - (first_ + middle) * 0.5) +
            after * ((middle + 1 + end) * 0.5 - at_)) *
               slope_;
  }

  // False in the bars and outside the frame.
  Value Visible() const {
    const Value own = Coordinate(placement_.builder(), shape_, 1 - axis_);
    return And(
        Equal(exact_, at_),
        And(LessEqual(Field(offsetof(AxisPlacement, content_begin)), own),
            Less(own, Field(offsetof(AxisPlacement, content_end)))));
  }

 private:
  Value Field(size_t offset) const {
    return placement_.builder().View(
        placement_, shape_, {axis_, static_cast<int>(offset / sizeof(float))});
  }

  Value placement_;
  int axis_;  // 0 for x and 1 for y.
  Shape shape_;
  Value last_, exact_, at_, radius_, slope_, first_;
};

Value PerChannel(Builder& g, double red, double green, double blue) {
  return g.Constant(DType::kFloat32, {3}, {red, green, blue});
}

struct Luma {
  double red, green, blue;
};

Luma LumaOf(YuvMatrix matrix) {
  return matrix == YuvMatrix::kBt601 ? Luma{0.299, 0.587, 0.114}
                                     : Luma{0.2126, 0.7152, 0.0722};
}

Value YuvToRgb(Value y, Value u, Value v, const ImageInput& input) {
  Builder& g = y.builder();
  const auto [red, green, blue] = LumaOf(input.yuv_matrix);
  const double gain = input.full_range ? 2 : 2 * 255.0 / 224;
  const double u_to_blue = gain * (1 - blue);
  const double v_to_red = gain * (1 - red);
  if (!input.full_range) y = (y - 16) * (255.0 / 219);
  return Saturate(
      y + (u - 128) * PerChannel(g, 0, -u_to_blue * blue / green, u_to_blue) +
          (v - 128) * PerChannel(g, v_to_red, -v_to_red * red / green, 0),
      DType::kUint8);
}

// [height, width, channels] of the frame's colour, in its own order. It is
// bytes, or floats from 0 to 1 where a texture gives it directly.
Value Picture(const std::vector<Value>& planes, const ImageInput& input) {
  if (input.format < PixelFormat::kYuyv) return planes[0];
  Builder& g = planes[0].builder();
  const Shape shape = {input.height, input.width, 3};
  const Index y = Axes(shape)[0];
  const Index x = Axes(shape)[1];
  const auto read = [&](int plane, Coords at) {
    const Value sample = g.View(planes[plane], shape, std::move(at));
    return IsFloat(sample.type()) ? sample * 255
                                  : g.Cast(sample, DType::kFloat32);
  };
  if (input.format == PixelFormat::kYuyv) {
    return YuvToRgb(read(0, {y, x / 2, x % 2 * 2}), read(0, {y, x / 2, 1}),
                    read(0, {y, x / 2, 3}), input);
  }
  const bool planar = input.format == PixelFormat::kI420;
  const Value first = read(1, {y / 2, x / 2, 0});
  const Value second = read(planar ? 2 : 1, {y / 2, x / 2, planar ? 0 : 1});
  const bool v_first = input.format == PixelFormat::kNv21;
  return YuvToRgb(read(0, {y, x, 0}), v_first ? second : first,
                  v_first ? first : second, input);
}

Value Fetch(Value picture, Value column, Value row) {
  Builder& g = picture.builder();
  const Shape shape = column.shape();
  return g.Cast(
      g.Gather(picture, shape,
               {g.Cast(column, DType::kInt32), g.Cast(row, DType::kInt32)},
               {Builder::Lookup(shape, 1), Builder::Lookup(shape, 0),
                Axes(shape)[2]}),
      DType::kFloat32);
}

// [h, w, 1, 3 or 4] in the frame's order -> [h, w, channels] in the model's.
Value ToModelChannels(Value x, int channels, const ImageInput& input) {
  Builder& g = x.builder();
  const auto [height, width, given] = x.dims<3>();
  const bool blue_first = input.format == PixelFormat::kBgra;
  if (channels == 1) {
    if (given == 1) return x;
    const auto [red, green, blue] = LumaOf(YuvMatrix::kBt601);
    return g.Slice(x, 2, 0, 1) * (blue_first ? blue : red) +
           g.Slice(x, 2, 1, 1) * green +
           g.Slice(x, 2, 2, 1) * (blue_first ? red : blue);
  }
  const Shape shape = {height, width, channels};
  Coords at = Axes(shape);
  if (blue_first != input.bgr) at[2] = (6 - at[2]) % 4;  // 2, 1, 0, 3.
  if (given == 1) at[2] = at[2] / 3;                     // 0, 0, 0, outside.
  return g.View(x, shape, at, /*fill=*/255);
}

absl::Status Check(const ImageInput& input, const ModelInput& model) {
  if (input.width < 1 || input.width > kMaxFrameSide || input.height < 1 ||
      input.height > kMaxFrameSide) {
    return absl::InvalidArgumentError(
        absl::StrCat("wanted a frame with sides from 1 to ", kMaxFrameSide,
                     ", but was given ", input.width, "x", input.height));
  }
  if (input.source >= FrameSource::kExternalTexture &&
      input.format != PixelFormat::kRgba) {
    return absl::InvalidArgumentError(
        "the driver converts an external texture or EGLImage, so its format "
        "must be RGBA");
  }
  const Shape& shape = model.shape;
  if (shape.size() == 3 || (shape.size() == 4 && shape[0] == 1)) {
    const int channels = shape.end()[input.nchw ? -3 : -1];
    if (Elements(shape) > 0 &&
        (channels == 1 || channels == 3 || channels == 4)) {
      return absl::OkStatus();
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "wanted a model input of ", input.nchw ? "[1, c, h, w]" : "[1, h, w, c]",
      " with 1, 3 or 4 channels, but was given ", ToString(shape)));
}

}  // namespace

Extent ModelExtent(const Shape& shape, bool nchw) {
  const auto end = shape.end() - (nchw ? 0 : 1);
  return {end[-1], end[-2]};
}

std::vector<Storage> StoragesOf(const ImageInput& input) {
  std::vector<Storage> storages;
  for (const PlaneShape& plane :
       PlanesOf(input.format, {input.width, input.height})) {
    Storage& storage = storages.emplace_back();
    if (input.source == FrameSource::kHost) continue;
    storage = TextureStorage(Texel::kUnorm8, plane.width);
    storage.channels = plane.channels;
    if (input.source != FrameSource::kTexture) {
      storage.memory = Memory::kExternalTexture;
    }
  }
  storages.emplace_back();
  return storages;
}

Value BuildImageInput(Builder& g, const ImageInput& input,
                      const ModelInput& model) {
  if (absl::Status bad = Check(input, model); !bad.ok()) return g.Fail(bad);
  g.SetLabel("image input");
  std::vector<Value> planes;
  for (const auto [width, height, channels] :
       PlanesOf(input.format, {input.width, input.height})) {
    const bool in_texture = input.source != FrameSource::kHost;
    planes.push_back(in_texture
                         ? g.Input(DType::kFloat32, {height, width, 4})
                         : g.Input(DType::kUint8, {height, width, channels}));
  }
  const Value placement = g.Input(DType::kFloat32, {2, kPlacementFloats});

  const Extent size = ModelExtent(model.shape, input.nchw);
  const int channels = model.shape.end()[input.nchw ? -3 : -1];
  const bool with_alpha = channels == 4 && input.format <= PixelFormat::kBgra;
  const int sampled = input.format == PixelFormat::kGrey ? 1
                      : with_alpha                       ? 4
                                                         : 3;
  const Extent taps = FilterTaps(input, size);
  const Shape kept = {size.height, size.width, sampled};
  const Shape all = {size.height, size.width, sampled, taps.height, taps.width};

  const AxisFilter tap_x(placement, 0, all);
  const AxisFilter tap_y(placement, 1, all);
  const Value picture = Picture(planes, input);
  Value x = g.Contract(Fetch(picture, tap_x.Pixel(), tap_y.Pixel()),
                       tap_x.Weight() * tap_y.Weight(), 2);
  if (IsFloat(picture.type())) x = x * 255;
  const AxisFilter along_x(placement, 0, kept);
  const AxisFilter along_y(placement, 1, kept);
  x = Select(And(along_x.Visible(), along_y.Visible()),
             x / (along_x.TotalWeight() * along_y.TotalWeight()), 0);

  x = ToModelChannels(x, channels, input);
  const auto per_channel = [&](const std::array<float, 4>& values) {
    return g.Constant(
        DType::kFloat32, {channels},
        std::vector<double>(values.begin(), values.begin() + channels));
  };
  x = (x - per_channel(input.mean)) * per_channel(input.scale);
  if (!IsFloat(model.type) && model.scale != 0) {
    x = x * (1.0 / model.scale) + model.zero_point;
  }
  if (input.nchw) x = g.Transpose(x, {2, 0, 1});
  return g.Reshape(Saturate(x, model.type), model.shape);
}

}  // namespace glinfer
