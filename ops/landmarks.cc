// MediaPipe's ops that crop a region around some landmarks, and that take the
// landmarks found in the crop back to the image.
//
// A transform is a [1, 4, 4] matrix. Its first two rows take the point
// (x, y, 0, 1) of the crop to an x and a y in the image.

#include <vector>

#include "absl/algorithm/container.h"
#include "ops/context.h"
#include "ops/families.h"
#include "ops/window.h"

namespace glinfer::ops {
namespace {

// An interpreter does not tell the version of a custom op that it lacks. Shapes
// and options are what tell version 1 apart.
constexpr int kVersion = 2;
constexpr char kOnlyVersion[] = "only version 2";

// Coordinate `row` of where `transform` takes each point.
Value Transformed(Value transform, int row, Value x, Value y) {
  Builder& g = transform.builder();
  const Value matrix = g.Reshape(transform, {4, 4});
  const auto entry = [&](int column) {
    return g.View(matrix, {}, {row, column});
  };
  return entry(0) * x + entry(1) * y + entry(3);
}

// The crop is the box around a subset of the landmarks, turned so that the line
// between two landmarks has a given angle, and then scaled about its centre.
absl::Status LandmarksToTransform(OpContext& op) {
  Builder& g = op.g;
  const Options& options = op.options;
  const Value landmarks = g.Reshape(op.In(0), {op.Stored(0).dims<3>()[1], 3});
  const int left = options.Int("left_rotation_idx");
  const int right = options.Int("right_rotation_idx");
  const std::vector<int> subset = options.Ints("subset_idxs");
  const auto exists = [&](int i) { return i >= 0 && i < landmarks.dim(0); };
  REQUIRE(exists(left) && exists(right) && !subset.empty() &&
              absl::c_all_of(subset, exists),
          "its options must name landmarks below ", landmarks.dim(0));
  const double width = options.Int("output_width");
  const double height = options.Int("output_height");
  REQUIRE(width > 0 && height > 0 && options.Float("scale_x") > 0 &&
              options.Float("scale_y") > 0,
          "its sizes and scales must be positive");

  const auto across = [&](int axis) {
    return g.View(landmarks, {}, {right, axis}) -
           g.View(landmarks, {}, {left, axis});
  };
  const Value angle = options.Float("target_rotation_radians") -
                      Apply(Function::kAtan2, {across(1), across(0)});
  const Value cos = Apply(Function::kCos, {angle});
  const Value sin = Apply(Function::kSin, {angle});

  // One maximum gives all four sides of the box, of which two are negated.
  const Shape sides = {4, op.Size(static_cast<int64_t>(subset.size()))};
  const Value chosen =
      g.Constant(DType::kInt32, {sides[1]},
                 std::vector<double>(subset.begin(), subset.end()));
  const auto coordinate = [&](int axis) {
    return g.Gather(landmarks, sides, {chosen},
                    {Builder::Lookup(sides, 0), axis});
  };
  const Value x = coordinate(0);
  const Value y = coordinate(1);
  const Value turned =
      (cos * x - sin * y) * g.Constant(DType::kFloat32, {4, 1}, {1, -1, 0, 0}) +
      (sin * x + cos * y) * g.Constant(DType::kFloat32, {4, 1}, {0, 0, 1, -1});
  const Value box = g.ReduceLast(Function::kMaxOrNan, turned, 1);
  const auto side = [&](int i) { return g.View(box, {}, {i}); };
  const Value step_x = (side(0) + side(1)) * (options.Float("scale_x") / width);
  const Value step_y =
      (side(2) + side(3)) * (options.Float("scale_y") / height);
  const Value corner_x = (side(0) - side(1) - step_x * width) * 0.5;
  const Value corner_y = (side(2) - side(3) - step_y * height) * 0.5;

  const std::pair<int, Value> entries[] = {
      {0, cos * step_x},
      {1, sin * step_y},
      {3, cos * corner_x + sin * corner_y},
      {4, -sin * step_x},
      {5, cos * step_y},
      {7, cos * corner_y - sin * corner_x}};
  const Shape shape = {1, 4, 4};
  const Value place = g.Iota(shape, Flatten(Axes(shape), shape));
  Value matrix = Select(Or(Equal(place, 10), Equal(place, 15)), 1, 0);
  for (const auto& [at, entry] : entries) {
    matrix = Select(Equal(place, at), entry, matrix);
  }
  return op.Out(matrix);
}

// A third coordinate passes through.
absl::Status TransformLandmarks(OpContext& op) {
  Builder& g = op.g;
  const Value points = op.In(0);
  const auto [batch, count, size] = points.dims<3>();
  REQUIRE(batch == 1 && (size == 2 || size == 3),
          "it takes one list of points with 2 or 3 coordinates");
  const Value x = g.Slice(points, -1, 0, 1);
  const Value y = g.Slice(points, -1, 1, 1);
  const Value axis = g.Iota({size}, Axes({size})[0]);
  return op.Out(
      Select(Equal(axis, 0), Transformed(op.In(1), 0, x, y),
             Select(Equal(axis, 1), Transformed(op.In(1), 1, x, y), points)));
}

// Pixels whose centres fall outside those of the image are zero.
absl::Status TransformImage(OpContext& op) {
  Builder& g = op.g;
  const Value image = op.In(0);
  const auto [batch, height, width, channels] = image.dims<4>();
  REQUIRE(batch == 1, "it takes one image");
  const Shape crop = {1, op.Size(op.options.Int("output_height")),
                      op.Size(op.options.Int("output_width")), 1};
  REQUIRE(Elements(crop) > 0, "it needs an output_height and an output_width");
  const auto centres = [&](int axis) {
    return g.Cast(g.Iota(crop, Axes(crop)[axis]), DType::kFloat32) + 0.5;
  };
  const Value x =
      NanAs(Transformed(op.In(1), 0, centres(2), centres(1)) - 0.5, -1);
  const Value y =
      NanAs(Transformed(op.In(1), 1, centres(2), centres(1)) - 0.5, -1);
  const Value inside =
      And(LessEqual(0, Min(x, y)),
          And(LessEqual(x, width - 1), LessEqual(y, height - 1)));
  return op.Out(Select(inside, SampleBilinear(image, x, y), 0));
}

}  // namespace

std::vector<OpDef> LandmarkOps() {
  return {
      OpDef(kCustomCode, "Landmarks2TransformMatrix", kVersion,
            LandmarksToTransform)
          .Types(kFloats)
          .WithCustom(OptionsFormat::kFlexMap,
                      {{"left_rotation_idx", Field::kInt},
                       {"right_rotation_idx", Field::kInt},
                       {"subset_idxs", Field::kInts},
                       {"target_rotation_radians", Field::kFloat},
                       {"output_height", Field::kInt},
                       {"output_width", Field::kInt},
                       {"scale_x", Field::kFloat},
                       {"scale_y", Field::kFloat}})
          .Limits(kOnlyVersion),
      OpDef(kCustomCode, "TransformLandmarks", kVersion, TransformLandmarks)
          .Inputs(2)
          .Types(kFloats)
          .Limits(kOnlyVersion),
      OpDef(kCustomCode, "TransformTensorBilinear", kVersion, TransformImage)
          .Inputs(2)
          .Types(kFloats)
          .WithCustom(OptionsFormat::kFlexMap, {{"output_height", Field::kInt},
                                                {"output_width", Field::kInt}})
          .Limits(kOnlyVersion),
  };
}

}  // namespace glinfer::ops
