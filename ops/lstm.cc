// The LSTMs. With x the input, h the last output and c the cell's state:
//
//   z_gate = normalise(W x + R h + peephole * c) + bias
//   c = logistic(z_forget) * c + logistic(z_input) * activation(z_cell)
//   h = project(logistic(z_output) * activation(c))
//
// The output gate peeps at the new c. Peepholes, normalisation and projection
// are optional, and with no input gate, 1 - the forget gate stands for it. The
// integer kernels follow the same formulas, and round after each step.

#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/context.h"
#include "ops/quantization.h"
#include "ops/sequence.h"

namespace glinfer::ops {
namespace {

constexpr DType kFloat = DType::kFloat32;
constexpr double kGateStep = 0x1p-12;  // Of a gate's input, in integer kernels.

enum Gate { kInputGate, kForgetGate, kCellGate, kOutputGate };

// Where a layer's operands start. Most come one for each gate, in that order.
struct Operands {
  int weights;
  int states;  // h, then c.
  int norms = -1;
  int auxiliary = -1;

  int recurrent() const { return weights + 4; }
  int peephole(Gate gate) const { return weights + 8 + std::min<int>(gate, 2); }
  int biases() const { return weights + 11; }
  int projection() const { return weights + 15; }  // Then its bias.
};

Value Logistic(Value x) { return Apply(Function::kLogistic, {x}); }
Value Tanh(Value x) { return Apply(Function::kTanh, {x}); }
Value Round(Value x) { return Apply(Function::kRoundAway, {x}); }

class Lstm {
 public:
  Lstm(OpContext& op, const Operands& at)
      : op_(op),
        g_(op.g),
        at_(at),
        first_(op.Has(at.weights) ? kInputGate : kForgetGate),
        cells_(op.Stored(at.weights + kOutputGate).dim(0)),
        integer_(IsQuantized(op.input(0))),
        normalised_(at.norms >= 0 && op.Has(at.norms + kForgetGate)) {}

  Value Run(const Pass& pass) {
    const Stack recurrent(op_, ForEachGate(at_.recurrent()));
    const int outputs = op_.Has(at_.projection())
                            ? op_.Stored(at_.projection()).dim(0)
                            : cells_;
    Value h = State(op_, at_.states, pass.batch(), outputs);
    Value c = State(op_, at_.states + 1, pass.batch(), cells_);
    const Value y = pass.Scan(ProjectInputs(pass), {&h, &c}, [&](Value z) {
      z = z + recurrent.Times(h);
      const Value forget = Logistic(GateInput(z, kForgetGate, c));
      const Value input = first_ == kInputGate
                              ? Logistic(GateInput(z, kInputGate, c))
                              : 1 - forget;
      c = UpdateCell(forget * c, input * Activate(GateInput(z, kCellGate, c)));
      h = Output(Logistic(GateInput(z, kOutputGate, c)) * Activate(c));
    });
    KeepState(op_, at_.states, h);
    KeepState(op_, at_.states + 1, c);
    return y;
  }

 private:
  std::vector<int> ForEachGate(int start) const {
    std::vector<int> inputs;
    for (int gate = first_; gate <= kOutputGate; ++gate) {
      inputs.push_back(start + gate);
    }
    return inputs;
  }

  double Scale(const Tensor& tensor) const {
    if (tensor.quantization.scales.size() == 1)
      return tensor.quantization.scales[0];
    g_.Fail(Refusal("an integer LSTM needs one scale for each of its tensors"));
    return 1;
  }

  double StepOf(int gate) const {
    return normalised_ ? Scale(op_.intermediate(gate)) : kGateStep;
  }

  Value Vector(int input) const {
    return g_.Reshape(Weights(op_, input), {cells_});
  }

  // An integer bias counts in steps of `step`, whatever scale it declares.
  Value Bias(int input, int size, Operand step) const {
    const Value bias = g_.Reshape(g_.Cast(op_.Stored(input), kFloat), {size});
    return integer_ ? bias * step : bias;
  }

  Value Activate(Value x) const {
    return integer_ ? Tanh(x) : RecurrentActivation(op_, x);
  }

