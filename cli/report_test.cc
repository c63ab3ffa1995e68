#include "cli/report.h"

#include "gtest/gtest.h"

namespace glinfer::cli {
namespace {

TEST(Report, KeepsUsersTextAsText) {
  Report report;
  report.Add("name", "a\"\n\x1b\u009b\x9b°");
  report.Add("rows",
             Table{{"time_ms", "shape"}, {{1.5, std::vector<int64_t>{1, 2}}}});
  EXPECT_EQ(report.Json(),
            "{\"name\":\"a\\\"\\n\\u001b\\u009b\\ufffd\\u00b0\","
            "\"rows\":[{\"time_ms\":1.5,\"shape\":[1,2]}]}\n");
  EXPECT_EQ(report.Text(),
            "name: a\"???\uFFFD°\n\nrows:\n"
            "  time (ms)  shape\n"
            "      1.500  [1, 2]\n");
}

}  // namespace
}  // namespace glinfer::cli
