// Matrix products.

#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "ops/context.h"
#include "ops/families.h"
#include "ops/quantization.h"

namespace glinfer::ops {
namespace {

// The shuffled format stores tiles of 4 rows by 16 columns, each of whose bytes
// is already centred, as an int8.
Factor ShuffledWeights(OpContext& op, int co, int ci) {
  Builder& g = op.g;
  const Value tiles = g.Reshape(op.Stored(1), {co / 4, ci / 16, 4, 16});
  const Value rows = g.Reshape(g.Transpose(tiles, {0, 2, 1, 3}), {co, ci});
  return {g.Cast(g.Cast(rows, DType::kInt8), DType::kFloat32),
          Scales(g, op.input(1), {}), &op.input(1)};
}

// `x`, rounded to int4 in blocks along its rows. The scale of a block is the
// least power of two that brings its values within `range` steps of zero.
Value RoundInBlocks(OpContext& op, Value x, int block, float range) {
  Builder& g = op.g;
  const int count = op.Size(Elements(x.shape()) / block);
  const Value blocks = g.Reshape(x, {count, block});
  const Value largest = g.Reshape(
      g.ReduceLast(Function::kMax, Apply(Function::kAbs, {blocks}), 1),
      {count, 1});
  // Exponents give the scale within a factor of two, with no inexact division.
  constexpr int kExponentBits = 0x7F800000;
  const Value exponent = Apply(
      Function::kBitAnd, {g.Bitcast(largest, DType::kInt32), kExponentBits});
  const Value low = Max(g.Bitcast(exponent, DType::kFloat32) *
                            std::ldexp(1.0, -std::ilogb(range)),
                        std::numeric_limits<float>::min());
  const Value scale = Select(LessEqual(largest, low * range), low, low * 2);
  const Value steps = Apply(Function::kRoundEven, {blocks / scale});
  return g.Reshape(Clamp(steps, -8, 7) * scale, x.shape());
}

// A quant_spec names a contract that changes what the operands mean. In the one
// that exists, int2 weights lie halfway between the integers, and the input is
// rounded to int4.
absl::Status ApplyQuantSpec(OpContext& op, Factor& x, Factor& weights) {
  constexpr int kBlock = 32;
  const absl::Span<const double> list = op.options.List("quant_spec");
  if (list.empty()) return absl::OkStatus();
  const std::vector<uint8_t> bytes(list.begin(), list.end());
  ASSIGN_OR_RETURN(const FlexEntry name, ReadFlexEntry(bytes, "spec"));
  REQUIRE(name.text == "cint2_fp32_int4_e8m0_drq", "its quant_spec \"",
          absl::CHexEscape(name.text), "\" is unknown");
  ASSIGN_OR_RETURN(const FlexEntry entry, ReadFlexEntry(bytes, "act_dilation"));
  const auto dilation = static_cast<float>(entry.number.value_or(-1));
  REQUIRE(dilation >= 0 && std::isfinite(dilation),
          "its quant_spec needs an act_dilation of zero or more");
  const Quantization& q = op.input(1).quantization;
  const bool scales_rows =
      q.scales.size() == 1 || (q.scales.size() > 1 && q.axis == 0);
  REQUIRE(op.input(0).type == TensorType::kFloat32 &&
              op.input(1).type == TensorType::kInt2 && q.block_size == 0 &&
              scales_rows && weights.values.dim(1) % kBlock == 0,
          "its quant_spec needs a float32 input, and scaled int2 weights whose "
          "rows are a multiple of 32 long");
  x.values = RoundInBlocks(op, x.values, kBlock, 7 + dilation);
  weights.values = op.g.Cast(op.Stored(1), DType::kFloat32) + 0.5;
  return absl::OkStatus();
}

absl::Status FullyConnected(OpContext& op) {
  Builder& g = op.g;
  Factor x = op.FactorOf(0);
  const auto [co, ci] = op.Stored(1).dims<2>();
  const int format = op.options.Int("weights_format");
  REQUIRE(format == 0 || format == 1, "weights format ", format, " is unknown");
  Factor weights =
      format == 0 ? op.FactorOf(1, 0) : ShuffledWeights(op, co, ci);

  Shape rows = x.values.shape();
  const bool keep = op.options.Bool("keep_num_dims");
  REQUIRE(
      ci > 0 && Elements(rows) % ci == 0 && (!keep || x.values.dim(-1) == ci),
      "the weights ", ToString(op.Dims(1)), " do not fit ", ToString(rows));
  RETURN_IF_ERROR(ApplyQuantSpec(op, x, weights));
  if (!keep) rows = {op.Size(Elements(rows) / ci), ci};
  Shape all = rows;
  all.insert(all.end() - 1, co);
  Coords at = Axes(all);
  at.erase(at.end() - 2);
  const Value sum = SumProducts(x, g.View(g.Reshape(x.values, rows), all, at),
                                weights, weights.values, 1);
  // The shuffled format's kernel has a second output, as scratch memory.
  RETURN_IF_ERROR(op.OutStored(op.Stored(0), 1));
  return op.OutSum(sum, x.scale * weights.scale, 2);
}

// `x` as [batches..., 1, 1, k], but with its other axis at `place` in the ones.
Value MatrixOperand(Builder& g, Value x, bool summed_last, int place) {
  Shape shape = x.shape();
  const int kept = x.dim(summed_last ? -2 : -1);
  shape.resize(shape.size() - 2);
  shape.insert(shape.end(), {place == 0 ? kept : 1, place == 1 ? kept : 1,
                             x.dim(summed_last ? -1 : -2)});
  Coords at = Axes(shape);
  at.erase(at.end() - 2 - place);
  if (!summed_last) std::swap(at.end()[-1], at.end()[-2]);
  return g.View(x, shape, at);
}

absl::Status BatchMatMul(OpContext& op) {
  const bool adjoint_b = op.options.Bool("adj_y");
  const Factor a = op.FactorOf(0);
  const Factor b = op.FactorOf(1, op.Stored(1).rank() - (adjoint_b ? 2 : 1));
  REQUIRE(a.values.rank() >= 2 && b.values.rank() >= 2,
          "its inputs must have rank 2 or more");
  const Value rows =
      MatrixOperand(op.g, a.values, !op.options.Bool("adj_x"), 0);
  const Value columns = MatrixOperand(op.g, b.values, adjoint_b, 1);
  REQUIRE(rows.dim(-1) == columns.dim(-1), "cannot multiply ",
          ToString(op.Dims(0)), " by ", ToString(op.Dims(1)));
  if (op.output().type == TensorType::kInt32) {
    // The plain sum of products, which can outgrow the 24 bits of a float32.
    return op.Out(op.g.Contract(op.g.Cast(rows, DType::kInt32),
                                op.g.Cast(columns, DType::kInt32), 1));
  }
  return op.OutSum(SumProducts(a, rows, b, columns, 1), a.scale * b.scale,
                   /*bias=*/2);
}

}  // namespace

std::vector<OpDef> MatMulOps() {
  return {
      OpDef(9, "FULLY_CONNECTED", 18, FullyConnected)
          .Inputs(2, 3)
          .Outputs(1, 2)
          .Types(kReals)
          .With(8, {ActivationField(0),
                    {"weights_format", Field::kEnum, 1},
                    {"keep_num_dims", Field::kBool, 2},
                    {"asymmetric_quantize_inputs", Field::kBool, 3},
                    Field{"quantized_bias_type", Field::kEnum, 4}.Since(11),
                    Field{"quant_spec", Field::kBytes, 5}.Since(15)}),
      OpDef(126, "BATCH_MATMUL", 6, BatchMatMul)
          .Inputs(2)
          .Types(kReals)
          .With(101, {{"adj_x", Field::kBool, 0},
                      {"adj_y", Field::kBool, 1},
                      {"asymmetric_quantize_inputs", Field::kUnused, 2}}),
  };
}

}  // namespace glinfer::ops
