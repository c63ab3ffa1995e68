#include "runtime/tuning/tuner.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "absl/algorithm/container.h"
#include "common/status_macros.h"
#include "compiler/compile.h"
#include "compiler/schedule/explorer.h"
#include "runtime/tuning/stopwatch.h"
#include "runtime/tuning/test_bed.h"

namespace glinfer {
namespace {

using compiler::Explorer;
using compiler::Plan;
using compiler::StagedGraph;

constexpr int kTrialsInARound = 12;
constexpr int kRunsOfATrial = 12;
// The rest of the budget is for checking the winners.
constexpr double kShareForTrials = 0.97;
// Trying the other storage compiles a whole model, which a short budget cannot
// spare.
constexpr double kSecondsForEachRivalKernel = 0.5;

std::vector<char> SeededInput(DType type, int64_t bytes,
                              std::minstd_rand& random) {
  // Wide integers are likely indices or counts, for which 0 and 1 are safe.
  const bool is_small = type == DType::kInt32 || type == DType::kBool;
  std::vector<char> data(bytes);
  for (int64_t i = 0; i < bytes / HostBytes(type); ++i) {
    const auto n = static_cast<double>(random() % (is_small ? 2 : 256));
    StoreElement(IsFloat(type) ? (n + 1) / 256 : n, type, i, data.data());
  }
  return data;
}

// Another order of summing moves a result by rounding, and further where
// values are rounded to halves or bytes on the way.
double Tolerance(const compiler::Module& module) {
  const bool rounds = absl::c_any_of(module.tensors, [](const Tensor& tensor) {
    return tensor.role != Tensor::kConstant && DeviceBits(tensor.element) < 32;
  });
  return rounds ? 2e-2 : 1e-4;
}

// By relative L2 distance.
bool AreNear(const std::vector<char>& expected, const std::vector<char>& actual,
             DType type, double tolerance) {
  const int64_t count = static_cast<int64_t>(actual.size()) / HostBytes(type);
  double error = 0;
  double size = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double a = LoadElement(expected.data(), type, i);
    const double b = LoadElement(actual.data(), type, i);
    if (!std::isfinite(a) && !std::isfinite(b)) continue;
    error += (a - b) * (a - b);
    size += a * a;
  }
  return error <= tolerance * tolerance * size;
}

// What a module makes of the seeded inputs.
struct Outcome {
  std::vector<std::vector<char>> outputs;
  bool raised_guard = false;
};

bool Agrees(const Outcome& expected, const Outcome& actual,
            const compiler::Module& module) {
  for (size_t i = 0; i < actual.outputs.size(); ++i) {
    if (!AreNear(expected.outputs[i], actual.outputs[i],
                 module.tensors[module.inputs + i].element,
                 Tolerance(module))) {
      return false;
    }
  }
  return expected.raised_guard || !actual.raised_guard;
}

class Tuner {
 public:
  Tuner(const TuneJob& job, TestBed bed, Stopwatch watch, CommandList original)
      : job_(job),
        bed_(std::move(bed)),
        watch_(std::move(watch)),
        original_(bed_.Attach(std::move(original))),
        best_(original_) {}

  absl::StatusOr<Tuned> Run() {
    ASSIGN_OR_RETURN(expected_, RunSeeded(original_));
    RETURN_IF_ERROR(TryOtherStorage());
    ASSIGN_OR_RETURN(const StagedGraph staged,
                     Stage(best_.module().activations));
    ASSIGN_OR_RETURN(const Plan plan, Explore(staged));
    if (!plan.empty()) {
      ASSIGN_OR_RETURN(const bool agrees, Challenge(staged, plan));
      if (!agrees) RETURN_IF_ERROR(ChallengeInParts(staged, plan));
    }
    ASSIGN_OR_RETURN(const auto times, Race(original_, best_));
    // The winners' programs have not been to the disk yet.
    RETURN_IF_ERROR(
        job_.device.resources().programs.Get(best_.module().shaders).status());
    if (job_.progress) job_.progress(1);
    return Tuned{best_.loaded(), {times.first, times.second, trials_}};
  }

 private:
  absl::StatusOr<StagedGraph> Stage(Memory activations) const {
    CompileOptions options = job_.options;
    options.activations = activations;
    return compiler::MakeStages(job_.graph, job_.device.info(), options);
  }

  // A candidate for which this fails is only a loser.
  absl::StatusOr<CommandList> Build(const StagedGraph& staged, const Plan& plan,
                                    int first = 0) const {
    ASSIGN_OR_RETURN(compiler::Module module, CompilePlan(staged, plan, first));
    return bed_.Load(std::move(module));
  }

  bool HasTimeLeft() const {
    const double spent = (Now() - start_time_) / job_.seconds;
    if (job_.progress) job_.progress(std::min(spent, kShareForTrials));
    return spent < kShareForTrials;
  }

  absl::Status TryOtherStorage() {
    const compiler::Module& module = original_.module();
    const auto kernels = static_cast<double>(module.kernels.size());
    if (job_.options.activations ||
        job_.seconds < kSecondsForEachRivalKernel * kernels) {
      return absl::OkStatus();
    }
    const absl::StatusOr<StagedGraph> staged =
        Stage(module.activations == Memory::kBuffer ? Memory::kTexture
                                                    : Memory::kBuffer);
    if (!staged.ok()) return absl::OkStatus();
    const absl::StatusOr<Plan> plan = GuessPlan(*staged);
    return plan.ok() ? Challenge(*staged, *plan).status() : absl::OkStatus();
  }

