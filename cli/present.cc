#include "cli/present.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cli/decoders/kinds.h"
#include "cli/formats/npy.h"
#include "common/status_macros.h"

namespace glinfer::cli {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> PathsRead(const Arguments& arguments,
                                   const Jobs& jobs) {
  std::vector<std::string> paths = {arguments.model, arguments.labels};
  for (const std::string& text : arguments.inputs) {
    paths.push_back(text);
    paths.push_back(text.substr(text.find('=') + 1));
  }
  for (const Job& job : jobs.list) paths.push_back(job.name);
  return paths;
}

std::vector<std::string> Folders(const std::string& out, const Jobs& jobs) {
  if (out.empty()) return {};
  if (!jobs.many) return {out};
  std::vector<std::string> folders;
  FileNames names;
  for (const Job& job : jobs.list) {
    folders.push_back(
        fs::path(out) /
        names.Make(job.start_seconds
                       ? absl::StrFormat("%.3f", *job.start_seconds)
                       : fs::path(job.name).stem().string()));
  }
  return folders;
}

Output RealOutput(const TensorInfo& tensor, const std::string& bytes) {
  const bool is_float = tensor.type == TensorType::kFloat32 ||
                        tensor.type == TensorType::kFloat16;
  Output output = {tensor.name, tensor.shape, RealValues(bytes, tensor),
                   !is_float && tensor.scale == 0};
  if (tensor.type == TensorType::kComplex64) output.shape.push_back(2);
  return output;
}

std::vector<Cell> OutputRow(const TensorInfo& tensor,
                            const std::vector<float>& values) {
  Cell least, most;
  if (!values.empty()) {
    const auto [low, high] = std::minmax_element(values.begin(), values.end());
    least = double{*low};
    most = double{*high};
  }
  return {tensor.name, std::string(ops::TypeName(tensor.type)),
          ShapeCell(tensor.shape), least, most};
}

}  // namespace

Presenter::Presenter(const Arguments& arguments, const Jobs& jobs,
                     const ModelFacts& facts, ViewOptions view,
                     std::string device)
    : arguments_(arguments),
      jobs_(jobs),
      facts_(facts),
      view_(std::move(view)),
      device_(std::move(device)),
      originals_(PathsRead(arguments, jobs)),
      folders_(Folders(arguments.out, jobs)) {}

void Presenter::Add(size_t job, const Finished& run) {
  Entry entry;
  entry.report = Describe(job, run, entry.notes);
  Queue(job, std::move(entry));
}

absl::StatusOr<Report> Presenter::Describe(
    size_t job, const Finished& run, std::vector<std::string>& notes) const {
  Evidence evidence = {{}, facts_, run.scene, view_};
  for (size_t i = 0; i < run.tensors.size(); ++i) {
    evidence.outputs.push_back(RealOutput(run.tensors[i], run.outputs[i]));
  }
  ASSIGN_OR_RETURN(Findings findings, Interpret(evidence));

  Table outputs{{"name", "type", "shape", "min", "max", "kind", "file"}};
  Table pictures{{"output", "file"}};
  std::vector<File> files;
  FileNames names;
  for (size_t i = 0; i < run.tensors.size(); ++i) {
    const TensorInfo& tensor = run.tensors[i];
    std::vector<Cell>& row = outputs.rows.emplace_back(
        OutputRow(tensor, evidence.outputs[i].values));
    row.push_back(findings.kinds.count(i) != 0 ? Cell(findings.kinds[i])
                                               : Cell());
    row.emplace_back();
    if (folders_.empty()) continue;
    const std::string stem = fs::path(folders_[job]) / names.Make(tensor.name);
    files.push_back({stem + ".npy", EncodeNpy(ops::TypeName(tensor.type),
                                              tensor.shape, run.outputs[i])});
    row.back() = files.back().path;
    if (findings.pictures.count(i) == 0) continue;
    files.push_back(EncodePhoto(findings.pictures.at(i), stem));
    pictures.rows.push_back({tensor.name, files.back().path});
  }
  RETURN_IF_ERROR(WriteFiles(files, originals_));

  notes = findings.notes;
  Report report;
  const Job& given = jobs_.list[job];
  const bool brief = jobs_.many && !arguments_.json;
  const bool found = !findings.classes.rows.empty() ||
                     !findings.detections.if_empty.empty() ||
                     !pictures.rows.empty();
  if (!given.name.empty() && (jobs_.many || arguments_.json))
    report.Add("input", given.name);
  if (given.start_seconds) report.Add("start_seconds", *given.start_seconds);
  if (!brief) {
    report.Add("device", device_);
    report.Add("time_ms", run.milliseconds);
  }
  if (!brief || !found) report.Add("outputs", std::move(outputs));
  report.Add("classes", std::move(findings.classes));
  report.Add("detections", std::move(findings.detections));
  report.Add("regions", std::move(findings.regions));
  report.Add("pictures", std::move(pictures));
  return report;
}

void Presenter::Queue(size_t job, Entry entry) {
  const std::lock_guard lock(mutex_);
  waiting_.emplace(job, std::move(entry));
  for (; !failed_ && waiting_.count(done_) != 0; ++done_) {
    const Entry next = std::move(waiting_.extract(done_).mapped());
    for (const std::string& note : next.notes) {
      if (noted_.insert(note).second) Note(note);
    }
    if (next.report.ok()) {
      if (done_ > skipped_ && !arguments_.json) std::puts("");
      error_ = next.report->Print(arguments_.json);
    } else if (next.is_skipped) {
      Note(next.report.status().message());
      ++skipped_;
    } else {
      error_ = next.report.status();
    }
    failed_ = !error_.ok();
    if (jobs_.many)
      ShowProgress(1.0 * done_ / jobs_.list.size(), jobs_.list[done_].name);
  }
}

absl::Status Presenter::Finish() const {
  EraseProgress();
  if (failed_ || skipped_ == 0) return error_;
  return absl::InvalidArgumentError(absl::StrCat(
      skipped_, " of ", jobs_.list.size(), " photos could not be read"));
}

}  // namespace glinfer::cli
