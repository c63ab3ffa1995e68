#include "common/index.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"

namespace glinfer {
namespace {

bool Same(const Atom& a, const Atom& b) {
  return &a == &b || (a.hash == b.hash && a.kind == b.kind &&
                      a.value == b.value && a.operand == b.operand);
}

bool Before(const Atom& a, const Atom& b) {
  return std::tie(a.kind, a.value, a.hash) < std::tie(b.kind, b.value, b.hash);
}

}  // namespace

// The steps of simplification, which need an Index's insides.
class IndexAlgebra {
 public:
  using Term = Index::Term;

  static Index Make(std::vector<Term> terms, int64_t constant) {
    Index result(constant);
    for (const auto& [factor, atom] : terms) {
      result.lo_ += factor * (factor > 0 ? atom->lo : atom->hi);
      result.hi_ += factor * (factor > 0 ? atom->hi : atom->lo);
    }
    result.terms_ = std::move(terms);
    return result;
  }

  static Index Make(Atom::Kind kind, Index operand, int64_t value, int64_t lo,
                    int64_t hi) {
    if (lo == hi) return lo;
    uint64_t hash = operand.hash();
    for (const int64_t part : {int64_t{kind}, value, lo, hi}) {
      hash = MixHash(hash, part);
    }
    return Make({{1, std::make_shared<Atom>(
                         Atom{kind, std::move(operand), value, lo, hi, hash})}},
                0);
  }

  // a + b * scale, with like terms gathered and nothing more.
  static Index Sum(const Index& a, const Index& b, int64_t scale = 1) {
    std::vector<Term> terms;
    terms.reserve(a.terms_.size() + b.terms_.size());
    auto left = a.terms_.begin();
    for (const auto& [factor, atom] : b.terms_) {
      while (left != a.terms_.end() && Before(*left->atom, *atom)) {
        terms.push_back(*left++);
      }
      int64_t total = factor * scale;
      if (left != a.terms_.end() && Same(*left->atom, *atom)) {
        total += left++->factor;
      }
      if (total != 0) terms.push_back({total, atom});
    }
    terms.insert(terms.end(), left, a.terms_.end());
    return Make(std::move(terms), a.constant_ + b.constant_ * scale);
  }

  // Undoes a split into digits: d * (x / d) + x % d is x, and
  // d * (x / d % m) + x % d is x % (d * m).
  static Index Rejoin(Index sum) {
    for (const auto& [factor, low] : sum.terms_) {
      if (low->kind != Atom::kModulo) continue;
      const int64_t d = low->value;
      for (const Term& high : sum.terms_) {
        if (high.factor != factor * d || high.atom->kind == Atom::kVariable) {
          continue;
        }
        const Index quotient = low->operand / d;
        const Index rest = Sum(sum, Make({{factor, low}}, 0), -1);
        if (Contains(quotient, *high.atom)) {
          return Rejoin(
              Sum(Sum(rest, quotient, -high.factor), low->operand, factor));
        }
        const Index digit = Make({{1, high.atom}}, 0);
        if (high.atom->kind == Atom::kModulo &&
            quotient % high.atom->value == digit) {
          return Rejoin(Sum(Sum(rest, digit, -high.factor),
                            low->operand % (d * high.atom->value), factor));
        }
      }
    }
    return sum;
  }

  // a = quotient * d + rest, where the least value of rest is in [0, d).
  struct Split {
    Index quotient;
    Index rest;
  };
  static Split SplitBy(const Index& a, int64_t d) {
    std::vector<Term> whole;
    std::vector<Term> other;
    for (const auto& [factor, atom] : a.terms_) {
      if (factor % d == 0) {
        whole.push_back({factor / d, atom});
      } else {
        other.push_back({factor, atom});
      }
    }
    const int64_t carry = FloorDiv(Make(other, a.constant_).lo_, d);
    return {Make(std::move(whole), carry),
            Make(std::move(other), a.constant_ - carry * d)};
  }

