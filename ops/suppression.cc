// Non-max suppression, alone and at the end of a detector.

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "ops/context.h"
#include "ops/ordering.h"
#include "ops/sequence.h"

namespace glinfer::ops {
namespace {

constexpr DType kFloat = DType::kFloat32;

// The score of a box that can no longer be picked.
constexpr double kOut = -std::numeric_limits<double>::infinity();

// The rows of x[n, width] that `which` names, as [which's shape..., width].
Value Rows(Builder& g, Value x, Value which) {
  Shape shape = which.shape();
  shape.push_back(1);
  which = g.Reshape(which, shape);
  shape.back() = x.dim(1);
  return g.Gather(x, shape, {which},
                  {Builder::Lookup(shape, 0), Axes(shape).back()});
}

// Intersection over union, as [rows, n], of boxes[n, 4] with the box that each
// of picked[rows, 1] names. A box is two opposite corners, y before x.
Value Overlap(Builder& g, Value boxes, Value picked) {
  const Shape shape = {picked.dim(0), boxes.dim(0)};
  const auto ends = [&](const std::vector<Value>& lookups, int axis) {
    const Index box =
        lookups.empty() ? Axes(shape)[1] : Builder::Lookup(shape, 0);
    const Value a = g.Gather(boxes, shape, lookups, {box, axis});
    const Value b = g.Gather(boxes, shape, lookups, {box, axis + 2});
    return std::pair(Min(a, b), Max(a, b));
  };
  Value area = g.Scalar(kFloat, 1);
  Value picked_area = area;
  Value both = area;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [lo, hi] = ends({}, axis);
    const auto [picked_lo, picked_hi] = ends({picked}, axis);
    area = area * (hi - lo);
    picked_area = picked_area * (picked_hi - picked_lo);
    both = both * Max(Min(hi, picked_hi) - Max(lo, picked_lo), 0);
  }
  return Select(Less(0, both), both / (area + picked_area - both), 0);
}

// Each is [rows, count]. Once no box is left, the scores are kOut.
struct Picks {
  Value boxes;
  Value scores;

