// What tests that use a GPU have in common.

#ifndef GLINFER_GL_TEST_UTIL_H_
#define GLINFER_GL_TEST_UTIL_H_

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gl/spy.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

#define ASSERT_OK(status) ASSERT_EQ(status, absl::OkStatus())
#define EXPECT_OK(status) EXPECT_EQ(status, absl::OkStatus())

namespace glinfer::gl {

// The value of a step that the test cannot go on without.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (result.ok()) return *std::move(result);
  std::cerr << result.status() << "\n";
  std::abort();
}

inline std::string MessageOf(const absl::Status& status) {
  return std::string(status.message());
}
template <typename T>
std::string MessageOf(const absl::StatusOr<T>& result) {
  return MessageOf(result.status());
}

// Matches a Status or StatusOr whose message holds `text`.
MATCHER_P(FailsWith, text, "") {
  *result_listener << "whose message is '" << MessageOf(arg) << "'";
  return MessageOf(arg).find(text) != std::string::npos;
}

inline std::vector<uint8_t> RandomBytes(int64_t count, int seed) {
  std::minstd_rand random(seed + 1);
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = random() >> 8;
  return bytes;
}

// Fails any test that leaves a GL object behind.
class LeakCheckedTest : public ::testing::Test {
 protected:
  ~LeakCheckedTest() override { EXPECT_EQ(spy_.live_objects, before_); }

  Spy& spy_ = Spy::Get();

 private:
  const int before_ = spy_.live_objects;
};

// Adds one to each word of block 0, into block 1. A group takes 64 words.
inline constexpr char kIncrementShader[] = R"(#version 310 es
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer From { uint from[]; };
layout(std430, binding = 1) buffer To { uint to[]; };
void main() {
  int i = int(gl_GlobalInvocationID.x);
  if (i < to.length()) to[i] = from[i] + 1u;
})";

}  // namespace glinfer::gl

#endif  // GLINFER_GL_TEST_UTIL_H_
