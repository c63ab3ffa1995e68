#include "runtime/program_cache.h"

#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "common/status_macros.h"

namespace glinfer {

absl::StatusOr<std::vector<SharedProgram>> ProgramCache::Get(
    absl::Span<const std::string> shaders, Disk disk) {
  return context_.Make<std::vector<SharedProgram>>(
      [&] { return GetInside(shaders, disk_.enabled() ? disk : Disk::kSkip); });
}

absl::StatusOr<std::vector<SharedProgram>> ProgramCache::GetInside(
    absl::Span<const std::string> shaders, Disk disk) {
  absl::erase_if(
      known_, [](const auto& entry) { return entry.second.program.expired(); });
  absl::flat_hash_map<absl::string_view, SharedProgram> found;
  std::vector<absl::string_view> missing;
  for (const std::string& shader : shaders) {
    if (found.contains(shader)) continue;
    found[shader] = Find(shader, disk);
    if (found[shader] == nullptr) missing.push_back(shader);
  }

  auto compiled = gl::GlProgram::CompileAll(context_, missing);
  for (size_t i = 0; i < missing.size(); ++i) {
    RETURN_IF_ERROR(compiled[i].status());
    found[missing[i]] =
        std::make_shared<gl::GlProgram>(*std::move(compiled[i]));
    known_[missing[i]] = {found[missing[i]]};
  }

  std::vector<SharedProgram> programs;
  for (const std::string& shader : shaders) {
    programs.push_back(found[shader]);
    if (disk == Disk::kUse) Store(shader, *programs.back());
  }
  return programs;
}

SharedProgram ProgramCache::Find(absl::string_view shader, Disk disk) {
  if (SharedProgram alive = known_[shader].program.lock()) return alive;
  if (disk == Disk::kSkip) return nullptr;
  const std::optional<std::string> binary = disk_.Get(shader);
  if (!binary) return nullptr;
  auto loaded = gl::GlProgram::FromBinary(context_, *binary);
  if (!loaded.ok()) return nullptr;
  SharedProgram program = std::make_shared<gl::GlProgram>(*std::move(loaded));
  known_[shader] = {program, /*on_disk=*/true};
  return program;
}

void ProgramCache::Store(absl::string_view shader,
                         const gl::GlProgram& program) {
  if (std::exchange(known_[shader].on_disk, true)) return;
  const absl::StatusOr<std::string> binary = program.Binary();
  if (binary.ok()) disk_.Put(shader, *binary);
}

}  // namespace glinfer
