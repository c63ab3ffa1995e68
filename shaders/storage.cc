#include "shaders/storage.h"

#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"

namespace glinfer::shaders {
namespace {

using ir::Array;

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

const char* ImagePrefix(const Array& array) {
  return array.storage.normalized ? "" : CodecOf(array.element).image_prefix;
}

}  // namespace

// Whether the shader reads a buffer through a texture.
bool StoragePrinter::IsFetched(const Array& array) const {
  return device_.fetches_blocks && array.kind == SlotKind::kBlock &&
         array.unit >= 0 && !array.is_written && array.entry_bits == 128;
}

std::string StoragePrinter::EntryAt(const Array& array,
                                    const std::string& index) const {
  return absl::Substitute(IsFetched(array) ? "texelFetch($0, $1)" : "$0[$1]",
                          array.name, index);
}

std::string StoragePrinter::Pixel(const Array& array, const Index& texel) {
  const std::string x = code_.Int(texel % array.storage.width);
  return absl::StrCat("ivec2(", x, ", ", code_.Int(texel / array.storage.width),
                      ")");
}

// Entry number `index` of a buffer. Some drivers size an array by its largest
// constant index, and then take minutes to compile.
std::string StoragePrinter::Entry(const Array& array, const Index& index) {
  constexpr int kLargestConstantIndex = 4096;
  uses_[array.name].entries = true;
  const bool hides =
      index.is_constant() && index.constant() > kLargestConstantIndex;
  return EntryAt(array,
                 hides ? Unfoldable(index.constant()) : code_.Int(index));
}

// Word number `word` of a buffer.
std::string StoragePrinter::Word(const Array& array, const Index& word) {
  const int words = array.entry_bits / 32;
  const Index part = word % words;
  if (!part.is_constant()) {
    uses_[array.name].words = true;
    return absl::StrCat(array.name, "_word(", code_.Int(word), ")");
  }
  const std::string loaded =
      code_.Let(WordsType(array.entry_bits), Entry(array, word / words));
  return words == 1 ? loaded : loaded + "." + "xyzw"[part.constant()];
}

// The bits of one texel of a buffer.
std::string StoragePrinter::Bits(const Array& array, const Index& texel) {
  const int bits = 4 * DeviceBits(array.element);
  if (bits == 128) return Entry(array, texel);
  if (bits == 32) return Word(array, texel);
  if (bits == 16) {
    const std::string word = Word(array, texel / 2);
    return absl::StrCat(word, " >> ", code_.Int(texel % 2 * 16));
  }
  const int texels = array.entry_bits / bits;
  std::string entry =
      code_.Let(WordsType(array.entry_bits), Entry(array, texel / texels));
  if (texels == 1) return entry;
  const Index half = texel % 2;
  if (half.is_constant()) return entry + (half == 0 ? ".xy" : ".zw");
  return code_.Let("uvec2", absl::Substitute("$0 == 0 ? $1.xy : $1.zw",
                                             code_.Int(half), entry));
}

std::string StoragePrinter::Texel(const Array& array, Index texel) {
  texel =
      Clamp(texel, 0, CeilDiv<int64_t>(array.size, 4) - 1) + array.start / 4;
  if (array.kind == SlotKind::kBlock)
    return absl::Substitute(CodecOf(array.element).decode, Bits(array, texel));
  const std::string fetch = absl::StrCat("texelFetch(", array.name, ", ",
                                         Pixel(array, texel), ", 0)");
  if (HoldsScaledBytes(array)) return "round(" + fetch + " * 255.0)";
  return absl::StrCat(TypeName({array.type == DType::kInt32, true}), "(", fetch,
                      ")");
}

std::string StoragePrinter::Element(const Array& array, const Index& position) {
  const int bits = DeviceBits(array.element);
  const bool is_integer = array.type == DType::kInt32;
  if (array.kind != SlotKind::kBlock || (bits != 32 && bits != 8)) {
    const std::string texel =
        code_.Let(TypeName({is_integer, true}), Texel(array, position / 4));
    return absl::StrCat(texel, "[", code_.Int(position % 4), "]");
  }
  const int64_t each = 32 / bits;  // Elements in a word.
  const std::string word =
      Word(array, Clamp(position / each, 0, CeilDiv(array.size, each) - 1) +
                      array.start / each);
  if (bits == 32)
    return absl::StrCat(is_integer ? "int(" : "uintBitsToFloat(", word, ")");
  return absl::StrCat("float(bitfieldExtract(",
                      array.element == DType::kInt8 ? "int(" : "(", word, "), ",
                      code_.Int(position % 4 * 8), ", 8))");
}

void StoragePrinter::Store(const Array& array, const Index& index,
                           std::string value) {
  if (array.is_scalar) {
    return code_.Line(
        Entry(array, index), " = ",
        array.type == DType::kInt32 ? "uint(" : "floatBitsToUint(", value,
        ");");
  }
  if (array.kind == SlotKind::kImage) {
    // A store to an image may round towards zero, and that bias adds up over
    // layers.
    if (array.element != array.type) value = RoundedToHalf(code_, value);
    return code_.Line("imageStore(", array.name, ", ", Pixel(array, index),
                      ", ", ImagePrefix(array), "vec4(", value,
                      HoldsScaledBytes(array) ? ") / 255.0);" : "));");
  }
  const int bits = DeviceBits(array.element);
  if (array.type == DType::kFloat16) {
    return code_.Line(Entry(array, index), " = ",
                      code_.Import("pack_halves(" + value + ")"), ";");
  }
  if (array.element == DType::kFloat16) {
    value = code_.Let("vec4", value);
  } else if (bits < 32) {
    value = code_.Let("uvec4", absl::StrCat("uvec4(ivec4(", value, ")) & ",
                                            (1 << bits) - 1, "u"));
  }
  code_.Line(Entry(array, index), " = ",
             absl::Substitute(CodecOf(array.element).encode, value), ";");
}

std::string StoragePrinter::Extensions() const {
  const bool has_external = absl::c_any_of(shader_.arrays, [](const Array& a) {
    return a.storage.memory == Memory::kExternalTexture;
  });
  std::vector<const char*> lines;
  if (has_external)
    lines.push_back("#extension GL_OES_EGL_image_external_essl3 : require");
  if (device_.fetches_blocks)
    lines.push_back("#extension GL_EXT_texture_buffer : require");
  return absl::StrJoin(lines, "\n");
}

std::string StoragePrinter::Declaration(const Array& array) const {
  if (array.kind == SlotKind::kImage) {
    return absl::Substitute(
        "layout($0, binding = $1) writeonly uniform highp $2image2D $3;\n",
        array.storage.normalized ? "rgba8"
                                 : CodecOf(array.element).image_format,
        array.unit, ImagePrefix(array), array.name);
  }
  if (array.kind == SlotKind::kSampler) {
    return absl::Substitute(
        "layout(binding = $0) uniform highp $1sampler$2 $3;\n", array.unit,
        ImagePrefix(array),
        array.storage.memory == Memory::kTexture ? "2D" : "ExternalOES",
        array.name);
  }
  const auto found = uses_.find(array.name);
  const Use use = found == uses_.end() ? Use() : found->second;
  std::string text =
      array.unit < 0
          ? absl::StrCat("shared uvec4 local[", shader_.shared_texels, "];\n")
      : IsFetched(array)
          ? absl::Substitute(
                "layout(binding = $0) uniform highp usamplerBuffer $1;\n",
                device_.max_samplers + array.unit, array.name)
          : absl::Substitute(
                "layout(std430, binding = $0) $1 restrict buffer "
                "Block$0 { $2 $3[]; };\n",
                array.unit,
                array.is_written                  ? "writeonly"
                : device_.rejects_readonly_blocks ? ""
                                                  : "readonly",
                WordsType(use.entries ? array.entry_bits : 32), array.name);
  if (!use.words) return text;
  return text + absl::Substitute(
                    use.entries || array.unit < 0 || IsFetched(array)
                        ? "uint $0_word(int i) {\n"
                          "  uvec4 entry = $1;\n"
                          "  uvec2 pair = (i & 2) == 0 ? entry.xy : entry.zw;\n"
                          "  return (i & 1) == 0 ? pair.x : pair.y;\n}\n"
                        : "uint $0_word(int i) { return $0[i]; }\n",
                    array.name, EntryAt(array, "i >> 2"));
}

std::string StoragePrinter::Declarations() const {
  std::string text;
  std::set<std::string> declared;
  for (const Array& array : shader_.arrays) {
    if (declared.insert(array.name).second) text += Declaration(array);
  }
  return text;
}

// A driver that saw through the round trip would drop it, and the rounding too.
std::string RoundedToHalf(Code& code, const std::string& x) {
  code.Define(
      "vec4 half_(vec4 a) {\n"
      "  uvec2 bits = uvec2(packHalf2x16(a.xy), packHalf2x16(a.zw));\n"
      "  bits ^= gl_WorkGroupID.z;\n"
      "  return vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y));\n}");
  return absl::StrCat("half_(vec4(", x, "))");
}

}  // namespace glinfer::shaders