  // A divisor g of `d` with a = quotient * g + rest and rest in [0, g).
  static std::optional<std::pair<int64_t, Split>> Factor(const Index& a,
                                                         int64_t d) {
    for (const Term& term : a.terms_) {
      const int64_t g = std::gcd(term.factor, d);
      if (g == 1) continue;
      Split split = SplitBy(a, g);
      if (split.rest.Within(g)) return {{g, std::move(split)}};
    }
    return std::nullopt;
  }

  static Index Divide(const Index& a, int64_t d) {
    const auto [quotient, rest] = SplitBy(a, d);
    if (rest.Within(d)) return quotient;
    if (const auto factored = Factor(rest, d)) {
      return quotient + factored->second.quotient / (d / factored->first);
    }
    if (rest.terms_.size() == 1 && rest.terms_[0].factor == 1) {
      const Atom& inner = *rest.terms_[0].atom;
      if (inner.kind == Atom::kDivide) {
        return quotient + (inner.operand + rest.constant_ * inner.value) /
                              (inner.value * d);
      }
      if (inner.kind == Atom::kModulo && rest.constant_ == 0 &&
          inner.value % d == 0) {
        return quotient + inner.operand / d % (inner.value / d);
      }
    }
    return quotient + Make(Atom::kDivide, rest, d, 0, rest.hi_ / d);
  }

  static Index Modulo(const Index& a, int64_t d) {
    Index rest = SplitBy(a, d).rest;
    if (rest.Within(d)) return rest;
    if (const auto factored = Factor(rest, d)) {
      const auto& [g, split] = *factored;
      return Sum(split.rest, split.quotient % (d / g), g);
    }
    for (const auto& [factor, atom] : rest.terms_) {
      if (atom->kind == Atom::kModulo && factor * atom->value % d == 0) {
        const Index without = Sum(rest, Make({{factor, atom}}, 0), -1);
        return Sum(without, atom->operand, factor) % d;
      }
    }
    return Make(Atom::kModulo, rest, d, 0, d - 1);
  }

  // Rebuilds `a` with each variable as `replace` gives it, or kept where that
  // is null.
  template <typename Replace>
  static Index Rebuild(const Index& a, const Replace& replace) {
    Index result(a.constant_);
    for (const auto& [factor, atom] : a.terms_) {
      if (atom->kind == Atom::kVariable) {
        const Index* value = replace(atom->value);
        result = value ? Sum(result, *value, factor)
                       : Sum(result, Make({{factor, atom}}, 0));
        continue;
      }
      const Index operand = Rebuild(atom->operand, replace);
      result = Sum(result,
                   atom->kind == Atom::kDivide ? operand / atom->value
                   : atom->kind == Atom::kModulo
                       ? operand % atom->value
                       : Clamp(operand, atom->lo, atom->hi),
                   factor);
    }
    return Rejoin(std::move(result));
  }

