// Files that NumPy and Pillow write are tested in cli/run_test.py.

#include <filesystem>

#include "cli/formats/files.h"
#include "cli/formats/labels.h"
#include "cli/formats/npy.h"
#include "cli/formats/yolo_notes.h"
#include "gmock/gmock.h"

namespace glinfer::cli {
namespace {

using ::testing::ElementsAre;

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
        "0\u00A0cat\n1  tête de loup", "1: tête de loup\n0: cat",
        "1,cat,\n2,\"tête de loup\",", "background\ncat\ntête de loup",
        "???\ncat\ntête de loup", "\"cat\"\n\"tête de loup\"",
        "\"0\",\"cat\"\n\"1\",\"tête de loup\"", "label\ncat\ntête de loup",
        "index,mid,display_name\n0,/m/1,cat\n1,/m/2,\"tête de loup\"",
        "Name;Class ID\ntête de loup;1\ncat;0\n;\n",
        ",label\n0,cat\n1,tête de loup", "label\tname\n0\tcat\n1\ttête de loup",
        "name,colour\ncat,red\ntête de loup,grey",
        "Animals\n\nid,name\n1,cat\n2,tête de loup"}) {
    EXPECT_THAT(Names(text, 2), ElementsAre("cat", "tête de loup")) << text;
  }
}

TEST(Labels, KeepsNumbersThatAreNames) {
  EXPECT_THAT(Names("1\n0", 2), ElementsAre("1", "0"));
  EXPECT_THAT(Names("7 up\ncola", 2), ElementsAre("7 up", "cola"));
  EXPECT_THAT(Names("1 star\n2 stars", 2), ElementsAre("1 star", "2 stars"));
  EXPECT_THAT(Names("10 euro\n50 cents", 2),
              ElementsAre("10 euro", "50 cents"));
  EXPECT_THAT(Names("2 stars\n1 star\n0 stars", 3),
              ElementsAre("2 stars", "1 star", "0 stars"));
  EXPECT_THAT(Names("1 a\n3 c", 3), ElementsAre("1 a", "class 1", "3 c"));
  EXPECT_THAT(Names("0 a\n2 c", 3), ElementsAre("a", "class 1", "c"));
}

TEST(Labels, KeepsCommasAndQuotesThatAreInNames) {
  EXPECT_THAT(Names("cock\nlabel, tag\nhen", 3),
              ElementsAre("cock", "label, tag", "hen"));
  EXPECT_THAT(Names("12\" ruler\npen", 2), ElementsAre("12\" ruler", "pen"));
  EXPECT_THAT(Names("0,\"a, \"\"b\"\"\"\n1,c, d", 2),
              ElementsAre("a, \"b\"", "c, d"));
}

TEST(Labels, RefusesAListThatCouldShiftNames) {
  EXPECT_FALSE(Labels::Parse("title\ncat\ndog")->ForClasses(2).ok());
  EXPECT_FALSE(Labels::Parse("cat\ndog")->ForClasses(3).ok());
  EXPECT_FALSE(Labels::Parse("\n\n").ok());
  EXPECT_FALSE(Labels::Parse("2 dog\n1 cat").ok());
  EXPECT_FALSE(Labels::Parse("0 cat\ndog\n2 cow").ok());
  EXPECT_FALSE(Labels::Parse("caf\xE9").ok());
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

TEST(YoloNotes, ReadsJsonYamlAndPython) {
  for (
      const char* text :
      {R"({"task": "pose", "names": {"0": "cat", "1": "it's"}, "kpt_shape": [5, 2]})",
       R"({'args': {'task': 1}, 'names': {0: 'cat', 1: "it's"}, 'task': 'pose', 'kpt_shape': [5, 2]})",
       "task: pose\nnames:\n- cat\n- it's\nkpt_shape:\n- 5\n- 2\n"}) {
    const YoloNotes notes = ParseYoloNotes(text).value();
    EXPECT_EQ(notes.task, "pose") << text;
    EXPECT_EQ(notes.labels[1], "it's") << text;
    EXPECT_EQ(notes.points, 5) << text;
    EXPECT_EQ(notes.point_size, 2) << text;
  }
  EXPECT_FALSE(ParseYoloNotes(std::string(100000, '[')).ok());
}

}  // namespace
}  // namespace glinfer::cli
