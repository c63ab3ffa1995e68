#include "runtime/device.h"

#include <algorithm>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "common/version.h"
#include "runtime/parallel_copy.h"

namespace glinfer {
namespace {

std::string CacheScope(const DeviceInfo& info, const DeviceOptions& options) {
  return absl::StrCat(kVersion, "\n", info.name, "\n", info.driver, "\n",
                      static_cast<int>(options.limits), "\n", options.quirks);
}

// Copying takes at most half of the cores, and none from a software renderer.
int CopyHelpers(const DeviceInfo& info) {
  if (info.software) return 0;
  return std::clamp<int>(std::thread::hardware_concurrency() / 2, 1, 8) - 1;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Device>> Device::Create(
    const DeviceOptions& options) {
  ASSIGN_OR_RETURN(std::shared_ptr<gl::Context> context,
                   gl::Context::Create(options));
  return std::shared_ptr<Device>(new Device(std::move(context), options));
}

Device::Device(std::shared_ptr<gl::Context> context,
               const DeviceOptions& options)
    : context_(std::move(context)),
      pool_(*context_),
      cache_(options.cache_dir.value_or(DiskCache::DefaultFolder()),
             CacheScope(info(), options)),
      copier_(std::make_unique<ParallelCopier>(
          options.parallel_copies ? CopyHelpers(info()) : 0)) {}

Device::~Device() {
  // The copier would wait for threads that only the parent has.
  if (gl::InForkedChild()) std::ignore = copier_.release();
}

std::vector<absl::StatusOr<Device::Program>> Device::Compile(
    absl::Span<const std::string> sources, Disk disk) {
  if (!cache_.enabled()) disk = Disk::kSkip;
  absl::node_hash_map<absl::string_view, absl::StatusOr<Program>> found;
  const absl::Status status = context_->Run([&] {
    absl::erase_if(programs_, [](const auto& entry) {
      return entry.second.program.expired();
    });
    std::vector<absl::string_view> missing;
    for (const std::string& source : sources) {
      if (found.contains(source)) continue;
      const Program program = FindProgram(source, disk);
      if (program == nullptr) missing.push_back(source);
      found[source] = program;
    }
    auto compiled = gl::GlProgram::CompileAll(*context_, missing);
    for (size_t i = 0; i < missing.size(); ++i) {
      if (!compiled[i].ok()) {
        found[missing[i]] = compiled[i].status();
        continue;
      }
      const Program program =
          std::make_shared<gl::GlProgram>(*std::move(compiled[i]));
      programs_[missing[i]] = {program};
      found[missing[i]] = program;
    }
    for (const auto& [source, program] : found) {
      if (disk == Disk::kUse && program.ok()) StoreProgram(source, **program);
    }
    return absl::OkStatus();
  });
  std::vector<absl::StatusOr<Program>> results;
  for (const std::string& source : sources) {
    results.push_back(status.ok() ? found[source] : status);
  }
  return results;
}

Device::Program Device::FindProgram(absl::string_view source, Disk disk) {
  if (Program alive = programs_[source].program.lock()) return alive;
  if (disk == Disk::kSkip) return nullptr;
  const std::optional<std::string> binary = cache_.Get(source);
  if (!binary) return nullptr;
  auto loaded = gl::GlProgram::FromBinary(*context_, *binary);
  if (!loaded.ok()) return nullptr;
  Program program = std::make_shared<gl::GlProgram>(*std::move(loaded));
  programs_[source] = {program, /*on_disk=*/true};
  return program;
}

void Device::StoreProgram(absl::string_view source,
                          const gl::GlProgram& program) {
  if (std::exchange(programs_[source].on_disk, true)) return;
  const absl::StatusOr<std::string> binary = program.Binary();
  if (binary.ok()) cache_.Put(source, *binary);
}

}  // namespace glinfer