 private:
  static bool Contains(const Index& a, const Atom& atom) {
    return std::any_of(a.terms_.begin(), a.terms_.end(), [&](const Term& t) {
      return t.factor == 1 && Same(*t.atom, atom);
    });
  }
};

Index Index::Variable(int id, int64_t lo, int64_t hi) {
  return IndexAlgebra::Make(Atom::kVariable, 0, id, lo, std::max(lo, hi));
}

bool Index::Uses(int first, int last) const {
  return std::any_of(terms_.begin(), terms_.end(), [&](const Term& term) {
    const Atom& atom = *term.atom;
    return atom.kind == Atom::kVariable
               ? atom.value >= first && atom.value <= last
               : atom.operand.Uses(first, last);
  });
}

Index Index::Substitute(const std::vector<Index>& values) const {
  return IndexAlgebra::Rebuild(*this, [&](int64_t id) { return &values[id]; });
}

Index Index::Substitute(int id, const Index& value) const {
  if (!Uses(id)) return *this;
  return IndexAlgebra::Rebuild(
      *this, [&](int64_t other) { return other == id ? &value : nullptr; });
}

int64_t Index::Evaluate(const int64_t* variables) const {
  int64_t sum = constant_;
  for (const auto& [factor, atom] : terms_) {
    if (atom->kind == Atom::kVariable) {
      sum += factor * variables[atom->value];
      continue;
    }
    const int64_t x = atom->operand.Evaluate(variables);
    sum += factor * (atom->kind == Atom::kDivide ? x / atom->value
                     : atom->kind == Atom::kModulo
                         ? x % atom->value
                         : std::clamp(x, atom->lo, atom->hi));
  }
  return sum;
}

uint64_t Index::hash() const {
  uint64_t hash = MixHash(0, constant_);
  for (const auto& [factor, atom] : terms_) {
    hash = MixHash(MixHash(hash, factor), atom->hash);
  }
  return hash;
}

std::string Index::ToString() const {
  std::string text;
  for (const auto& [factor, atom] : terms_) {
    if (!text.empty()) text += " + ";
    if (factor != 1) absl::StrAppend(&text, factor, "*");
    if (atom->kind == Atom::kVariable) {
      absl::StrAppend(&text, "x", atom->value);
    } else if (atom->kind == Atom::kClamp) {
      absl::StrAppend(&text, "clamp(", atom->operand.ToString(), ", ", atom->lo,
                      ", ", atom->hi, ")");
    } else {
      absl::StrAppend(&text, atom->kind == Atom::kDivide ? "div(" : "mod(",
                      atom->operand.ToString(), ", ", atom->value, ")");
    }
  }
  if (text.empty()) return absl::StrCat(constant_);
  return constant_ == 0 ? text : absl::StrCat(text, " + ", constant_);
}

bool operator==(const Index& a, const Index& b) {
  return a.constant_ == b.constant_ &&
         std::equal(a.terms_.begin(), a.terms_.end(), b.terms_.begin(),
                    b.terms_.end(), [](const auto& x, const auto& y) {
                      return x.factor == y.factor && Same(*x.atom, *y.atom);
                    });
}

Index operator+(const Index& a, const Index& b) {
  return IndexAlgebra::Rejoin(IndexAlgebra::Sum(a, b));
}

Index operator*(const Index& a, int64_t factor) {
  return IndexAlgebra::Sum(0, a, factor);
}

Index operator/(const Index& a, int64_t divisor) {
  return divisor <= 1 ? a : IndexAlgebra::Divide(a, divisor);
}

Index operator%(const Index& a, int64_t divisor) {
  return divisor <= 1 ? 0 : IndexAlgebra::Modulo(a, divisor);
}

Index Clamp(const Index& a, int64_t lo, int64_t hi) {
  if (a.lo_ >= lo && a.hi_ <= hi) return a;
  return IndexAlgebra::Make(Atom::kClamp, a, 0, std::clamp(a.lo_, lo, hi),
                            std::clamp(a.hi_, lo, hi));
}

Index Max(const Index& a, const Index& b) {
  if (b.is_constant()) return Clamp(a, b.lo(), std::max(a.hi(), b.lo()));
  if (a.is_constant()) return Max(b, a);
  return b + Max(a - b, 0);
}

Index Min(const Index& a, const Index& b) {
  if (b.is_constant()) return Clamp(a, std::min(a.lo(), b.lo()), b.lo());
  if (a.is_constant()) return Min(b, a);
  return b + Min(a - b, 0);
}

Coords Axes(const Shape& shape) {
  Coords coords;
  coords.reserve(shape.size());
  for (const int size : shape) {
    coords.push_back(
        Index::Variable(static_cast<int>(coords.size()), 0, size - 1));
  }
  return coords;
}

Index Flatten(const Coords& coords, const Shape& shape) {
  Index position;
  for (size_t i = 0; i < shape.size(); ++i) {
    position = position * shape[i] + coords[i];
  }
  return position;
}

Coords Unflatten(const Index& position, const Shape& shape) {
  Coords coords(shape.size());
  Index rest = position;
  for (size_t i = shape.size(); i-- > 0;) {
    coords[i] = rest % shape[i];
    rest = rest / shape[i];
  }
  return coords;
}

Coords Substitute(const Coords& coords, const std::vector<Index>& values) {
  Coords result;
  result.reserve(coords.size());
  for (const Index& index : coords) result.push_back(index.Substitute(values));
  return result;
}

}  // namespace glinfer
