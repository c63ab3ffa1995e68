// Files that NumPy and Pillow write are tested in run_test.py.

#include <filesystem>
#include <limits>

#include "cli/files.h"
#include "cli/findings.h"
#include "cli/labels.h"
#include "cli/npy.h"
#include "cli/photo.h"
#include "cli/report.h"
#include "gmock/gmock.h"

namespace glinfer::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> Names(absl::string_view text, int count) {
  const Labels labels = Labels::Parse(text)->ForClasses(count).value();
  std::vector<std::string> names;
  for (int i = 0; i < count; ++i) names.push_back(labels[i]);
  return names;
}

TEST(Labels, ReadsFilesAsPeopleSaveThem) {
  for (const char* text :
       {"cat\ntête de loup", "cat\r\ntête de loup\r\n\r\n \r\n",
        "\uFEFFcat\ntête de loup\n", "cat \rtête de loup\r",
        "0 cat\n1  tête de loup", "1: tête de loup\n0: cat",
        "1,cat,\n2,\"tête de loup\",", "background\ncat\ntête de loup"}) {
    EXPECT_THAT(Names(text, 2), ElementsAre("cat", "tête de loup")) << text;
  }
}

TEST(Labels, KeepsNumbersThatAreNames) {
  EXPECT_THAT(Names("1\n0", 2), ElementsAre("1", "0"));
  EXPECT_THAT(Names("7 up\ncola", 2), ElementsAre("7 up", "cola"));
  EXPECT_THAT(Names("0 a\n2 c", 3), ElementsAre("a", "class 1", "c"));
}

TEST(Labels, RefusesAListThatCouldShiftNames) {
  EXPECT_FALSE(Labels::Parse("title\ncat\ndog")->ForClasses(2).ok());
  EXPECT_FALSE(Labels::Parse("cat\ndog")->ForClasses(3).ok());
  EXPECT_FALSE(Labels::Parse("\n\n").ok());
  EXPECT_FALSE(Labels::Parse("id,name\n0,cat\n1,dog").ok());
}

TEST(Npy, RefusesEveryCutOffFile) {
  const std::string file = EncodeNpy("int8", {2, 1}, "\x01\xff");
  EXPECT_THAT(DecodeNpy(file)->values, ElementsAre(1, -1));
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_FALSE(DecodeNpy(file.substr(0, size)).ok()) << size;
  }
  EXPECT_FALSE(DecodeNpy(EncodeNpy("int8", {1 << 30, 1 << 30, 16}, "")).ok());
}

TEST(FileNames, StayInTheirFolderAndDiffer) {
  FileNames names;
  EXPECT_EQ(names.Make("../a/b"), "_.._a_b");
  EXPECT_EQ(names.Make("x:\"\n"), "x___");
  EXPECT_EQ(names.Make("X___"), "X____2");
  EXPECT_EQ(names.Make(""), "_");
  EXPECT_EQ(names.Make(std::string(119, 'a') + "é"), std::string(119, 'a'));
}

TEST(WriteFiles, LeavesNothingAfterAFailure) {
  const std::string folder = testing::TempDir() + "/write_files";
  std::filesystem::create_directories(folder + "/taken");
  EXPECT_FALSE(WriteFiles({{folder + "/first", "1"}, {folder + "/taken", "2"}},
                          Originals({}))
                   .ok());
  EXPECT_TRUE(std::filesystem::remove(folder + "/taken"));
  EXPECT_TRUE(std::filesystem::remove(folder));  // Only if it is empty.
}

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

TEST(Findings, RanksClassesWithNanLast) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Findings findings = Interpret({{{1, 4}, {nan, 0.25, 0.5, 0.25}}}, {},
                                      {*Labels::Parse("a\nb\nc\nd"), 2})
                                .value();
  EXPECT_THAT(findings.classes.rows,
              ElementsAre(std::vector<Cell>{int64_t{2}, 0.5, "c"},
                          std::vector<Cell>{int64_t{1}, 0.25, "b"}));
}

TEST(Findings, SaysWhyLabelsFitNoOutput) {
  const auto findings =
      Interpret({{{1, 4}, {0, 0, 0, 1}}}, {}, {*Labels::Parse("a\nb")});
  EXPECT_THAT(std::string(findings.status().message()),
              HasSubstr("2 labels, but the model scores 4"));
}

TEST(Findings, PlacesBoxesOfALetterboxedPhotoInEitherOutputOrder) {
  const Photo photo(200, 100);
  const Result boxes = {{1, 2, 4}, {0.5, 0.25, 0.75, 0.75, 0, 0, 1, 1}};
  const Result classes = {{1, 2}, {1, 0}}, scores = {{1, 2}, {0.75, 0.25}};
  const Result count = {{1}, {2}};
  for (const std::vector<Result>& results :
       {std::vector{boxes, classes, scores, count},
        std::vector{scores, boxes, count, classes}}) {
    const Findings findings =
        Interpret(results, {&photo, {0, -50, 200, 150}}, {}).value();
    EXPECT_THAT(findings.detections.rows,
                ElementsAre(std::vector<Cell>{
                    int64_t{1}, 0.75, std::vector<int64_t>{50, 50, 150, 100},
                    "class 1"}));
    const Photo& picture = findings.pictures.begin()->second;
    EXPECT_EQ(picture.at(50, 90), ClassColour(1));
    EXPECT_EQ(picture.at(100, 90), Rgb{});
  }
}

TEST(Findings, TintsOnlyWhereTheMaskIs) {
  const Photo photo(32, 32);
  Result mask = {{1, 8, 8, 1}, std::vector<float>(64, -20)};
  std::fill_n(mask.values.begin(), 32, 20);
  const Photo picture =
      Interpret({mask}, {&photo, {0, 0, 32, 32}}, {})->pictures.at(0);
  EXPECT_NE(picture.at(5, 12), Rgb{});
  EXPECT_EQ(picture.at(5, 19), Rgb{});
}

}  // namespace
}  // namespace glinfer::cli
