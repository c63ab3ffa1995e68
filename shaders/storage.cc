#include "shaders/storage.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"

namespace glinfer::shaders {
namespace {

// How a texel of each element type is held.
struct Codec {
  // Between the texel's words ($0) and its register. Narrow integers pass
  // through an ivec4 or a uvec4, which `encode` gets as a uvec4 of masked bits.
  const char* decode;
  const char* encode;
  const char* image_format;
  const char* image_prefix;  // Of sampler, image and vector types.
};

const Codec& CodecOf(DType element) {
  static constexpr const char* kBytes =
      "$0.x | $0.y << 8 | $0.z << 16 | $0.w << 24";
  static constexpr Codec kUnsignedBytes = {
      "vec4(uvec4($0) >> uvec4(0, 8, 16, 24) & 255u)", kBytes, "rgba8ui", "u"};
  // In the order of DType.
  static constexpr Codec kCodecs[] = {
      {"uintBitsToFloat($0)", "floatBitsToUint($0)", "rgba32f", ""},
      {"vec4(unpackHalf2x16($0.x), unpackHalf2x16($0.y))",
       "uvec2(packHalf2x16($0.xy), packHalf2x16($0.zw))", "rgba16f", ""},
      {"ivec4($0)", "uvec4($0)", "rgba32i", "i"},
      {"vec4(ivec4($0.xxyy << uvec4(16, 0, 16, 0)) >> 16)",
       "$0.xz | $0.yw << 16", "rgba16i", "i"},
      {"vec4(ivec4(uvec4($0) << uvec4(24, 16, 8, 0)) >> 24)", kBytes, "rgba8i",
       "i"},
      kUnsignedBytes,
      {"vec4(ivec4(uvec4($0) << uvec4(28, 24, 20, 16)) >> 28)", "", "", ""},
      kUnsignedBytes,
  };
  return kCodecs[static_cast<int>(element)];
}

const char* WordsType(int bits) {
  return bits == 128 ? "uvec4" : bits == 64 ? "uvec2" : "uint";
}

bool HoldsScaledBytes(const Array& array) {
  return array.storage.normalized && !IsFloat(array.element);
}

// A buffer that a shader only reads word by word is declared as words.
bool ReadsEntries(const Array& array, absl::string_view body) {
  return absl::StrContains(body, array.name + "[");
}

const char* ImagePrefix(const Array& array) {
  return array.storage.normalized ? "" : CodecOf(array.element).image_prefix;
}

std::string Pixel(Code& code, const Array& array, const Index& texel) {
  const std::string x = code.Int(texel % array.storage.width);
  return absl::StrCat("ivec2(", x, ", ", code.Int(texel / array.storage.width),
                      ")");
}

// Entry number `index` of a buffer. Some drivers size an array by its largest
// constant index, and then take minutes to compile.
std::string Entry(Code& code, const Array& array, const Index& index) {
  constexpr int kLargestConstantIndex = 4096;
  const bool hides =
      index.is_constant() && index.constant() > kLargestConstantIndex;
  return absl::StrCat(array.name, "[",
                      hides ? Hidden(index.constant()) : code.Int(index), "]");
}

// Word number `word` of a buffer.
std::string Word(Code& code, const Array& array, const Index& word) {
  const int words = array.entry_bits / 32;
  const Index part = word % words;
  if (!part.is_constant())
    return absl::StrCat(array.name, "_word(", code.Int(word), ")");
  const std::string loaded =
      code.Let(WordsType(array.entry_bits), Entry(code, array, word / words));
  return words == 1 ? loaded : loaded + "." + "xyzw"[part.constant()];
}

// The bits of one texel of a buffer.
std::string Bits(Code& code, const Array& array, const Index& texel) {
  const int bits = 4 * DeviceBits(array.element);
  if (bits == 128) return Entry(code, array, texel);
  if (bits == 32) return Word(code, array, texel);
  if (bits == 16) {
    const std::string word = Word(code, array, texel / 2);
    return absl::StrCat(word, " >> ", code.Int(texel % 2 * 16));
  }
  const int texels = array.entry_bits / bits;
  std::string entry =
      code.Let(WordsType(array.entry_bits), Entry(code, array, texel / texels));
  if (texels == 1) return entry;
  const Index half = texel % 2;
  if (half.is_constant()) return entry + (half == 0 ? ".xy" : ".zw");
  return code.Let("uvec2", absl::Substitute("$0 == 0 ? $1.xy : $1.zw",
                                            code.Int(half), entry));
}

Expr Fetch(Code& code, const Array& array, Index texel) {
  texel =
      Clamp(texel, 0, CeilDiv<int64_t>(array.size, 4) - 1) + array.start / 4;
  if (array.storage.memory == Memory::kBuffer) {
    return code.Let(array.type, {absl::Substitute(CodecOf(array.element).decode,
                                                  Bits(code, array, texel)),
                                 true});
  }
  const std::string fetch = absl::StrCat("texelFetch(", array.name, ", ",
                                         Pixel(code, array, texel), ", 0)");
  if (HoldsScaledBytes(array)) {
    return code.Let(array.type,
                    {absl::StrCat("round(", fetch, " * 255.0)"), true});
  }
  return code.Let(array.type, {Vector({fetch}, array.type), true});
}

Expr LoadOne(Code& code, const Array& array, const Index& position) {
  const Index part = position % 4;
  if (array.is_scalar ||
      (!part.is_constant() && DeviceBits(array.element) == 32 &&
       array.storage.memory == Memory::kBuffer)) {
    const std::string word =
        Word(code, array, Clamp(position, 0, array.size - 1) + array.start);
    const char* decode =
        array.type == DType::kInt32 ? "int(" : "uintBitsToFloat(";
    return code.Let(array.type, {absl::StrCat(decode, word, ")")});
  }
  if (!part.is_constant() && DeviceBits(array.element) == 8 &&
      array.storage.memory == Memory::kBuffer) {
    const std::string word =
        Word(code, array,
             Clamp(position / 4, 0, CeilDiv<int64_t>(array.size, 4) - 1) +
                 array.start / 4);
    return code.Let(array.type,
                    {absl::StrCat("float(bitfieldExtract(",
                                  array.element == DType::kInt8 ? "int(" : "(",
                                  word, "), ", code.Int(part * 8), ", 8))")});
  }
  const Expr texel = Fetch(code, array, position / 4);
  if (part.is_constant()) return Lane(texel, static_cast<int>(part.constant()));
  return code.Let(array.type,
                  {absl::StrCat(texel.text, "[", code.Int(part), "]")});
}

void StoreTexel(Code& code, const Array& array, const Index& texel,
                const Expr& x) {
  std::string value = Vector(x, array.type);
  // A store to an image may round towards zero, and that bias adds up over
  // layers.
  if (array.element != array.type && array.storage.memory != Memory::kBuffer)
    value = RoundToHalf(code, {value, true}).text;
  if (array.storage.memory != Memory::kBuffer) {
    code.Line("imageStore(", array.name, ", ", Pixel(code, array, texel), ", ",
              ImagePrefix(array), "vec4(", value,
              HoldsScaledBytes(array) ? ") / 255.0);" : "));");
    return;
  }
  const int bits = DeviceBits(array.element);
  if (array.type == DType::kFloat16 && array.element == array.type) {
    code.Line(Entry(code, array, texel), " = ",
              code.Import(absl::StrCat("pack_halves(", value, ")")), ";");
    return;
  }
  if (array.element == DType::kFloat16) {
    value = code.Let("vec4", value);
  } else if (bits < 32) {
    value = code.Let("uvec4", absl::StrCat("uvec4(ivec4(", value, ")) & ",
                                           (1 << bits) - 1, "u"));
  }
  code.Line(Entry(code, array, texel), " = ",
            absl::Substitute(CodecOf(array.element).encode, value), ";");
}

}  // namespace

Array Array::Of(std::string name, const Tensor& tensor, DType type) {
  Array array{std::move(name), tensor.storage, type, tensor.element};
  if (tensor.role != Tensor::kConstant) {
    array.entry_bits = DeviceBits(tensor.element) * (tensor.is_scalar ? 1 : 4);
  }
  array.is_scalar = tensor.is_scalar;
  array.size = tensor.size;
  return array;
}

Array Array::Shared(DType type, int texels) {
  Array array{
      "local", {}, type, type == DType::kInt32 ? type : DType::kFloat32};
  array.size = int64_t{4} * texels;
  return array;
}

std::string WordReader(const Array& array, absl::string_view body) {
  if (!absl::StrContains(body, array.name + "_word(")) return "";
  return absl::Substitute(
      ReadsEntries(array, body)
          ? "uint $0_word(int i) {\n"
            "  uvec4 entry = $0[i >> 2];\n"
            "  uvec2 pair = (i & 2) == 0 ? entry.xy : entry.zw;\n"
            "  return (i & 1) == 0 ? pair.x : pair.y;\n}\n"
          : "uint $0_word(int i) { return $0[i]; }\n",
      array.name);
}

std::string Declaration(const Array& array, int unit,
                        const std::string& qualifier, absl::string_view body) {
  if (array.storage.memory == Memory::kBuffer) {
    return absl::Substitute(
        "layout(std430, binding = $0) $1 restrict buffer Block$0 { $2 $3[]; };",
        unit, qualifier,
        WordsType(ReadsEntries(array, body) ? array.entry_bits : 32),
        array.name);
  }
  if (qualifier == "writeonly") {
    return absl::Substitute(
        "layout($0, binding = $1) writeonly uniform highp $2image2D $3;",
        array.storage.normalized ? "rgba8"
                                 : CodecOf(array.element).image_format,
        unit, ImagePrefix(array), array.name);
  }
  return absl::Substitute(
      "layout(binding = $0) uniform highp $1sampler$2 $3;", unit,
      ImagePrefix(array),
      array.storage.memory == Memory::kTexture ? "2D" : "ExternalOES",
      array.name);
}

Expr RoundToHalf(Code& code, const Expr& x) {
  code.Define(
      "vec4 half_(vec4 a) {\n"
      "  return vec4(unpackHalf2x16(packHalf2x16(a.xy)),\n"
      "              unpackHalf2x16(packHalf2x16(a.zw)));\n}");
  return {absl::StrCat("half_(vec4(", x.text, x.is_vector ? "))" : ")).x"),
          x.is_vector};
}

bool IsTexel(const Index& position, const Index& lane) {
  const Index first = position - lane;
  return !first.Uses(Code::kLane) && first % 4 == 0;
}

Expr Load(Code& code, const Array& array, const Index& position,
          const Index& lane) {
  if (!position.Uses(Code::kLane)) return LoadOne(code, array, position);
  if (!array.is_scalar && IsTexel(position, lane)) {
    return Fetch(code, array, position / 4);
  }
  std::vector<std::string> lanes;
  lanes.reserve(4);
  for (int64_t i = 0; i < 4; ++i) {
    const Index one = position.Substitute(Code::kLane, std::min(i, lane.hi()));
    lanes.push_back(LoadOne(code, array, one).text);
  }
  return code.Let(array.type,
                  {Vector({absl::StrJoin(lanes, ", ")}, array.type), true});
}

void Store(Code& code, const Array& array, const Index& position,
           const Index& lane, const Expr& x, const Index& channel,
           int channels) {
  if (!array.is_scalar) return StoreTexel(code, array, position / 4, x);
  const char* encode =
      array.type == DType::kInt32 ? "uint(" : "floatBitsToUint(";
  for (int i = 0; i <= lane.hi(); ++i) {
    const std::string test =
        code.Inside(channel.Substitute(Code::kLane, i), channels);
    code.Line(test.empty() ? "" : absl::StrCat("if (", test, ") "),
              Entry(code, array, position.Substitute(Code::kLane, i)), " = ",
              encode, Lane(x, i).text, ");");
  }
}

}  // namespace glinfer::shaders
