#include "runtime/tuner.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "common/status_macros.h"
#include "compiler/schedule/explorer.h"
#include "runtime/stopwatch.h"

namespace glinfer {
namespace {

using compiler::Explorer;
using compiler::Plan;

constexpr int kTrialsInARound = 12;
constexpr int kRunsOfATrial = 12;

// Runs pipelines on one set of seeded inputs.
class TestBed {
 public:
  TestBed(Device& device, const Program& program)
      : device_(device), program_(program), ports_(device, program) {}

  Ports& ports() { return ports_; }

  absl::Status Prepare(Ports& callers) {
    std::minstd_rand random;
    for (int port = 0; port < ports_.size(); ++port) {
      const Tensor& tensor = program_.tensors[port];
      if (tensor.storage.memory == Memory::kExternalTexture) {
        ASSIGN_OR_RETURN(const gl::BufferRange texture, callers.Find(port));
        RETURN_IF_ERROR(ports_.Bind(port, texture.id, 0));
      }
      std::vector<char>& data = data_.emplace_back(ports_.bytes(port));
      pointers_.push_back(data.data());
      // Wide integers are likely indices or counts, for which 0 and 1 are safe.
      const bool is_small =
          tensor.element == DType::kInt32 || tensor.element == DType::kBool;
      for (int64_t i = 0; port < ports_.inputs() &&
                          i < ports_.bytes(port) / HostBytes(tensor.element);
           ++i) {
        const auto n = static_cast<double>(random() % (is_small ? 2 : 256));
        StoreElement(IsFloat(tensor.element) ? (n + 1) / 256 : n,
                     tensor.element, i, data.data());
      }
    }
    return absl::OkStatus();
  }

  // The elements of each output.
  absl::StatusOr<std::vector<std::vector<float>>> Run(Pipeline& pipeline) {
    const auto pointers = absl::MakeConstSpan(pointers_);
    RETURN_IF_ERROR(pipeline.Link(ports_));
    RETURN_IF_ERROR(ports_.Upload(pointers.first(ports_.inputs())));
    RETURN_IF_ERROR(gl::Submit(device_.context(), pipeline.dispatches()));
    RETURN_IF_ERROR(ports_.Download(pointers.subspan(ports_.inputs())));
    std::vector<std::vector<float>> outputs;
    for (int port = ports_.inputs(); port < ports_.size(); ++port) {
      const DType type = program_.tensors[port].element;
      std::vector<float>& values =
          outputs.emplace_back(ports_.bytes(port) / HostBytes(type));
      for (size_t i = 0; i < values.size(); ++i) {
        values[i] = static_cast<float>(
            LoadElement(pointers[port], type, static_cast<int64_t>(i)));
      }
    }
    return outputs;
  }

 private:
  Device& device_;
  const Program& program_;
  Ports ports_;
  std::vector<std::vector<char>> data_;
  std::vector<void*> pointers_;
};

// Another order of summing moves a result by rounding, and further where
// values are rounded to halves or bytes on the way.
double Tolerance(const Program& program) {
  const bool rounds = std::any_of(
      program.tensors.begin(), program.tensors.end(), [](const Tensor& tensor) {
        return tensor.role != Tensor::kConstant &&
               DeviceBits(tensor.element) < 32;
      });
  return rounds ? 2e-2 : 1e-4;
}

bool Agree(const std::vector<float>& a, const std::vector<float>& b,
           double tolerance) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (!std::isfinite(a[i]) && !std::isfinite(b[i])) continue;
    error += std::pow(static_cast<double>(a[i]) - b[i], 2);
    size += std::pow(a[i], 2);
  }
  return error <= tolerance * tolerance * size;
}

class Tuner {
 public:
  Tuner(Device& device, Stopwatch watch, Planned planned, Pipeline pipeline)
      : device_(device),
        watch_(std::move(watch)),
        first_program_(planned.program),
        bed_(device, *first_program_),
        best_(std::move(planned)),
        pipeline_(std::move(pipeline)) {}

  const Planned& best() const { return best_; }
  int trials() const { return trials_; }

  absl::Status Prepare(Ports& callers) {
    RETURN_IF_ERROR(bed_.Prepare(callers));
    ASSIGN_OR_RETURN(expected_, bed_.Run(pipeline_));
    return absl::OkStatus();
  }

  // Times kernels until `proceed` says no, and returns the plan of the fastest.
  absl::StatusOr<Plan> Explore(absl::FunctionRef<bool()> proceed) {
    watch_.set_weights(best_.program->weights());
    Explorer explorer(*best_.program, best_.plan);
    while (proceed()) {
      std::vector<std::pair<Explorer::Trial, Pipeline>> round;
      const std::vector<Explorer::Trial> trials =
          explorer.Propose(kTrialsInARound);
      if (trials.empty()) break;
      for (const Explorer::Trial& trial : trials) {
        std::optional<Kernel> kernel =
            MakeKernel(*best_.program, trial.first, trial.candidate.schedule);
        if (!kernel || !proceed()) continue;
        // A candidate that the driver cannot compile is only a loser.
        auto single = Pipeline::Create(
            device_, best_.program, {*std::move(kernel)}, Device::Disk::kSkip);
        if (single.ok()) round.emplace_back(trial, *std::move(single));
      }
      RETURN_IF_ERROR(watch_.WarmUp(pipeline_.dispatches()));
      for (auto& [trial, single] : round) {
        RETURN_IF_ERROR(single.Link(bed_.ports()));
        ASSIGN_OR_RETURN(const double seconds,
                         watch_.Time(single.dispatches()[0], kRunsOfATrial));
        explorer.Record(trial, seconds);
        programs_.push_back(single.programs()[0]);
        ++trials_;
      }
    }
    return explorer.Best();
  }

