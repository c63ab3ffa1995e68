#include "common/index.h"

#include <algorithm>
#include <functional>
#include <random>

#include "gtest/gtest.h"

namespace glinfer {
namespace {

// An expression beside its meaning in plain arithmetic.
struct Pair {
  Index index;
  std::function<int64_t(const int64_t*)> plain;
};

Pair RandomPair(std::mt19937& random, const Coords& variables, int depth) {
  const auto pick = [&](int lo, int hi) -> int64_t {
    return lo + static_cast<int>(random() % (hi - lo + 1));
  };
  if (depth == 0) {
    const int64_t i = pick(0, 2);
    return {variables[i], [i](const int64_t* x) { return x[i]; }};
  }
  const Pair a = RandomPair(random, variables, depth - 1);
  const Pair b = RandomPair(random, variables, depth / 2);
  const auto f = a.plain;
  const auto g = b.plain;
  const int64_t k = pick(-8, 8);
  const int64_t d = pick(1, 12);
  switch (pick(0, 6)) {
    case 0:
      return {a.index + k, [=](auto x) { return f(x) + k; }};
    case 1:
      return {a.index / d, [=](auto x) { return FloorDiv(f(x), d); }};
    case 2:
      return {a.index % d,
              [=](auto x) { return f(x) - d * FloorDiv(f(x), d); }};
    case 3:
      return {Clamp(a.index, k, k + d),
              [=](auto x) { return std::clamp(f(x), k, k + d); }};
    case 4:
      return {Max(a.index, b.index),
              [=](auto x) { return std::max(f(x), g(x)); }};
    case 5:
      return {a.index / d * d + b.index + a.index % d,
              [=](auto x) { return f(x) + g(x); }};
    default:
      return {a.index * k + b.index, [=](auto x) { return f(x) * k + g(x); }};
  }
}

TEST(IndexTest, AgreesWithPlainArithmeticBeforeAndAfterSubstitution) {
  std::mt19937 random(1);
  const Coords variables = {Index::Variable(0, 0, 11), Index::Variable(1, 0, 3),
                            Index::Variable(2, -2, 4)};
  const Coords inner = {variables[1] * 3 + (variables[2] + 2) / 3,
                        variables[0] % 4, variables[0] / 2 - 2};
  for (int trial = 0; trial < 3000; ++trial) {
    const Pair pair = RandomPair(random, variables, 1 + trial % 5);
    const Index composed = pair.index.Substitute(inner);
    for (int i = 0; i < 12 * 4 * 7; ++i) {
      const int64_t x[] = {i % 12, i / 12 % 4, i / 48 - 2};
      const int64_t y[] = {inner[0].Evaluate(x), inner[1].Evaluate(x),
                           inner[2].Evaluate(x)};
      const int64_t expected = pair.plain(x);
      ASSERT_EQ(pair.index.Evaluate(x), expected) << pair.index.ToString();
      ASSERT_LE(pair.index.lo(), expected);
      ASSERT_GE(pair.index.hi(), expected);
      ASSERT_EQ(composed.Evaluate(x), pair.plain(y)) << composed.ToString();
    }
  }
}

TEST(IndexTest, ReshapingThereAndBackLeavesNoDivision) {
  const Shape shape = {6, 10, 12};
  const Index flat = Flatten(Axes(shape), shape);
  for (const Shape& other : {Shape{720}, Shape{4, 9, 20}, Shape{2, 3, 5, 24},
                             Shape{1, 45, 1, 16}, Shape{5, 2, 9, 8}}) {
    EXPECT_EQ(Flatten(Unflatten(flat, other), other).ToString(),
              flat.ToString());
  }
}

TEST(IndexTest, LanesPassThroughAlignedDivision) {
  const Index slice = Index::Variable(0, 0, 99);
  const Index lane = Index::Variable(1, 0, 3);
  EXPECT_EQ((slice * 4 + lane) / 8, slice / 2);
  EXPECT_EQ((slice * 4 + lane) % 8, slice % 2 * 4 + lane);
}

}  // namespace
}  // namespace glinfer
