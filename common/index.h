// Index expressions: integer arithmetic over variables with known ranges.
//
// An Index is a constant plus multiples of atoms. Every operation simplifies
// its result, and uses the ranges to drop divisions and clamps. Views, layouts
// and tiles are all Index maps, so composing them is substitution.

#ifndef GLINFER_COMMON_INDEX_H_
#define GLINFER_COMMON_INDEX_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/types.h"

namespace glinfer {

struct Atom;

class Index {
 public:
  struct Term {
    int64_t factor;
    std::shared_ptr<const Atom> atom;
  };

  Index(int64_t constant = 0)  // NOLINT(google-explicit-constructor)
      : constant_(constant), lo_(constant), hi_(constant) {}

  // Variable number `id`, which takes values from `lo` to `hi` inclusive.
  static Index Variable(int id, int64_t lo, int64_t hi);

  int64_t constant() const { return constant_; }
  const std::vector<Term>& terms() const { return terms_; }
  bool is_constant() const { return terms_.empty(); }

  // Inclusive bounds, which are safe but not always tight.
  int64_t lo() const { return lo_; }
  int64_t hi() const { return hi_; }
  bool Within(int64_t size) const { return lo_ >= 0 && hi_ < size; }

  // Whether a variable with an id in [first, last] appears.
  bool Uses(int first, int last) const;
  bool Uses(int id) const { return Uses(id, id); }

  // Replaces variable i by values[i].
  Index Substitute(const std::vector<Index>& values) const;
  // Replaces one variable.
  Index Substitute(int id, const Index& value) const;

  int64_t Evaluate(const int64_t* variables) const;

  // Equal expressions have equal hashes, in every process.
  uint64_t hash() const;
  // For people, with variable 3 as "x3".
  std::string ToString() const;

  template <typename H>
  friend H AbslHashValue(H state, const Index& index) {
    return H::combine(std::move(state), index.hash());
  }
  friend bool operator==(const Index& a, const Index& b);
  friend Index operator+(const Index& a, const Index& b);
  friend Index operator*(const Index& a, int64_t factor);
  // Both round toward minus infinity. `divisor` is positive.
  friend Index operator/(const Index& a, int64_t divisor);
  friend Index operator%(const Index& a, int64_t divisor);
  // `lo` is at most `hi`.
  friend Index Clamp(const Index& a, int64_t lo, int64_t hi);

 private:
  friend class IndexAlgebra;

  std::vector<Term> terms_;  // In the order of their atoms.
  int64_t constant_;
  int64_t lo_;
  int64_t hi_;
};

struct Atom {
  enum Kind : uint8_t {
    kVariable,  // Number `value`.
    kDivide,    // operand / value, where the operand is never negative.
    kModulo,    // operand % value, likewise.
    kClamp,     // The operand, held between lo and hi.
  };

  Kind kind;
  Index operand;
  int64_t value;
  int64_t lo;
  int64_t hi;
  uint64_t hash;
};

inline bool operator!=(const Index& a, const Index& b) { return !(a == b); }
inline Index operator*(int64_t factor, const Index& a) { return a * factor; }
inline Index operator-(const Index& a) { return a * -1; }
inline Index operator-(const Index& a, const Index& b) { return a + b * -1; }
Index Min(const Index& a, const Index& b);
Index Max(const Index& a, const Index& b);

// The position of an element: an expression for each axis.
using Coords = std::vector<Index>;

// Variable i for axis i, over all of `shape`.
Coords Axes(const Shape& shape);
// Between coordinates in `shape` and the row-major position.
Index Flatten(const Coords& coords, const Shape& shape);
Coords Unflatten(const Index& position, const Shape& shape);
Coords Substitute(const Coords& coords, const std::vector<Index>& values);

// Folds `value` into a running hash that is the same in every process.
constexpr uint64_t MixHash(uint64_t hash, uint64_t value) {
  hash = ((hash + 1) * 0xff51afd7ed558ccd ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

}  // namespace glinfer

#endif  // GLINFER_COMMON_INDEX_H_
