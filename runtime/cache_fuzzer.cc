// Takes its input as a damaged file of the disk cache, and as an intact entry
// that holds a plan, through to the text of the plan's shaders.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "common/builder.h"
#include "compiler/compile.h"
#include "compiler/schedule/stored_plan.h"
#include "runtime/disk_cache.h"

namespace glinfer {
namespace {

// A padded convolution, and then a mean over its pixels.
compiler::StagedGraph StageSample() {
  Builder g;
  const Shape all = {9, 10, 8, 3, 3, 6};
  const Coords i = Axes(all);
  const Value y =
      g.Contract(g.View(g.Input(DType::kFloat32, {9, 10, 6}), all,
                        {i[0] + i[3] - 1, i[1] + i[4] - 1, i[5]}, 0),
                 g.Input(DType::kFloat32, {8, 3, 3, 6}), 3);
  g.Output(g.Reduce(Function::kAdd, Max(y, 0), {0, 1}) / 90);
  return compiler::MakeStages(std::move(g).Build().value(), DeviceInfo(), {})
      .value();
}

class Folder {
 public:
  Folder() {
    if (mkdtemp(path.data()) == nullptr) std::abort();
  }
  ~Folder() { std::filesystem::remove_all(path); }

  std::string path = std::filesystem::temp_directory_path() / "glinferXXXXXX";
};

void ReadDamaged(const std::string& bytes) {
  static const Folder folder;
  static DiskCache cache(folder.path, "fuzzer");
  static const bool stored = cache.Put("key", "value");
  if (!stored) std::abort();
  std::ofstream(std::filesystem::directory_iterator(folder.path)->path())
      << bytes;
  // The fuzzer can forge a checksum, so a hit is no fault in itself.
  const std::optional<std::string> value = cache.Get("key");
  if (value && bytes.compare(0, value->size(), *value) != 0) std::abort();
}

const compiler::StagedGraph& TheStages() {
  static const compiler::StagedGraph staged = StageSample();
  return staged;
}

void UsePlan(const std::string& text) {
  const std::optional<compiler::StoredPlan> stored =
      compiler::ParseStoredPlan(text);
  if (!stored || !MakeKernels(TheStages(), stored->plan)) return;
  compiler::CompilePlan(TheStages(), stored->plan).IgnoreError();
}

// Random text is almost never a legal plan. So each pair of bytes also picks a
// place in a legal one, and what to put there.
std::string Edited(const std::string& edits) {
  static const std::string legal = compiler::Serialize(
      {Memory::kBuffer, 0, compiler::GuessPlan(TheStages()).value()});
  std::string text = legal;
  for (size_t i = 0; i + 1 < edits.size(); i += 2) {
    const size_t place = static_cast<uint8_t>(edits[i]);
    text.replace(place / 2 % text.size(), place % 2, 1, edits[i + 1]);
  }
  return text;
}

}  // namespace
}  // namespace glinfer

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string input(data, data + size);
  glinfer::ReadDamaged(input);
  glinfer::UsePlan(input);
  glinfer::UsePlan(glinfer::Edited(input));
  return 0;
}