  // Times kernels while there is time, and returns the plan of the fastest.
  absl::StatusOr<Plan> Explore(const StagedGraph& staged) {
    Explorer explorer(staged, best_.module().plan);
    while (HasTimeLeft()) {
      const std::vector<Explorer::Trial> trials =
          explorer.Propose(kTrialsInARound);
      if (trials.empty()) break;
      RETURN_IF_ERROR(TimeRound(staged, trials, explorer));
    }
    return explorer.Best();
  }

  // Compiles them all first, since the GPU's clock falls meanwhile.
  absl::Status TimeRound(const StagedGraph& staged,
                         const std::vector<Explorer::Trial>& trials,
                         Explorer& explorer) {
    std::vector<std::pair<Explorer::Trial, CommandList>> round;
    for (const Explorer::Trial& trial : trials) {
      if (!HasTimeLeft()) break;
      auto kernel = Build(staged, {trial.candidate.schedule}, trial.first);
      if (!kernel.ok()) continue;
      // Leftovers in its sources could raise the guard, which takes time.
      if (staged.is_guarded) RETURN_IF_ERROR(kernel->ZeroActivations());
      round.emplace_back(trial, *std::move(kernel));
    }
    RETURN_IF_ERROR(watch_.WarmUp(best_.dispatches()));
    for (const auto& [trial, kernel] : round) {
      ASSIGN_OR_RETURN(const double seconds,
                       watch_.TimeKernel(kernel, 0, kRunsOfATrial));
      explorer.Record(trial, seconds);
      programs_.push_back(kernel.loaded()->programs[0]);
      ++trials_;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Outcome> RunSeeded(const CommandList& commands) {
    const compiler::Module& module = commands.module();
    std::minstd_rand random;
    std::vector<std::vector<char>> data;
    std::vector<const void*> inputs;
    for (int i = 0; i < module.inputs; ++i) {
      data.push_back(
          SeededInput(module.tensors[i].element, module.end_bytes[i], random));
      inputs.push_back(data.back().data());
    }
    Outcome outcome;
    std::vector<void*> outputs;
    for (size_t i = inputs.size(); i < module.end_bytes.size(); ++i) {
      outputs.push_back(
          outcome.outputs.emplace_back(module.end_bytes[i]).data());
    }
    ASSIGN_OR_RETURN(outcome.raised_guard, bed_.Run(commands, inputs, outputs));
    return outcome;
  }

  // The seconds for a run of each.
  absl::StatusOr<std::pair<double, double>> Race(const CommandList& a,
                                                 const CommandList& b) {
    constexpr double kSecondsOfARound = 5e-3;
    const auto time = [&](const CommandList& commands, int runs) {
      return TimeQueued(job_.device, commands.dispatches(), runs);
    };
    RETURN_IF_ERROR(watch_.WarmUp(a.dispatches()));
    ASSIGN_OR_RETURN(const double once, time(a, 1));
    const int runs =
        static_cast<int>(std::clamp(kSecondsOfARound / once, 1.0, 50.0));
    std::pair<double, double> least = {INFINITY, INFINITY};
    for (int round = 0; round < (runs > 1 ? 3 : 1); ++round) {
      ASSIGN_OR_RETURN(const double first, time(a, runs));
      ASSIGN_OR_RETURN(const double second, time(b, runs));
      least = {std::min(least.first, first), std::min(least.second, second)};
    }
    return least;
  }

  // Makes `plan` the best if it gives the expected outputs and is faster.
  // Returns whether it gave them.
  absl::StatusOr<bool> Challenge(const StagedGraph& staged, const Plan& plan) {
    absl::StatusOr<CommandList> rival = Build(staged, plan);
    if (!rival.ok()) return false;
    ASSIGN_OR_RETURN(const Outcome outcome, RunSeeded(*rival));
    if (!Agrees(expected_, outcome, rival->module())) return false;
    ASSIGN_OR_RETURN(const auto times, Race(best_, *rival));
    if (times.second < times.first) best_ = *std::move(rival);
    return true;
  }

  // Challenges with each stretch of `plan` in turn, between the cuts that it
  // shares with the best plan, so that one bad kernel spoils no others.
  absl::Status ChallengeInParts(const StagedGraph& staged, const Plan& plan) {
    const Plan old = best_.module().plan;
    auto next_old = old.begin();
    auto next_new = plan.begin();
    while (next_new != plan.end()) {
      // What the earlier stretches became, then this one, then the old rest.
      Plan mixed = best_.module().plan;
      mixed.resize(mixed.size() - (old.end() - next_old));
      int stages_ahead = 0;  // Of the new plan, over the old.
      do {
        if (stages_ahead > 0) {
          stages_ahead -= (next_old++)->stages;
        } else {
          stages_ahead += mixed.emplace_back(*next_new++).stages;
        }
      } while (stages_ahead != 0);
      mixed.insert(mixed.end(), next_old, old.end());
      RETURN_IF_ERROR(Challenge(staged, mixed).status());
    }
    return absl::OkStatus();
  }

  const TuneJob& job_;
  const double start_time_ = Now();
  TestBed bed_;
  Stopwatch watch_;
  const CommandList original_;
  CommandList best_;
  Outcome expected_;
  std::vector<SharedProgram> programs_;  // Held, so that none compiles twice.
  int trials_ = 0;
};

}  // namespace

absl::StatusOr<Tuned> TuneModule(const TuneJob& job) {
  ASSIGN_OR_RETURN(TestBed bed,
                   TestBed::Create(job.device, job.start->module,
                                   TestBed::kHostToHost, job.inputs));
  ASSIGN_OR_RETURN(Stopwatch watch, Stopwatch::Create(job.device));
  ASSIGN_OR_RETURN(CommandList original,
                   CommandList::Create(job.device, job.start));
  return Tuner(job, std::move(bed), std::move(watch), std::move(original))
      .Run();
}

}  // namespace glinfer
