// Prints docs/operators.md from the op table. With --options, prints the
// options of the builtins as CSV instead, for the test that compares them with
// LiteRT's.

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "ops/limits.h"
#include "ops/op_table.h"

namespace glinfer::ops {
namespace {

constexpr char kPage[] = R"(# Operators

<!-- Generated: bazel run //ops:operators_doc > docs/operators.md -->

glinfer runs $0 builtin ops and $1 custom ones. `glinfer inspect MODEL` lists
the nodes of a model that would be refused, each with its reason. A version past
the one listed here is refused, and so is an option that is not known.

## Types

| In the tables | Tensors | Computed in |
|---|---|---|
| float | float32, float16 | float32 |
| quantized | uint8, int8 and int16 with scales, per tensor or per channel | float32, then rounded and clamped as the output demands |
| integer | int32, int16, int8, uint8, int64 | int32 |
| bool | bool | |
| complex | complex64 | float32 |
| uint16, uint32 | uint16, uint32 | Only their bits are used |

- Weights may also be int4, int2, blockwise or sparse, or arrive at run time.
  Narrow weights stay narrow in GPU memory; sparse ones are expanded on loading.
- A quantized op is within one step of the reference kernel. QUANTIZE,
  convolutions, matrix products and 8-bit arithmetic round as XNNPACK does, so that
  deep networks of them do not drift from the CPU's default path. Sums of 8-bit
  products are exact at any length.
- With integer weights on float activations, the activations stay float. The CPU
  rounds them to 8 bits, so glinfer is nearer to the unquantized model.
- An int64 never wraps. A constant past 32 bits refuses its node, and an input or
  a result past 32 bits fails the run on the GPU, which the delegate then repeats
  on the CPU. The biases of int16 models are exempt.
- An index out of range, or an integer division by zero, fails the run where it
  does on the CPU. No read leaves its tensor.
- The fused activations are RELU, RELU_N1_TO_1 and RELU6. Recurrent ops also take
  TANH.
- A *static* operand follows from constants and from the shapes of other tensors.

## Edge values

The CPU's reference, optimized and XNNPACK kernels disagree at many edges. glinfer
gives the answer of one of them, and where the last two both give a NaN or an
infinity, so does glinfer. `testing/edge_oracle.py` holds every op to that rule.

- Elementwise ADD, SUB, MUL, DIV, SQRT, FLOOR_DIV and FLOOR_MOD give the CPU's float
  to the last bit. So does POW of whole numbers, up to a result of 2^24.
- A GPU may flush subnormal floats, those under 1.2e-38, to zero, as XNNPACK does.
- A sum takes its terms in an order of its own, so its last bits may differ.

glinfer does not follow the CPU in these accidents of its kernels:

| Case | glinfer gives |
|---|---|
| A result past the largest float, in a node that XNNPACK usually takes but leaves to a kernel that saturates | The infinity |
| REDUCE_MAX and REDUCE_MIN of a row with a NaN, where the optimized kernel forgets the values before it | NaN if it comes last, and otherwise the extreme of the other values |
| The minimum or maximum of a REDUCE_WINDOW with a NaN, where the CPU forgets the values up to it | NaN |
| Boxes with equal scores in non-max suppression | The first box |
| ARG_MAX and ARG_MIN of a row with a NaN, where the x86 kernel may miss the extreme | The extreme of the other values |
| A huge value or a NaN in LOCAL_RESPONSE_NORMALIZATION, which the CPU carries on to later channels | A change only within its window |
| An infinity or a NaN in RFFT2D | Bins that are not finite, though not always the CPU's |
| QUANTIZE to int16 past 2^31 steps, and an integer POW that overflows | The nearest int16, and the low 32 bits |

## Builtin ops

| Op | Code | Newest version | Types | Limits |
|---|---|---|---|---|
$2
## Custom ops

| Op | Types | Limits |
|---|---|---|
$3
## Ops that stay on the CPU

The delegate leaves these to the interpreter, with every node that works on
strings or whose input shapes depend on data. The other front ends refuse them.

| Op | Code | Reason |
|---|---|---|
$4
## Limits of a model

| What | Limit |
|---|---|
$5)";

std::string TypeList(TypeSet types) {
  constexpr const char* kNames[] = {"float", "quantized", "integer",
                                    "bool",  "complex",   "uint16, uint32"};
  std::vector<std::string> names;
  for (size_t bit = 0; bit < std::size(kNames); ++bit) {
    if (((types >> bit) & 1) != 0) names.emplace_back(kNames[bit]);
  }
  return absl::StrJoin(names, ", ");
}

template <typename... Cells>
std::string Row(const Cells&... cells) {
  return absl::StrCat("|", absl::StrCat(" ", cells, " |")..., "\n");
}

std::string LimitRows() {
  return Row("Bytes in the file", kMaxFileBytes) +
         Row("Files in a bundle", kMaxBundledFiles) +
         Row("Subgraphs", kMaxSubgraphs) + Row("Nodes", kMaxNodes) +
         Row("Tensors", kMaxTensors) + Row("Rank of a tensor", kMaxTensorRank) +
         Row("Elements in a tensor", kMaxTensorElements) +
         Row("Elements in a sparse tensor", kMaxSparseElements) +
         Row("Levels of composites, loops and branches", kMaxNesting);
}

std::string Page() {
  std::vector<OpDef> ops = AllOps();
  std::sort(ops.begin(), ops.end(), [](const OpDef& a, const OpDef& b) {
    return std::string(a.name) < b.name;
  });
  std::vector<std::string> builtin;
  std::vector<std::string> custom;
  std::string refused;
  for (const OpDef& op : ops) {
    if (op.lower == nullptr) {
      refused += Row(op.name, op.code, op.limits);
    } else if (op.code == kCustomCode) {
      custom.push_back(Row(op.name, TypeList(op.types), op.limits));
    } else {
      builtin.push_back(
          Row(op.name, op.code, op.max_version, TypeList(op.types), op.limits));
    }
  }
  return absl::Substitute(kPage, builtin.size(), custom.size(),
                          absl::StrJoin(builtin, ""), absl::StrJoin(custom, ""),
                          refused, LimitRows());
}

std::string OptionRows() {
  constexpr const char* kKinds[] = {"bool",  "int",    "float", "enum",  "mode",
                                    "ints",  "floats", "text",  "bytes", "long",
                                    "longs", "longs",  "longs", "unused"};
  std::string rows = "op,tag,name,kind,slot,omitted\n";
  for (const OpDef& op : AllOps()) {
    if (op.code == kCustomCode) continue;
    for (const Field& field : op.format.fields) {
      absl::StrAppend(&rows, op.name, ",", op.format.tag, ",", field.name, ",",
                      kKinds[field.kind], ",", field.slot, ",", field.omitted,
                      "\n");
    }
  }
  return rows;
}

}  // namespace
}  // namespace glinfer::ops

int main(int argc, char** argv) {
  const bool options = argc > 1 && std::string(argv[1]) == "--options";
  std::cout << (options ? glinfer::ops::OptionRows() : glinfer::ops::Page());
}
