#include "runtime/pipeline.h"

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

#include "common/parallel.h"
#include "common/status_macros.h"
#include "compiler/passes/layout.h"
#include "runtime/transfer.h"
#include "shaders/emit.h"

namespace glinfer {

absl::StatusOr<LoadedProgram::Shared> LoadedProgram::Create(
    Device& device, compiler::StagedGraph staged,
    const std::function<absl::Status(const Shared&)>& meanwhile) {
  auto program = std::make_shared<LoadedProgram>(
      LoadedProgram{std::move(staged), nullptr});
  const int64_t bytes = program->constant_bytes;

  // Not a vector, which would first write every byte from one thread.
  const std::unique_ptr<char[]> packed(new char[bytes]);
  std::future<void> packing =
      std::async(compiler::HasLargeConstants(*program)
                     ? std::launch::async | std::launch::deferred
                     : std::launch::deferred,
                 [&] { compiler::PackConstants(*program, packed.get()); });
  if (bytes > 0) {
    ASSIGN_OR_RETURN(program->constants, device.pool().AcquireBuffer(bytes));
  }
  if (meanwhile) RETURN_IF_ERROR(meanwhile(program));
  packing.get();
  if (bytes > 0) {
    RETURN_IF_ERROR(UploadOnce(device, absl::MakeConstSpan(packed.get(), bytes),
                               *program->constants));
  }
  return program;
}

absl::StatusOr<Pipeline> Pipeline::Create(
    Device& device, std::shared_ptr<const LoadedProgram> program,
    std::vector<Kernel> kernels, Device::Disk disk) {
  std::vector<absl::StatusOr<std::string>> emitted(kernels.size());
  ParallelFor(kernels.size(), kernels.size() > 4, [&](size_t i) {
    emitted[i] = shaders::Emit(*program, kernels[i], device.info());
  });
  std::vector<std::string> sources(kernels.size());
  for (size_t i = 0; i < kernels.size(); ++i) {
    ASSIGN_OR_RETURN(sources[i], std::move(emitted[i]));
  }
  Pipeline pipeline;
  for (absl::StatusOr<Device::Program>& compiled :
       device.Compile(sources, disk)) {
    ASSIGN_OR_RETURN(pipeline.programs_.emplace_back(), std::move(compiled));
  }
  pipeline.memory_ = compiler::PlanMemory(*program, kernels);
  pipeline.program_ = std::move(program);
  pipeline.kernels_ = std::move(kernels);
  RETURN_IF_ERROR(pipeline.Allocate(device));
  return pipeline;
}

absl::Status Pipeline::Allocate(Device& device) {
  if (memory_.arena_bytes > 0) {
    ASSIGN_OR_RETURN(arena_, device.pool().AcquireBuffer(memory_.arena_bytes));
  }
  for (const auto& [element, width, height] : memory_.textures) {
    ASSIGN_OR_RETURN(
        textures_.emplace_back(),
        device.pool().AcquireTexture({FormatOf(element), width, height}));
  }
  const std::vector<int>& wave = memory_.wave;
  order_.resize(kernels_.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::stable_sort(order_.begin(), order_.end(),
                   [&](int a, int b) { return wave[a] < wave[b]; });
  for (size_t i = 0; i < order_.size(); ++i) {
    const Grid grid(Elements(kernels_[order_[i]].tiles),
                    device.info().max_groups);
    gl::Dispatch& dispatch = dispatches_.emplace_back();
    dispatch.program = programs_[order_[i]]->id();
    dispatch.groups = {grid.x, grid.y, 1};
    dispatch.barrier = i == 0 || wave[order_[i]] != wave[order_[i - 1]];
  }
  return absl::OkStatus();
}

absl::StatusOr<gl::BufferRange> Pipeline::Find(const Slot& binding,
                                               Ports& ports) const {
  const int index = binding.tensors[0];
  const Tensor& tensor = program_->tensors[index];
  if (tensor.role == Tensor::kConstant) {
    const Tensor& last = program_->tensors[binding.tensors.back()];
    return gl::BufferRange{
        program_->constants->id(), tensor.offset,
        RoundUp<int64_t>(last.offset + last.bytes(), 16) - tensor.offset};
  }
  if (tensor.role != Tensor::kActivation) return ports.Find(index);
  if (tensor.storage.memory == Memory::kBuffer) {
    return gl::BufferRange{arena_->id(), memory_.place[index], tensor.bytes()};
  }
  return gl::BufferRange{textures_[memory_.place[index]]->id()};
}

absl::Status Pipeline::Link(Ports& ports) {
  RETURN_IF_ERROR(ports.CheckDisjoint());
  if (program_->is_guarded && !ports.guard) {
    ASSIGN_OR_RETURN(ports.guard, GuardFlag::CreateOnGpu(ports.context()));
  }
  for (size_t i = 0; i < order_.size(); ++i) {
    gl::Dispatch& dispatch = dispatches_[i];
    dispatch.counter = program_->is_guarded ? ports.guard->id() : 0;
    dispatch.buffers.clear();
    dispatch.images.clear();
    dispatch.samplers.clear();
    for (const Slot& binding : kernels_[order_[i]].slots) {
      ASSIGN_OR_RETURN(const gl::BufferRange found, Find(binding, ports));
      const Tensor& tensor = program_->tensors[binding.tensors[0]];
      if (tensor.storage.memory == Memory::kBuffer) {
        dispatch.buffers.push_back(found);
      } else if (binding.writes) {
        dispatch.images.push_back({found.id, SpecOf(tensor).format});
      } else {
        dispatch.samplers.push_back({found.id, SpecOf(tensor).kind});
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace glinfer
