#include "shaders/print.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/base/casts.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "shaders/code.h"
#include "shaders/skeletons.h"
#include "shaders/storage.h"

namespace glinfer::shaders {
namespace {

using ir::Register;

class Printer {
 public:
  Printer(const ir::Shader& shader, const DeviceInfo& device)
      : shader_(shader), device_(device), storage_(shader, device, code_) {
    code_.NameVariable(ir::kThread, "thread");
    code_.NameVariable(ir::kGroup, "group");
  }

  std::optional<std::string> Run() {
    Write(shader_.body);
    if (is_guarded_) code_.Line("raise_guard();");
    if (code_.overflowed()) return std::nullopt;
    return Expand(
        kKernelSkeleton,
        {{"EXTENSIONS", storage_.Extensions()},
         {"THREADS", absl::StrCat(shader_.threads)},
         {"SYNC", device_.barrier_orders_shared
                      ? "barrier()"
                      : "memoryBarrierShared(); barrier()"},
         {"DECLARATIONS", absl::StrCat(MayRunInSlices() ? kFirstGroup : "",
                                       storage_.Declarations())},
         {"DEFINITIONS", code_.definitions()},
         {"GROUP", GroupNumber()},
         {"BODY", code_.text()}});
  }

 private:
  // ---- The grid. See gl::Dispatch::slices.

  static constexpr char kFirstGroup[] =
      "layout(location = 0) uniform uvec2 first_group;\n";

  bool MayRunInSlices() const { return device_.flush_interval != 0; }

  std::string GroupNumber() const {
    const ir::Grid grid(shader_.groups, device_.max_groups);
    const char* const id = MayRunInSlices()
                               ? "(gl_WorkGroupID.xy + first_group)"
                               : "gl_WorkGroupID";
    if (grid.y == 1) return absl::StrCat(id, ".x");
    return absl::StrCat("min(", id, ".y * ", grid.x, "u + ", id, ".x, ",
                        shader_.groups - 1, "u)");
  }

  // ---- Registers.

  const std::string& Name(Register x) const { return names_[x.id]; }

  void SetName(Register x, std::string name) {
    names_.resize(std::max<size_t>(names_.size(), x.id + 1));
    names_[x.id] = std::move(name);
  }

  // `x` with four lanes if `as_vector`, and otherwise as it is.
  std::string Widened(Register x, bool as_vector = true) const {
    if (x.type.is_vector || !as_vector) return Name(x);
    return absl::StrCat(TypeName({x.type.is_integer, true}), "(", Name(x), ")");
  }

  // ---- Expressions. Each gives the text of a value of `type`.

  std::string Text(const ir::Literal& literal, ir::Type type) {
    return LiteralText(literal.value, type.is_integer);
  }

  std::string Text(const ir::IndexValue& value, ir::Type) {
    return code_.Int(value.index);
  }

  std::string Text(const ir::Call& call, ir::Type type) {
    const bool on_integers = call.operands.back().type.is_integer;
    if (call.function == Function::kBitcast) {
      return absl::StrCat(on_integers ? "intBitsToFloat(" : "floatBitsToInt(",
                          Name(call.operands[0]), ")");
    }
    const FunctionInfo& info = Info(call.function);
    const absl::string_view glsl =
        on_integers ? info.integer_glsl : info.float_glsl;
    // Operators take any mix of scalars and vectors, and most of GLSL's own
    // functions take scalars. The rest need vectors.
    bool needs_vectors = false;
    if (call.function > Function::kMul) {
      const std::vector<std::string> definitions = GlslDefinitions(glsl);
      for (const std::string& text : definitions) code_.Define(text);
      needs_vectors = type.is_vector || !definitions.empty() ||
                      absl::StrContains(glsl, "vec4");
    }
    const auto operand = [&](size_t i) {
      return Widened(call.operands[std::min(i, call.operands.size() - 1)],
                     needs_vectors);
    };
    const std::string text = absl::StrReplaceAll(
        glsl, {{"$a", operand(0)}, {"$b", operand(1)}, {"$c", operand(2)}});
    return needs_vectors && !type.is_vector ? "(" + text + ").x" : text;
  }