  Value valid() const { return Less(kOut, scores); }
  Value count(Builder& g) const {
    return g.Reduce(Function::kAdd, g.Cast(valid(), DType::kInt32), {0, 1});
  }
};

// In each row of scores[rows, n], picks the best box `count` times. After each
// pick, `rescore` gives the new scores from the old ones and the overlaps.
Picks Suppress(Builder& g, Value boxes, Value scores, int count,
               absl::FunctionRef<Value(Value scores, Value overlap)> rescore) {
  const auto [rows, n] = scores.dims<2>();
  const int steps = std::min(count, n);
  if (!CheckSteps(g, steps)) return {};
  const Value box = g.Iota({n}, Axes({n})[0]);
  std::vector<Value> picks;
  std::vector<Value> bests;
  for (int step = 0; step < steps; ++step) {
    const Value best = g.Reduce(Function::kMax, scores, {1}, true);
    const Value pick = g.Reduce(Function::kMin,
                                Select(Equal(scores, best), box, n), {1}, true);
    scores = Select(Or(Equal(box, pick), Equal(scores, kOut)), kOut,
                    rescore(scores, Overlap(g, boxes, pick)));
    picks.push_back(pick);
    bests.push_back(best);
  }
  const auto joined = [&, rows = rows](const std::vector<Value>& parts,
                                       DType type, double rest) {
    const Value none = g.Fill(type, {rows, count - steps}, rest);
    return parts.empty() ? none : g.Concat({JoinSteps(g, parts, 1), none}, 1);
  };
  return {joined(picks, DType::kInt32, 0), joined(bests, kFloat, kOut)};
}

// With a sixth input, sigma, an overlap also lowers a box's score.
absl::Status NonMaxSuppression(OpContext& op) {
  Builder& g = op.g;
  const bool soft = op.input_count() == 6;
  const Value boxes = op.In(0);
  const auto [n, corners] = boxes.dims<2>();
  const int count = op.Size(op.Int(2));
  REQUIRE(corners == 4 && op.Dims(1) == Shape{n},
          "it takes boxes [n, 4] and scores [n]");
  const Value most_overlap = g.Reshape(op.In(3), {});
  const Value least_score = g.Reshape(op.In(4), {});
  Value decay;
  if (soft) {
    const Value sigma = g.Reshape(op.In(5), {});
    g.Check(Less(sigma, 0), "the sigma of soft suppression is negative");
    decay = Select(Less(0, sigma), -0.5 / sigma, 0);
  }
  const auto above = [&](Value s) {
    return Select(Less(least_score, s), s, kOut);
  };
  const Picks picks =
      Suppress(g, boxes, above(g.Reshape(op.In(1), {1, n})), count,
               [&](Value scores, Value overlap) {
                 if (soft) {
                   scores = above(scores * Apply(Function::kExp,
                                                 {decay * overlap * overlap}));
                 }
                 return Select(Less(overlap, most_overlap), scores, kOut);
               });
  const auto listed = [&](Value x) {
    return g.Reshape(Select(picks.valid(), x, 0), {count});
  };
  RETURN_IF_ERROR(op.Out(listed(picks.boxes), 0));
  if (soft) RETURN_IF_ERROR(op.Out(listed(picks.scores), 1));
  return op.Out(picks.count(g), soft ? 2 : 1);
}

// From offsets against anchors, both as centre and size, to corners [n, 4].
Value DecodeBoxes(OpContext& op) {
  Builder& g = op.g;
  const Value anchors = op.In(2);
  const Shape shape = {anchors.dim(0), 4};
  const Coords i = Axes(shape);
  const auto offset = [&](int first, const char* y, const char* x) {
    const double dy = op.options.Float(y);
    const double dx = op.options.Float(x);
    return g.View(op.In(0), shape, {0, i[0], i[1] % 2 + first}) /
           g.Constant(kFloat, {4}, {dy, dx, dy, dx});
  };
  const Value size = g.View(anchors, shape, {i[0], i[1] % 2 + 2});
  g.Check(Less(size, 0), "an anchor has a negative size");
  const Value centre = offset(0, "y_scale", "x_scale") * size +
                       g.View(anchors, shape, {i[0], i[1] % 2});
  const Value extent =
      Apply(Function::kExp, {offset(2, "h_scale", "w_scale")}) * size;
  return centre + extent * g.Constant(kFloat, {4}, {-0.5, -0.5, 0.5, 0.5});
}

// Each is [detections, classes of one detection], or broadcasts to that.
struct Detections {
  Picks picks;
  Value classes;
  Value scores;
};

using Suppressor = absl::FunctionRef<Picks(Value scores, int count)>;

// Suppresses across classes, by each box's best score in scores[n, classes].
Detections DetectByBox(Builder& g, Value scores, int count, int per_box,
                       Suppressor suppress) {
  const auto [n, classes] = scores.dims<2>();
  const Picks row =
      suppress(g.Reshape(g.Reduce(Function::kMax, scores, {1}), {1, n}), count);
  const Value kept = Rows(g, scores, g.Reshape(row.boxes, {count}));
  const Shape shape = {count, std::min(per_box, classes)};
  const Value best = GreatestFirst(g, kept, shape[1]);
  return {{g.Reshape(row.boxes, {count, 1}), g.Reshape(row.scores, {count, 1})},
          best,
          g.Gather(kept, shape, {best},
                   {Axes(shape)[0], Builder::Lookup(shape, 0)})};
}

// Suppresses within each class, and keeps the best of all that remain.
Detections DetectByClass(Builder& g, Value scores, int count, int per_class,
                         Suppressor suppress) {
  const Picks all = suppress(g.Transpose(scores, {1, 0}), per_class);
  const int total = static_cast<int>(Elements(all.scores.shape()));
  const int kept = std::min(count, total);
  const Value order = g.Reshape(
      GreatestFirst(g, g.Reshape(all.scores, {1, total}), kept), {kept});
  const auto best = [&](Value x) {
    return Rows(g, g.Reshape(x, {total, 1}), order);
  };
  return {{best(all.boxes), best(all.scores)},
          g.Reshape(order / per_class, {kept, 1}),
          best(all.scores)};
}

// Rows past the last detection are zero.
absl::Status DetectionPostProcess(OpContext& op) {
  Builder& g = op.g;
  const Options& options = op.options;
  const auto [batch, n, width] = op.In(0).dims<3>();
  const Value all_scores = op.In(1);
  const int columns = all_scores.dim(-1);
  const int classes = options.Int("num_classes");
  const int count = op.Size(options.Int("max_detections"));
  const int per_box = op.Size(options.Int("max_classes_per_detection"));
  const int per_class = std::min(options.Int("detections_per_class"), count);
  const int rows = op.Size(int64_t{count} * per_box);
  const float most_overlap = options.Float("nms_iou_threshold");
  const bool by_class = options.Bool("use_regular_nms");
  REQUIRE(
      batch == 1 && width >= 4 && op.Dims(2) == Shape({n, 4}) &&
          all_scores.shape() == Shape({1, n, columns}),
      "it takes boxes [1, n, 4], scores [1, n, classes] and anchors [n, 4]");
  REQUIRE(classes > 0 && (columns == classes || columns - 1 == classes),
          columns, " columns of scores do not fit ", classes, " classes");
  REQUIRE(per_box > 0 && most_overlap > 0 && most_overlap <= 1 &&
              (!by_class || op.Size(int64_t{per_class} * classes) > 0),
          "its limits or its overlap threshold are out of range");

  const Value boxes = DecodeBoxes(op);
  const Value scores = g.Slice(g.Reshape(all_scores, {n, columns}), 1,
                               columns - classes, classes);
  const auto suppress = [&](Value s, int picks) {
    s = Select(LessEqual(options.Float("nms_score_threshold"), s), s, kOut);
    return Suppress(g, boxes, s, picks, [&](Value old, Value overlap) {
      return Select(Less(most_overlap, overlap), kOut, old);
    });
  };
  const Detections found =
      by_class ? DetectByClass(g, scores, count, per_class, suppress)
               : DetectByBox(g, scores, count, per_box, suppress);

  // Lays x[detections, classes of one, ...] out in `rows` rows.
  const int stride = by_class ? 1 : per_box;
  const auto listed = [&](Value x, Value valid, const Shape& shape) {
    Coords at = Axes(shape);
    at[0] = at[1] / stride;
    at[1] = at[1] % stride;
    return g.View(Select(valid, x, 0), shape, at, 0);
  };
  const Value valid = found.picks.valid();
  const Value corners =
      Rows(g, boxes, g.Broadcast(found.picks.boxes, found.scores.shape()));
  RETURN_IF_ERROR(op.Out(
      listed(corners, g.Reshape(valid, {valid.dim(0), 1, 1}), {1, rows, 4}),
      0));
  RETURN_IF_ERROR(
      op.Out(listed(g.Cast(found.classes, kFloat), valid, {1, rows}), 1));
  RETURN_IF_ERROR(op.Out(listed(found.scores, valid, {1, rows}), 2));
  return op.Out(g.Reshape(g.Cast(found.picks.count(g), kFloat), {1}), 3);
}

}  // namespace

