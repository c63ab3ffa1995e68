#include "runtime/device.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "gl/dispatch.h"
#include "gl/test_util.h"
#include "runtime/device_resources.h"
#include "runtime/transfer.h"

namespace glinfer {
namespace {

namespace fs = std::filesystem;
using gl::FailsWith;
using gl::Must;

class DeviceTest : public gl::LeakCheckedTest {
 protected:
  DeviceTest() {
    fs::remove_all(folder_);
    options_.cache_dir = folder_;
  }

  std::vector<fs::path> Files() const {
    std::error_code missing;
    return {fs::directory_iterator(folder_, missing), fs::directory_iterator()};
  }

  // Sends `words` through a shader and back, and checks them.
  static absl::Status RoundTrip(Device& device, int words, bool lend) {
    ASSIGN_OR_RETURN(const auto programs,
                     device.resources().programs.Get({gl::kIncrementShader}));
    Channel input(gl::HostAccess::kWrite);
    Channel output(gl::HostAccess::kRead);
    // They shrink or grow to their size.
    for (const int bytes : {400, 4 * words}) {
      RETURN_IF_ERROR(input.Resize(device, bytes));
      RETURN_IF_ERROR(output.Resize(device, bytes));
    }
    std::vector<uint32_t> data(words);
    std::vector<uint32_t> result(words);
    for (int run = 0; run < 2; ++run) {
      for (int i = 0; i < words; ++i) data[i] = i * 7 + run;
      void* from = data.data();
      if (lend) from = std::memcpy(input.memory(), from, 4 * words);
      void* to = lend ? static_cast<void*>(output.memory()) : result.data();
      const int allocations = gl::Spy::Get().allocations;
      RETURN_IF_ERROR(Channel::Upload(device, {{&input, from}}));
      RETURN_IF_ERROR(
          gl::Submit(device.context(), {{programs[0]->id(),
                                         {words / 64 + 1, 1, 1},
                                         {input.range(), output.range()}}}));
      RETURN_IF_ERROR(Channel::Download(device, {{&output, to}}));
      EXPECT_EQ(gl::Spy::Get().allocations, allocations);
      for (uint32_t& word : data) ++word;
      EXPECT_EQ(std::memcmp(to, data.data(), 4 * words), 0) << words;
    }
    return absl::OkStatus();
  }