  // Makes `planned` the best if it gives the expected outputs and is faster.
  // Returns whether it gave them.
  absl::StatusOr<bool> Challenge(Planned planned) {
    absl::StatusOr<Pipeline> pipeline =
        MakePipeline(device_, planned, Device::Disk::kSkip);
    if (!pipeline.ok()) return false;
    ASSIGN_OR_RETURN(const auto outputs, bed_.Run(*pipeline));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!Agree(expected_[i], outputs[i], Tolerance(*planned.program)))
        return false;
    }
    ASSIGN_OR_RETURN(const auto seconds, Race(pipeline_, *pipeline));
    if (seconds.second < seconds.first) {
      best_ = std::move(planned);
      pipeline_ = *std::move(pipeline);
    }
    return true;
  }

  // Challenges with each stretch of `plan` in turn, between the cuts that it
  // shares with the best plan, so that one bad kernel spoils no others.
  absl::Status ChallengeInParts(const Plan& plan) {
    const Plan old = best_.plan;
    size_t from_old = 0;
    size_t from_new = 0;
    while (from_new < plan.size()) {
      Planned mixed = best_;
      mixed.plan.resize(mixed.plan.size() - (old.size() - from_old));
      int lead = 0;
      do {
        if (lead > 0) {
          lead -= old[from_old++].stages;
        } else {
          lead += mixed.plan.emplace_back(plan[from_new++]).stages;
        }
      } while (lead != 0);
      mixed.plan.insert(mixed.plan.end(),
                        old.begin() + static_cast<int>(from_old), old.end());
      RETURN_IF_ERROR(Challenge(std::move(mixed)).status());
    }
    return absl::OkStatus();
  }

  // The seconds for a run of `other`, and of the best.
  absl::StatusOr<std::pair<double, double>> Compare(Pipeline& other) {
    RETURN_IF_ERROR(other.Link(bed_.ports()));
    return Race(other, pipeline_);
  }

 private:
  absl::StatusOr<std::pair<double, double>> Race(const Pipeline& a,
                                                 const Pipeline& b) {
    constexpr double kSecondsOfAHeat = 5e-3;
    RETURN_IF_ERROR(watch_.WarmUp(a.dispatches()));
    ASSIGN_OR_RETURN(const double once, TimeQueued(device_, a.dispatches(), 1));
    const int runs =
        static_cast<int>(std::clamp(kSecondsOfAHeat / once, 1.0, 50.0));
    std::pair<double, double> least = {INFINITY, INFINITY};
    for (int heat = 0; heat < (runs > 1 ? 3 : 1); ++heat) {
      ASSIGN_OR_RETURN(const double first,
                       TimeQueued(device_, a.dispatches(), runs));
      ASSIGN_OR_RETURN(const double second,
                       TimeQueued(device_, b.dispatches(), runs));
      least = {std::min(least.first, first), std::min(least.second, second)};
    }
    return least;
  }

  Device& device_;
  Stopwatch watch_;
  const std::shared_ptr<const LoadedProgram> first_program_;
  TestBed bed_;
  Planned best_;
  Pipeline pipeline_;
  std::vector<std::vector<float>> expected_;
  std::vector<Device::Program> programs_;  // Held, so that none compiles twice.
  int trials_ = 0;
};

}  // namespace

absl::StatusOr<Pipeline> MakePipeline(Device& device, const Planned& planned,
                                      Device::Disk disk) {
  std::optional<std::vector<Kernel>> kernels =
      MakeKernels(*planned.program, planned.plan);
  if (!kernels)
    return absl::InternalError("the plan does not suit the program");
  return Pipeline::Create(device, planned.program, *std::move(kernels), disk);
}

absl::StatusOr<TuneResult> TunePlan(
    Device& device, Ports& callers, double seconds,
    const std::function<absl::StatusOr<Planned>()>& rival,
    const std::function<void(double)>& progress, Planned& planned) {
  // Trying the other storage compiles a whole model, which a short budget
  // cannot spare.
  constexpr double kSecondsForEachRivalKernel = 0.5;
  constexpr double kShareForTrials = 0.97;
  const double start = Now();
  ASSIGN_OR_RETURN(Stopwatch watch, Stopwatch::Create(device));
  ASSIGN_OR_RETURN(Pipeline original,
                   MakePipeline(device, planned, Device::Disk::kSkip));
  Tuner tuner(device, std::move(watch), planned, original);
  RETURN_IF_ERROR(tuner.Prepare(callers));
  if (rival && seconds >= kSecondsForEachRivalKernel *
                              static_cast<double>(planned.plan.size())) {
    if (absl::StatusOr<Planned> other = rival(); other.ok()) {
      RETURN_IF_ERROR(tuner.Challenge(*std::move(other)).status());
    }
  }
  ASSIGN_OR_RETURN(const Plan plan, tuner.Explore([&] {
    const double spent = (Now() - start) / seconds;
    if (progress) progress(std::min(spent, kShareForTrials));
    return spent < kShareForTrials;
  }));
  if (!plan.empty()) {
    ASSIGN_OR_RETURN(const bool agrees,
                     tuner.Challenge({tuner.best().program, plan}));
    if (!agrees) RETURN_IF_ERROR(tuner.ChallengeInParts(plan));
  }
  ASSIGN_OR_RETURN(const auto times, tuner.Compare(original));
  planned = tuner.best();
  // The winners reach the disk while the tuner still holds their programs.
  RETURN_IF_ERROR(MakePipeline(device, planned, Device::Disk::kUse).status());
  if (progress) progress(1);
  return TuneResult{times.first, times.second, tuner.trials()};
}

}  // namespace glinfer
