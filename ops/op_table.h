// The table of ops. Each family's source file ends with its own rows, so adding
// an op is one function and one row in that file.

#ifndef GLINFER_OPS_OP_TABLE_H_
#define GLINFER_OPS_OP_TABLE_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "ops/options.h"
#include "ops/subgraph.h"

namespace glinfer::ops {

class OpContext;
using Lowering = absl::Status (*)(OpContext&);

// The types that an op takes, as bits.
using TypeSet = uint32_t;
inline constexpr TypeSet kFloats = 1;      // float32, float16
inline constexpr TypeSet kQuantized = 2;   // Integers that have a scale.
inline constexpr TypeSet kIntegers = 4;    // Integers that have none.
inline constexpr TypeSet kBools = 8;       // bool
inline constexpr TypeSet kComplexes = 16;  // complex64
inline constexpr TypeSet kRawBits = 32;    // uint16, uint32
inline constexpr TypeSet kReals = kFloats | kQuantized;
inline constexpr TypeSet kNumbers = kReals | kIntegers;
inline constexpr TypeSet kAllTypes = kNumbers | kBools;

// The reason for refusing a node whose outputs have no shape before the run.
inline constexpr char kShapeDependsOnData[] =
    "the shape of its output depends on data";

// The option of an op that calls one subgraph, which holds its number.
inline constexpr char kCalleeOption[] = "callee";

// One row:
//
//   OpDef(25, "SOFTMAX", /*max_version=*/4, Softmax)
//       .Types(kReals)
//       .With(9, {{"beta", Field::kFloat, 0}})
//
// Nodes are checked against their row before `lower` is called.
struct OpDef {
  static constexpr int kAny = std::numeric_limits<int>::max();

  OpDef(int code, const char* name, int max_version, Lowering lower);
  OpDef(const OpDef&);
  ~OpDef();

  // The first `least` inputs must be present. The defaults are one and one.
  OpDef& Inputs(int least, int most = 0);
  OpDef& Outputs(int least, int most = 0);
  // The types of input `operand`, which the lowering holds the others to.
  OpDef& Types(TypeSet set, int operand = 0);
  // The options of a builtin, which is member `tag` of the file's union.
  OpDef& With(int tag, std::initializer_list<Field> fields);
  OpDef& WithCustom(OptionsFormat::Encoding encoding,
                    std::initializer_list<Field> fields);
  // What is refused, for the manual.
  OpDef& Limits(std::string text);
  // Marks an op that converters put between a stored constant and its users.
  OpDef& DecodesWeights();

  int code;  // kCustomCode for custom ops, which go by name.
  const char* name;
  int max_version;
  Lowering lower;  // Null for an op that is always refused, for `limits`.
  int min_inputs = 1;
  int max_inputs = 1;
  int min_outputs = 1;
  int max_outputs = 1;
  TypeSet types = kAllTypes;
  int typed_input = 0;
  OptionsFormat format;
  std::string limits;
  bool decodes_weights = false;
};

const std::vector<OpDef>& AllOps();

// The row of `node`, or null.
const OpDef* FindOp(const Node& node);

// The subgraph that `node` calls, if its op has a kCalleeOption.
std::optional<int> CalleeOf(const Node& node);

// "CONV_2D", a custom op's name with unprintable bytes escaped, or a number.
std::string OpName(const Node& node);

// "node 3 (CONV_2D)".
std::string NodeName(const Subgraph& subgraph, int index);

// The options of a node of an interpreter, whose code and name are already set.
// Both the interpreter's struct and the custom bytes may be null.
absl::StatusOr<Options> ReadHostOptions(const Node& node,
                                        const HostStruct& builtin_data,
                                        Bytes custom_data);

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_OP_TABLE_H_