  // All that does not depend on the state, for all steps and gates at once.
  Value ProjectInputs(const Pass& pass) const {
    Value z = Stack(op_, ForEachGate(at_.weights)).Times(pass.x);
    if (pass.auxiliary) {
      z = z + Stack(op_, ForEachGate(at_.auxiliary)).Times(pass.auxiliary);
    }
    std::vector<Value> biases;
    std::vector<double> steps;
    for (int gate = first_; gate <= kOutputGate; ++gate) {
      const double step =
          integer_ ? Scale(op_.input(0)) * Scale(op_.input(at_.weights + gate))
                   : 1;
      biases.push_back(Bias(at_.biases() + gate, cells_, step));
      if (integer_) steps.push_back(StepOf(gate));
    }
    const int gates = static_cast<int>(biases.size());
    if (!normalised_) z = z + g_.Reshape(g_.Concat(biases, 0), {gates, cells_});
    return integer_ ? RoundTo16Bits(z, g_.Constant(kFloat, {gates, 1}, steps))
                    : z;
  }

  // From z[batch, gates, cells] to what the gate's function takes.
  Value GateInput(Value z, Gate gate, Value c) const {
    const auto rounded = [&](Value x) {
      return integer_ ? RoundTo16Bits(x, StepOf(gate)) : x;
    };
    z = rounded(g_.Reshape(g_.Slice(z, 1, gate - first_, 1), c.shape()));
    if (gate != kCellGate && op_.Has(at_.peephole(gate))) {
      z = rounded(z + Vector(at_.peephole(gate)) * c);
    }
    return normalised_ ? Normalise(z, gate) : z;
  }

  Value Normalise(Value z, Gate gate) const {
    const auto mean = [&](Value x) {
      return g_.Reduce(Function::kAdd, x, {1}, true) / cells_;
    };
    z = z - mean(z);
    const Value variance = mean(z * z);
    const Value weights = Vector(at_.norms + gate);
    if (!integer_) {
      return z * Apply(Function::kRsqrt, {variance + 1e-8}) * weights +
             Bias(at_.biases() + gate, cells_, 1);
    }
    // The variance is a whole number of squared steps, with a guard for none.
    const double scale = Scale(op_.input(at_.norms + gate));
    const double step = StepOf(gate);
    const Value whole = Apply(Function::kFloor, {variance / (step * step)});
    const Value guarded =
        Select(Less(whole, 1), std::max(1.0, std::floor(1e4 * scale)), whole);
    z = Round(z * Apply(Function::kRsqrt, {guarded}) * (1024 / step)) / 1024;
    return RoundTo16Bits(
        z * weights + Bias(at_.biases() + gate, cells_, scale / 1024),
        kGateStep);
  }

  Value UpdateCell(Value kept, Value added) const {
    double clip = op_.options.Float("cell_clip");
    Value c = kept + added;
    if (integer_) {
      const double step = Scale(op_.input(at_.states + 1));
      c = RoundTo16Bits(RoundTo16Bits(kept, step) + added, step);
      clip = std::floor(clip / step) * step;
    }
    return clip > 0 ? Clamp(NanAs(c, clip), -clip, clip) : c;
  }

  Value Project(Value hidden, double step) const {
    const int weights = at_.projection();
    const int size = op_.Stored(weights).dim(0);
    const Value h =
        g_.Reshape(Stack(op_, {weights}).Times(hidden), {hidden.dim(0), size});
    return op_.Has(weights + 1) ? h + Bias(weights + 1, size, step) : h;
  }

  Value Output(Value hidden) const {
    if (integer_) return IntegerOutput(hidden);
    if (!op_.Has(at_.projection())) return hidden;
    const double clip = op_.options.Float("proj_clip");
    const Value h = Project(hidden, 1);
    return clip > 0 ? Clamp(NanAs(h, clip), -clip, clip) : h;
  }

  // The hidden value is rounded to int8 by the fifth intermediate. With no
  // projection, those very integers are the state.
  Value IntegerOutput(Value hidden) const {
    const Tensor& state = op_.input(at_.states);
    const double step = Scale(op_.intermediate(4));
    const int zero = ZeroPoint(op_.intermediate(4));
    const auto int8 = [](Value x) { return Clamp(x, -128, 127); };
    Value stored = int8(Round(hidden / step) + zero);
    if (op_.Has(at_.projection())) {
      // On this path the kernel gives the zero point the opposite sign.
      hidden = (int8(Round(hidden / step) - zero) + zero) * step;
      const Value h =
          Project(hidden, step * Scale(op_.input(at_.projection())));
      stored = int8(Round(h / Scale(state)) + ZeroPoint(state));
      const double clip = std::min(
          std::floor(op_.options.Float("proj_clip") / Scale(op_.output())),
          127.0);
      if (clip > 0) stored = Clamp(stored, -clip, clip);
    }
    return (stored - ZeroPoint(state)) * Scale(state);
  }

