// Times many schedules of the kernels of models, as data for the cost model.
//
//   sweep_schedules time SECONDS SEED LOCK_FILE MODEL... > timings
//   sweep_schedules count MODEL... < timings > counts
//
// `time` prints the device, and then a line for each kernel. Compiling takes
// far longer than timing, so run one process for each core, with different
// seeds: they take turns on the GPU through the lock file. `count` needs no
// GPU. It adds what the present cost model counts, for tools/fit_cost_model.py.

#include <fcntl.h>
#include <sys/file.h>

#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <sstream>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/status_macros.h"
#include "compiler/compile.h"
#include "compiler/cost/cost.h"
#include "compiler/schedule/stored_plan.h"
#include "ops/lower.h"
#include "runtime/tuning/stopwatch.h"
#include "runtime/tuning/test_bed.h"

namespace glinfer {
namespace {

using compiler::Candidate;
using compiler::StagedGraph;

constexpr int kTrialsOfASegment = 8;

// Those of a device's traits that scheduling depends on.
std::vector<int*> Traits(DeviceInfo& info) {
  return {&info.max_threads,        &info.max_shared_bytes,
          &info.max_storage_blocks, &info.max_blocks_and_images,
          &info.compute_units,      &info.subgroup_size,
          &info.max_accumulators};
}

// The result borrows its weights from `bytes`.
absl::StatusOr<StagedGraph> Load(const std::string& path,
                                 const DeviceInfo& device, Precision precision,
                                 std::string& bytes) {
  bytes = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  ASSIGN_OR_RETURN(
      const ops::ModelFile file,
      ops::ReadModelFile(
          {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}));
  const ops::Part part = WholeSubgraph(file, 0);
  Builder g;
  std::vector<Value> inputs;
  inputs.reserve(part.inputs.size());
  for (const int i : part.inputs) {
    inputs.push_back(MakeInput(g, part.subgraph->tensors[i],
                               part.subgraph->tensors[i].dims));
  }
  ASSIGN_OR_RETURN(const ops::Lowered lowered, Lower(g, part, inputs));
  for (const Value output : lowered.outputs) g.Output(output);
  ASSIGN_OR_RETURN(const Graph graph, std::move(g).Build());
  CompileOptions options;
  options.precision = precision;
  return compiler::MakeStages(graph, device, options);
}

// Mostly good guesses, and some far down the ranking.
const Candidate& Pick(const std::vector<Candidate>& ranked,
                      std::mt19937& random) {
  const double share =
      std::pow(std::uniform_real_distribution<>()(random), 2.5);
  return ranked[static_cast<size_t>(share *
                                    static_cast<double>(ranked.size()))];
}

// A schedule for one stage that owes nothing to the ranking, which would
// otherwise never hear of what it wrongly thinks slow.
compiler::Schedule Stray(const StagedGraph& staged, int stage,
                         compiler::Schedule schedule, std::mt19937& random) {
  const auto one_of = [&](std::initializer_list<int> list) {
    return list.begin()[random() % list.size()];
  };
  const Shape texels = InTexels(staged.graph[staged.stages[stage].root].shape);
  const Shape& reduced = staged.reads[stage].reduced;
  Threading step = {Shape(texels.size(), 1), Shape(reduced.size(), 1),
                    schedule.steps.back().unroll};
  schedule.tile = step.block;
  // The channels, and then the innermost two axes of pixels.
  int taken = 0;
  for (size_t i = texels.size(); i-- > 0 && taken < 3;) {
    if (texels[i] == 1 && taken > 0) continue;
    const int block = taken == 0   ? one_of({1, 2, 2, 2, 3, 4})
                      : taken == 1 ? one_of({2, 3, 4, 4, 6, 6, 7, 8, 8, 9})
                                   : one_of({1, 1, 1, 2, 2, 3});
    const int across = taken == 0   ? one_of({2, 4, 8, 8, 16, 16, 32})
                       : taken == 1 ? one_of({1, 2, 3, 4, 4, 8, 8, 16})
                                    : one_of({1, 1, 2, 4});
    step.block[i] = std::min(texels[i], block);
    schedule.tile[i] = std::min(texels[i], step.block[i] * across);
    ++taken;
  }
  if (!reduced.empty()) step.split.back() = one_of({1, 1, 1, 2, 4, 8});
  const int64_t threads =
      RoundUp<int64_t>(LoopNest(schedule.tile, reduced, step).workers(),
                       staged.device.subgroup_size);
  if (Elements(step.block) > staged.device.max_accumulators ||
      threads > staged.device.max_threads / 2)
    return Stray(staged, stage, schedule, random);
  return {1, false, schedule.tile, static_cast<int>(threads), {step}};
}

// Times a few schedules of a random run of stages.
absl::Status TimeSegment(const StagedGraph& staged, const TestBed& bed,
                         Stopwatch& watch, int lock, std::mt19937& random) {
  const int stages = static_cast<int>(staged.stages.size());
  const int first = static_cast<int>(random() % stages);
  const int more = staged.stages[first].joins_next
                       ? 1
                       : std::geometric_distribution<>(0.45)(random);
  const int last =
      std::min(stages - 1, first + more % compiler::kLongestSegment);
  const std::optional<compiler::Segment> segment =
      MakeSegment(staged, first, last, false);
  const std::vector<Candidate> ranked = RankSchedules(staged, first, last, 24);
  if (!segment || ranked.empty()) return absl::OkStatus();
  std::vector<std::pair<compiler::Schedule, CommandList>> trials;
  for (int i = 0; i < kTrialsOfASegment; ++i) {
    compiler::Schedule schedule =
        (i == 0 ? ranked[0] : Pick(ranked, random)).schedule;
    const std::vector<Candidate> near = RankNeighbours(staged, first, schedule);
    if (i % 2 == 1 && !near.empty()) schedule = Pick(near, random).schedule;
    if (i % 4 >= 2 && first == last && ranked[0].seconds > 10e-6)
      schedule = Stray(staged, first, schedule, random);
    auto module = CompilePlan(staged, {schedule}, first);
    if (!module.ok()) continue;
    ASSIGN_OR_RETURN(CommandList single, bed.Load(*std::move(module)));
    // Stale memory could raise the guard, which takes time.
    if (staged.is_guarded) RETURN_IF_ERROR(single.ZeroActivations());
    trials.emplace_back(schedule, std::move(single));
  }
  flock(lock, LOCK_EX);
  if (watch.empty_seconds() == 0) RETURN_IF_ERROR(watch.WarmUp({}));
  for (const auto& [schedule, single] : trials) {
    ASSIGN_OR_RETURN(const double seconds, watch.TimeKernel(single, 0, 8));
    const std::string text =
        compiler::Serialize({Memory::kBuffer, 0, {schedule}});
    std::cout << segment->hash << " " << seconds << " "
              << absl::StrReplaceAll(text, {{"\n", "|"}}) << "\n";
  }
  std::cout.flush();
  flock(lock, LOCK_UN);
  return absl::OkStatus();
}

absl::Status Time(double seconds, int seed, const std::string& lock_file,
                  const std::vector<std::string>& models) {
  constexpr double kSecondsOfAVisit = 8;
  DeviceOptions options;
  options.cache_dir = "";
  ASSIGN_OR_RETURN(const auto device, Device::Create(options));
  ASSIGN_OR_RETURN(Stopwatch watch, Stopwatch::Create(*device));
  DeviceInfo info = device->info();
  std::cout << "device";
  for (const int* trait : Traits(info)) std::cout << " " << *trait;
  std::cout << "\n";
  const int lock = open(lock_file.c_str(), O_CREAT | O_RDWR, 0600);
  std::mt19937 random(seed);
  for (const double end = Now() + seconds; Now() < end;) {
    std::string bytes;
    const Precision precision =
        random() % 4 == 0 ? Precision::kFp16 : Precision::kFp32;
    ASSIGN_OR_RETURN(
        const StagedGraph staged,
        Load(models[random() % models.size()], info, precision, bytes));
    ASSIGN_OR_RETURN(const compiler::Module ends, CompilePlan(staged, {}));
    ASSIGN_OR_RETURN(const TestBed bed,
                     TestBed::Create(*device, ends, TestBed::kResident));
    const double leave = std::min(end, Now() + kSecondsOfAVisit);
    for (size_t i = 0; i < staged.stages.size() && Now() < leave; ++i) {
      RETURN_IF_ERROR(TimeSegment(staged, bed, watch, lock, random));
    }
  }
  return absl::OkStatus();
}

absl::Status Count(const std::vector<std::string>& models) {
  DeviceInfo info;
  info.max_block_bytes = INT32_MAX;
  std::multimap<std::string, std::pair<double, compiler::StoredPlan>> timings;
  std::string rest;
  for (std::string word; std::cin >> word;) {
    double seconds = 0;
    if (word == "device") {
      for (int* trait : Traits(info)) std::cin >> *trait;
    } else if (std::cin >> seconds && std::getline(std::cin, rest)) {
      const auto stored =
          compiler::ParseStoredPlan(absl::StrReplaceAll(rest, {{"|", "\n"}}));
      if (stored) timings.insert({word, {seconds, *stored}});
    }
  }
  for (const std::string& path : models) {
    for (const Precision precision : {Precision::kFp32, Precision::kFp16}) {
      std::string bytes;
      ASSIGN_OR_RETURN(const StagedGraph staged,
                       Load(path, info, precision, bytes));
      for (int last = 0; last < static_cast<int>(staged.stages.size());
           ++last) {
        for (int first = std::max(0, last + 1 - compiler::kLongestSegment);
             first <= last; ++first) {
          const auto plain = MakeSegment(staged, first, last, false);
          while (const auto timing = timings.extract(
                     plain ? std::to_string(plain->hash) : "")) {
            const compiler::Schedule& schedule =
                timing.mapped().second.plan.at(0);
            const auto segment =
                MakeSegment(staged, first, last, schedule.copies);
            const auto kernel =
                segment ? Arrange(*segment, schedule) : std::nullopt;
            if (!segment || !kernel) continue;
            std::cout << timing.key() << "\t" << timing.mapped().first << "\t"
                      << path << " " << first << " "
                      << ToString(segment->shape()) << " "
                      << ToString(schedule);
            for (const auto& counts : CountKernel(*segment, *kernel))
              std::cout << "\t" << absl::StrJoin(counts, " ");
            std::cout << "\n";
          }
        }
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace glinfer

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  absl::Status status = absl::InvalidArgumentError(
      "usage: time SECONDS SEED LOCK_FILE MODEL... | count MODEL...");
  if (words.size() > 4 && words[0] == "time") {
    status = glinfer::Time(std::stod(words[1]), std::stoi(words[2]), words[3],
                           {words.begin() + 4, words.end()});
  } else if (words.size() > 1 && words[0] == "count") {
    status = glinfer::Count({words.begin() + 1, words.end()});
  }
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