  const std::string folder_ = testing::TempDir() + "/a cache";
  DeviceOptions options_;
};

TEST_F(DeviceTest, EqualSourcesShareAProgramWhileItIsHeld) {
  options_.cache_dir = "";
  const auto device = Must(Device::Create(options_));
  spy_.compiles = 0;
  ProgramCache& cache = device->resources().programs;
  auto programs = Must(cache.Get({gl::kIncrementShader, gl::kIncrementShader}));
  EXPECT_THAT(cache.Get({gl::kIncrementShader, "nonsense"}),
              FailsWith("does not compile"));
  EXPECT_EQ(programs[0], programs[1]);
  EXPECT_EQ(programs[0], Must(cache.Get({gl::kIncrementShader}))[0]);
  EXPECT_EQ(spy_.compiles, 2);
  const int objects = spy_.live_objects;
  programs.clear();
  EXPECT_EQ(spy_.live_objects, objects - 1);
}

TEST_F(DeviceTest, ASecondStartCompilesNothingUnlessTheCacheIsDamaged) {
  const auto compiles = [&] {
    spy_.compiles = 0;
    EXPECT_OK(RoundTrip(*Must(Device::Create(options_)), 1, false));
    return spy_.compiles.load();
  };
  const auto tried =
      Must(Must(Device::Create(options_))
               ->resources()
               .programs.Get({gl::kIncrementShader}, Disk::kSkip))[0];
  EXPECT_THAT(Files(), testing::IsEmpty());
  if (!tried->Binary().ok()) GTEST_SKIP() << "no program binaries";
  EXPECT_EQ(compiles(), 1);
  EXPECT_EQ(compiles(), 0);
  fs::resize_file(Files().at(0), 100);
  EXPECT_EQ(compiles(), 1);
  EXPECT_EQ(compiles(), 0);
  Must(Device::Create(options_))
      ->resources()
      .disk.Put(gl::kIncrementShader, "another driver's");
  EXPECT_EQ(compiles(), 1);
  options_.cache_dir = Files().at(0) / "unwritable";
  EXPECT_EQ(compiles(), 1);
}

TEST_F(DeviceTest, TransfersOfEverySizeArrive) {
  for (const gl::Limits limits : {gl::Limits::kDevice, gl::Limits::kEs31}) {
    options_.limits = limits;
    const auto device = Must(Device::Create(options_));
    for (const int words : {1, 1001, 20001, 3300001}) {
      EXPECT_OK(RoundTrip(*device, words, /*lend=*/words == 1001));
    }
    EXPECT_OK(RoundTrip(*device, 20001, /*lend=*/true));
  }
}

TEST_F(DeviceTest, WeightsOfEverySizeArrive) {
  for (const gl::Limits limits : {gl::Limits::kDevice, gl::Limits::kEs31}) {
    options_.limits = limits;
    const auto device = Must(Device::Create(options_));
    for (const int bytes : {16, 4 << 20, 5000016}) {
      std::vector<char> data(bytes);
      std::generate(data.begin(), data.end(), std::minstd_rand());
      // Each part is there only once it has been waited for.
      std::vector<char> late(bytes);
      const auto await = [&](int64_t from) {
        std::copy(data.begin() + from, data.end(), late.begin() + from);
      };
      const auto buffer = Must(gl::GlBuffer::Create(device->context(), bytes));
      ASSERT_OK(UploadOnce(*device, late.data(), buffer, await));
      std::vector<char> result(bytes);
      ASSERT_OK(buffer.Read(result.data(), bytes));
      EXPECT_TRUE(result == data) << bytes;
    }
  }
}

TEST_F(DeviceTest, FaultsInTransfersGiveAStatus) {
  for (const gl::Fault fault :
       {gl::Fault::kAllocation, gl::Fault::kLostContext}) {
    EXPECT_GT(gl::SweepFaults(fault,
                              [&] {
                                ASSIGN_OR_RETURN(const auto device,
                                                 Device::Create(options_));
                                return RoundTrip(*device, 17000, false);
                              }),
              5);
  }
}

TEST_F(DeviceTest, TheCacheChecksScopeAndContents) {
  DiskCache cache(folder_, "driver 1");
  ASSERT_TRUE(cache.Put("../key", "value"));
  EXPECT_EQ(cache.Get("../key"), "value");
  EXPECT_EQ(cache.Get("other"), std::nullopt);
  EXPECT_EQ(DiskCache(folder_, "driver 2").Get("../key"), std::nullopt);
  std::fstream(Files().at(0)) << "V";
  EXPECT_EQ(cache.Get("../key"), std::nullopt);
}

TEST_F(DeviceTest, TheCacheIsBoundedAndSparesOtherFiles) {
  DiskCache cache(folder_, "", /*max_bytes=*/16 * 4096);
  cache.Put("first", "");
  std::ofstream(folder_ + "/notes.txt") << "mine";
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(cache.Put(absl::StrCat(i), "value"));
    ASSERT_LE(Files().size(), 17u);
  }
  EXPECT_EQ(cache.Get("99"), "value");
  EXPECT_TRUE(fs::exists(folder_ + "/notes.txt"));
}

TEST_F(DeviceTest, CachesThatShareAFolderNeverSeeHalfAnEntry) {
  DiskCache(folder_, "").Put("key", std::string(50000, 'a'));
  const auto work = [&](char letter) {
    DiskCache cache(folder_, "");
    for (int i = 0; i < 100; ++i) {
      cache.Put("key", std::string(50000, letter));
      const std::string value = cache.Get("key").value_or("?");
      EXPECT_EQ(value, std::string(50000, value[0]));
    }
  };
  std::thread other(work, 'b');
  work('c');
  other.join();
  EXPECT_EQ(Files().size(), 1u);
}

TEST(ParallelCopier, CopiesEveryByteAndNoMore) {
  ParallelCopier copier(3);
  const std::vector<uint8_t> from = gl::RandomBytes(3 << 20, 0);
  for (const size_t bytes : {0, 1, 3 << 20, 100001, 100001, 777777, 2 << 20}) {
    std::vector<uint8_t> to(bytes + 1, 42);
    copier.Copy(to.data(), from.data(), bytes);
    EXPECT_TRUE(std::equal(to.begin(), to.end() - 1, from.begin())) << bytes;
    EXPECT_EQ(to.back(), 42);
  }
}

}  // namespace
}  // namespace glinfer