  OpContext& op_;
  Builder& g_;
  const Operands at_;
  const Gate first_;
  const int cells_;
  const bool integer_;
  const bool normalised_;
};

// One step of the oldest form, whose one matrix takes x and h together. It puts
// out h, c and its two temporaries.
absl::Status BasicLstm(OpContext& op) {
  Builder& g = op.g;
  REQUIRE(op.input_count() == 5 && op.output_count() == 4,
          "its basic form takes five inputs and has four outputs");
  const Value both = g.Concat({op.In(0), op.In(1)}, 1);
  const auto [batch, depth] = both.dims<2>();
  const int cells = op.In(1).dim(1);
  const Factor weights = op.FactorOf(2);
  REQUIRE(op.Dims(2) == Shape({op.Size(int64_t{4} * cells), depth}), "weights ",
          ToString(op.Dims(2)), " do not fit its inputs");
  Value z = g.Contract(g.Reshape(both, {batch, 1, depth}), weights.values, 1) *
            weights.scale;
  const Value bias = g.Reshape(g.Cast(op.Stored(3), kFloat), {4 * cells});
  z = IsQuantized(op.input(0))
          ? RoundTo16Bits(z + bias * Scales(g, op.input(3), {}), kGateStep)
          : z + bias;
  const auto gate = [&](int i) { return g.Slice(z, 1, i * cells, cells); };
  const Value c = Logistic(gate(0)) * Tanh(gate(1)) +
                  Logistic(gate(2)) * State(op, 4, batch, cells);
  const Value h = Logistic(gate(3)) * Tanh(c);
  if (op.input(1).is_variable) RETURN_IF_ERROR(op.SetVariable(1, h));
  if (op.input(4).is_variable) RETURN_IF_ERROR(op.SetVariable(4, c));
  RETURN_IF_ERROR(op.Out(h, 0));
  RETURN_IF_ERROR(op.Out(c, 1));
  RETURN_IF_ERROR(op.Out(both, 2));
  return op.Out(z, 3);
}

absl::Status ForwardLstm(OpContext& op) {
  const int kernel =
      op.options.Has("kernel_type") ? op.options.Int("kernel_type") : 0;
  if (kernel == 1) return BasicLstm(op);
  REQUIRE(kernel == 0 && op.output_count() == 1, "its kernel type is unknown");
  const bool integer = IsQuantized(op.input(0));
  REQUIRE(!integer || (op.input(0).type == TensorType::kInt8 &&
                       op.intermediate(5).quantization.scales.empty()),
          "of the integer forms, only int8 with 16-bit gates is supported");
  const Value y = Forward(op, [&](const Pass& pass) {
    return Lstm(op, {1, 18, 20}).Run(pass);
  });
  // The integer kernel copies the state, whatever scale the output declares.
  return integer ? op.OutStored(Quantize(op.g, op.input(18), DType::kInt8, y))
                 : op.Out(y);
}

absl::Status BidirectionalLstm(OpContext& op) {
  return OutBothWays(op, 39, op.Has(40 + kForgetGate), [&](const Pass& pass) {
    const Operands forward = {1, 35, -1, 40};
    const Operands backward = {18, 37, -1, 44};
    return Lstm(op, pass.backward ? backward : forward).Run(pass);
  });
}

}  // namespace

std::vector<OpDef> LstmOps() {
  const Field cell_clip = {"cell_clip", Field::kFloat, 1};
  const Field proj_clip = {"proj_clip", Field::kFloat, 2};
  return {
      OpDef(16, "LSTM", 4, ForwardLstm)
          .Inputs(1, 24)
          .Outputs(1, 4)
          .Types(kReals)
          .With(14, {ActivationField(0),
                     cell_clip,
                     proj_clip,
                     {"kernel_type", Field::kEnum, 3},
                     AsymmetricField(4)})
          .Limits("integer gates have 16 bits; the basic form keeps its state "
                  "only in variable tensors"),
      OpDef(44, "UNIDIRECTIONAL_SEQUENCE_LSTM", 4, ForwardLstm)
          .Inputs(1, 24)
          .Types(kReals)
          .With(71, {ActivationField(0),
                     cell_clip,
                     proj_clip,
                     {"time_major", Field::kBool, 3},
                     AsymmetricField(4),
                     {"diagonal_recurrent_tensors", Field::kUnused, 5}}),
      OpDef(52, "BIDIRECTIONAL_SEQUENCE_LSTM", 3, BidirectionalLstm)
          .Inputs(1, 48)
          .Outputs(1, 2)
          .Types(kFloats)
          .With(69, {ActivationField(0),
                     cell_clip,
                     proj_clip,
                     {"merge_outputs", Field::kBool, 3},
                     {"time_major", Field::kBool, 4, 1},
                     AsymmetricField(5)}),
  };
}

}  // namespace glinfer::ops
