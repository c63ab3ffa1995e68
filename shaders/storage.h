// The storage interface. A buffer, a texture or shared memory supplies only a
// declaration, and the fetch and the store of one texel.

#ifndef GLINFER_SHADERS_STORAGE_H_
#define GLINFER_SHADERS_STORAGE_H_

#include <string>

#include "common/plan.h"
#include "shaders/code.h"

namespace glinfer::shaders {

// An array of elements, as one shader sees it.
struct Array {
  std::string name;
  Storage storage;
  DType type = DType::kFloat32;     // Of the value, in registers.
  DType element = DType::kFloat32;  // In memory.
  // Of one entry of a buffer, which holds an element, a texel or several.
  int entry_bits = 128;
  bool is_scalar = false;
  int64_t start = 0;  // In elements, from the first entry.
  int64_t size = 0;

  static Array Of(std::string name, const Tensor& tensor, DType type);
  // The first `texels` of shared memory.
  static Array Shared(DType type, int texels);
};

// What a shader whose main() is `body` needs ahead of it: the array, for which
// `qualifier` is "readonly", "writeonly" or empty, and perhaps a function that
// reads one word of it.
std::string Declaration(const Array& array, int unit,
                        const std::string& qualifier, absl::string_view body);
std::string WordReader(const Array& array, absl::string_view body);

// The nearest floats that a half holds.
Expr RoundToHalf(Code& code, const Expr& x);

// Whether the lanes of `position` are exactly those of one texel.
bool IsTexel(const Index& position, const Index& lane);

// Reads the elements at `position`, which may use `lane`: as one fetch where
// the lanes pass through aligned, and one at a time otherwise. A position
// outside the array gives some other element.
Expr Load(Code& code, const Array& array, const Index& position,
          const Index& lane);

// Writes the lanes of `x` for which `channel` is below `channels`. Unless the
// array is scalar, `position` is a texel, and all of it is written.
void Store(Code& code, const Array& array, const Index& position,
           const Index& lane, const Expr& x, const Index& channel = 0,
           int channels = 1);

}  // namespace glinfer::shaders

#endif  // GLINFER_SHADERS_STORAGE_H_
