#include "runtime/options.h"

#include <fstream>
#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace glinfer {
namespace {

using ::testing::HasSubstr;

Precision PrecisionOf(const std::vector<std::string>& words) {
  return ParseOptions(words).value().compile.precision;
}

std::string ErrorOf(const std::string& word) {
  return std::string(ParseOptions({word}).status().message());
}

TEST(Options, FillEveryKindOfField) {
  const Options options =
      ParseOptions({"storage=texture", "tune=2.5", "device=a=b c",
                    "limits=ES31", "context=shared", "cache_dir=off",
                    "strict=True", "wait=0", "max_delegated_partitions=3"})
          .value();
  EXPECT_EQ(options.compile.activations, Memory::kTexture);
  EXPECT_EQ(options.compile.tune_seconds, 2.5);
  EXPECT_EQ(options.device.device, "a=b c");
  EXPECT_EQ(options.device.limits, gl::Limits::kEs31);
  EXPECT_EQ(options.device.context, gl::ContextMode::kShared);
  EXPECT_EQ(options.device.cache_dir, "");
  EXPECT_TRUE(options.delegate.strict);
  EXPECT_FALSE(options.delegate.wait);
  EXPECT_EQ(options.delegate.max_partitions, 3);
  EXPECT_EQ(
      ParseOptions({"storage=buffer", "storage=auto"})->compile.activations,
      std::nullopt);
}

TEST(Options, GooglesKeysChooseThePrecisionInAnyOrder) {
  EXPECT_EQ(PrecisionOf({"is_precision_loss_allowed=-1"}), Precision::kFp32);
  EXPECT_EQ(PrecisionOf({"is_precision_loss_allowed=1"}), Precision::kFp16);
  EXPECT_EQ(
      PrecisionOf({"is_precision_loss_allowed=-1", "inference_priority1=2"}),
      Precision::kFp16);
  EXPECT_EQ(
      PrecisionOf({"is_precision_loss_allowed=0", "inference_priority1=2"}),
      Precision::kFp32);
  EXPECT_EQ(PrecisionOf({"precision=fp32", "is_precision_loss_allowed=1"}),
            Precision::kFp32);
}

TEST(Options, ErrorsListWhatIsValid) {
  EXPECT_THAT(ErrorOf("Speed=1"), HasSubstr("the options are precision, "));
  EXPECT_THAT(ErrorOf("strict"), HasSubstr("needs a value: strict=0|1"));
  EXPECT_THAT(ErrorOf("storage=a\nb"), HasSubstr("texture, not \"a\\nb\""));
  for (const char* word :
       {"tune=nan", "tune=-1", "tune=1e99", "strict=2", "experimental_flags=16",
        "inference_priority2=4", "max_delegated_partitions=many"}) {
    EXPECT_THAT(ErrorOf(word), HasSubstr(" takes ")) << word;
  }
}

TEST(Options, TheManualListsEachAsTheTableHasIt) {
  std::stringstream manual;
  manual << std::ifstream("docs/delegate.md").rdbuf()
         << std::ifstream("docs/migration.md").rdbuf();
  for (const OptionInfo& option : ListOptions()) {
    const std::string row =
        absl::StrCat("| `", option.key, "` | ",
                     absl::StrReplaceAll(option.values, {{"|", ", "}}), " |");
    EXPECT_TRUE(absl::StrContains(manual.str(), row)) << row;
  }
}

}  // namespace
}  // namespace glinfer