  std::string Text(const ir::Cast& cast, ir::Type type) {
    const std::string& x = Name(cast.operand);
    if (cast.to == DType::kFloat16) {
      return (cast.is_guarded ? RoundedToHalf(code_, x)
                              : code_.Import("nearest_half(vec4(" + x + "))")) +
             (type.is_vector ? "" : ".x");
    }
    const char* name = TypeName(type);
    if (cast.to == DType::kFloat32 || cast.to == DType::kInt32)
      return absl::StrCat(name, "(", x, ")");
    if (IsFloat(cast.from)) return absl::StrCat("trunc(", x, ")");
    // A narrower integer wraps.
    const auto bias = static_cast<int>(-Lowest(cast.to));
    return absl::StrCat(name, "((", TypeName({true, type.is_vector}), "(", x,
                        ") + ", bias, " & ", (1 << DeviceBits(cast.to)) - 1,
                        ") - ", bias, ")");
  }

  std::string Text(const ir::Exact& exact, ir::Type) {
    return absl::StrCat("exact(", Name(exact.operand), ")");
  }

  std::string Text(const ir::Lane& lane, ir::Type) {
    return Name(lane.operand) + "." + "xyzw"[lane.lane];
  }

  std::string Text(const ir::Vector& vector, ir::Type type) {
    std::vector<std::string> lanes;
    for (const Register lane : vector.lanes) lanes.push_back(Name(lane));
    return absl::StrCat(TypeName(type), "(", absl::StrJoin(lanes, ", "), ")");
  }

  std::string Text(const ir::Choose& choose, ir::Type type) {
    const std::string if_true = Widened(choose.if_true, type.is_vector);
    const std::string if_false = Widened(choose.if_false, type.is_vector);
    std::vector<std::string> tests;
    for (const ir::Condition& condition : choose.conditions)
      tests.push_back(code_.Test(condition));
    if (tests.size() == 1) {
      return absl::StrCat(code_.Let("bool", tests[0]), " ? ", if_true, " : ",
                          if_false);
    }
    // One driver gets mix() wrong where some of its tests are constant.
    for (size_t i = 0; i < tests.size(); ++i) {
      const auto lane = [&](Register x) {
        return x.type.is_vector ? Name(x) + "." + "xyzw"[i] : Name(x);
      };
      tests[i] =
          absl::StrCat(code_.Let("bool", tests[i]), " ? ", lane(choose.if_true),
                       " : ", lane(choose.if_false));
    }
    return absl::StrCat(TypeName(type), "(", absl::StrJoin(tests, ", "), ")");
  }

  std::string Text(const ir::Load& load, ir::Type type) {
    const ir::Array& array = shader_.arrays[load.array];
    return type.is_vector ? storage_.Texel(array, load.index)
                          : storage_.Element(array, load.index);
  }

  // ---- Statements.

  void Write(const ir::Block& block) {
    for (const ir::Statement& statement : block)
      std::visit([&](const auto& kind) { this->Write(kind); }, statement.kind);
  }

  void Write(const ir::Let& let) {
    const ir::Type type = let.result.type;
    std::string text = std::visit(
        [&](const auto& kind) { return Text(kind, type); }, let.expression);
    const bool is_short = std::holds_alternative<ir::Literal>(let.expression) ||
                          std::holds_alternative<ir::Lane>(let.expression);
    SetName(let.result, is_short ? text : code_.Declare(type, "v", text));
  }

  void Write(const ir::Declare& declare) {
    const ir::Type type = declare.accumulator.type;
    const std::string start = absl::StrCat(
        TypeName(type), "(", LiteralText(declare.start, type.is_integer), ")");
    SetName(declare.accumulator, code_.Declare(type, "sum", start));
  }

  void Write(const ir::Accumulate& add) {
    const std::string& sum = Name(add.accumulator);
    if (add.fold == Function::kAdd) {
      return code_.Line(sum, " += ", Name(add.term),
                        add.factor ? " * " + Name(*add.factor) : "", ";");
    }
    const ir::Call call{add.fold, {add.accumulator, add.term}};
    code_.Line(sum, " = ", Text(call, add.accumulator.type), ";");
  }