std::vector<OpDef> SuppressionOps() {
  constexpr char kLimits[] = "picks a constant number of boxes, at most 2,048";
  static_assert(kMaxSteps == 2048);
  return {
      OpDef(120, "NON_MAX_SUPPRESSION_V4", 1, NonMaxSuppression)
          .Inputs(5)
          .Outputs(2)
          .Types(kFloats)
          .Limits(kLimits),
      OpDef(121, "NON_MAX_SUPPRESSION_V5", 1, NonMaxSuppression)
          .Inputs(6)
          .Outputs(3)
          .Types(kFloats)
          .Limits(kLimits),
      OpDef(kCustomCode, "TFLite_Detection_PostProcess", 1,
            DetectionPostProcess)
          .Inputs(3)
          .Outputs(4)
          .Types(kReals)
          .WithCustom(OptionsFormat::kFlexMap,
                      {{"max_detections", Field::kInt},
                       {"max_classes_per_detection", Field::kInt},
                       {"detections_per_class", Field::kInt, 0, 100},
                       {"use_regular_nms", Field::kBool},
                       {"nms_score_threshold", Field::kFloat},
                       {"nms_iou_threshold", Field::kFloat},
                       {"num_classes", Field::kInt},
                       {"y_scale", Field::kFloat},
                       {"x_scale", Field::kFloat},
                       {"h_scale", Field::kFloat},
                       {"w_scale", Field::kFloat}})
          .Limits(kLimits),
  };
}

}  // namespace glinfer::ops