  void Write(const ir::Store& store) {
    const ir::Array& array = shader_.arrays[store.array];
    storage_.Store(array, store.index, Widened(store.value, !array.is_scalar));
  }

  void Write(const ir::NameIndex& name) {
    code_.NameVariable(name.variable, code_.Let("int", code_.Int(name.index)));
  }

  void Write(const ir::Lookup& lookup) {
    code_.NameVariable(
        lookup.variable,
        code_.Let("int", absl::StrCat("clamp(", Name(lookup.value), ", -",
                                      lookup.most, ", ", lookup.most, ")")));
  }

  void Write(const ir::Loop& loop) {
    const std::string start = code_.Let("int", code_.Int(loop.start));
    const std::string end =
        loop.hides_end ? Unfoldable(loop.end) : absl::StrCat(loop.end);
    const bool turns_once = loop.start.lo() + loop.step >= loop.end;
    const std::string k = turns_once ? start : code_.FreshName("k");
    code_.NameVariable(loop.variable, k);
    code_.Block(turns_once
                    ? absl::StrCat("if (", start, " < ", end, ")")
                    : absl::StrCat("for (int ", k, " = ", start, "; ", k, " < ",
                                   end, "; ", k, " += ", loop.step, ")"),
                [&] { Write(loop.body); });
  }

  void Write(const ir::If& branch) {
    code_.Block(absl::StrCat("if (", code_.Test(branch.condition), ")"),
                [&] { Write(branch.body); });
  }

  void Write(const ir::IfAny& branch) {
    code_.Block(
        absl::StrCat(branch.value.type.is_vector ? "if (vec4(0.0)" : "if (0.0",
                     " != ", Name(branch.value), ")"),
        [&] { Write(branch.body); });
  }

  void Write(const ir::Barrier&) { code_.Line("sync();"); }

  void Write(const ir::Guard& guard) {
    if (!std::exchange(is_guarded_, true)) {
      const auto limit = absl::bit_cast<uint32_t>(float{kGuardLimit});
      code_.Define(Expand(kGuardSkeleton, {{"LIMIT", absl::StrCat(limit)}}));
    }
    const std::string test = code_.Test(guard.condition);
    code_.Line("watch(", Widened(guard.value), ", ", test, ", ",
               code_.Int(guard.lanes), ");");
  }

  void Write(const ir::Sort& sort) {
    code_.Define(Expand(kSortPairsSkeleton, {}));
    const std::string network = Expand(
        kSortStepSkeleton, {{"KEYS", absl::StrCat(sort.start)},
                            {"TAGS", absl::StrCat(sort.start + sort.size)},
                            {"ROW", absl::StrCat(sort.row)},
                            {"FIRST_RUN", absl::StrCat(sort.sorted_run)},
                            {"PAIRS", absl::StrCat(sort.size / 2)},
                            {"THREADS", absl::StrCat(shader_.threads)}});
    code_.Line(absl::StripSuffix(network, "\n"));
  }

  void Write(const ir::Fourier& fourier) {
    code_.Define(Expand(kFourierTurnsSkeleton, {}));
    const std::string passes = Expand(
        kFourierStepSkeleton, {{"FROM", absl::StrCat(fourier.from)},
                               {"TO", absl::StrCat(fourier.to)},
                               {"SIZE", absl::StrCat(fourier.size)},
                               {"ROW", absl::StrCat(fourier.row)},
                               {"HALVES", fourier.halves() ? "true" : "false"},
                               {"THREADS", absl::StrCat(shader_.threads)}});
    code_.Line(absl::StripSuffix(passes, "\n"));
  }

  const ir::Shader& shader_;
  const DeviceInfo& device_;
  Code code_;
  StoragePrinter storage_;
  std::vector<std::string> names_;  // Of each register.
  bool is_guarded_ = false;
};

}  // namespace

std::optional<std::string> Print(const ir::Shader& shader,
                                 const DeviceInfo& device) {
  return Printer(shader, device).Run();
}

}  // namespace glinfer::shaders
