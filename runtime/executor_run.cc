// The executor's runs.

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "runtime/executor.h"

namespace glinfer {
namespace {

template <typename Pointer>
Pointer At(absl::Span<const Pointer> pointers, size_t index) {
  return index < pointers.size() ? pointers[index] : nullptr;
}

}  // namespace

absl::StatusOr<absl::Span<char>> Executor::LendInput(int input) {
  if (variant_.inputs[input].image) {
    return absl::FailedPreconditionError(
        absl::StrCat("input ", input, " takes frames"));
  }
  RETURN_IF_ERROR(Compile());
  return inputs_[input].Lend();
}

absl::StatusOr<absl::Span<const char>> Executor::LendOutput(int output) {
  RETURN_IF_ERROR(Compile());
  return outputs_[output].Lend();
}

absl::StatusOr<FrameMatrix> Executor::SetFrame(int input, const Frame& frame) {
  const Variant::Input& setting = variant_.inputs[input];
  if (!setting.image) {
    return absl::FailedPreconditionError(
        absl::StrCat("input ", input, " has not been made an image input"));
  }
  // A repeat of the last run needs the frame that this one replaces.
  if (doubt_ == Doubt::kUntilWait) {
    RETURN_IF_ERROR(RepeatIfOutOfRange().status());
  }
  RETURN_IF_ERROR(Compile());
  return feeders_[input]->Feed(frame, *setting.image, setting.dims);
}

absl::Status Executor::Run(absl::Span<const void* const> inputs,
                           absl::Span<void* const> outputs) {
  RETURN_IF_ERROR(PrepareRun());
  return device_->context().Run([&] {
    absl::Status status = Submit(inputs);
    if (status.ok()) status = Collect(outputs);
    return EndRun(status);
  });
}

absl::Status Executor::Start(absl::Span<const void* const> inputs,
                             bool defer_guard) {
  RETURN_IF_ERROR(PrepareRun());
  gl::Context& context = device_->context();
  const auto start = [&] {
    RETURN_IF_ERROR(Submit(inputs));
    const auto is_bound = [](const End* end) {
      return end->binding.kind != Binding::kHost;
    };
    if (HasState()) {
      RETURN_IF_ERROR(RepeatIfOutOfRange().status());
      RETURN_IF_ERROR(CollectChecks());
    } else if (defer_guard) {
      if (doubt_ != Doubt::kNone) doubt_ = Doubt::kUntilNextRun;
    } else if (absl::c_any_of(ends_, is_bound)) {
      RETURN_IF_ERROR(RepeatIfOutOfRange().status());
    }
    return context.Flush();
  };
  RETURN_IF_ERROR(context.Run([&] { return EndRun(start()); }));
  running_ = true;
  return absl::OkStatus();
}

absl::Status Executor::Wait(absl::Span<void* const> outputs) {
  if (!std::exchange(running_, false)) {
    return absl::FailedPreconditionError(
        "no run has started since the last wait or change of the model");
  }
  return device_->context().Run([&] { return Collect(outputs); });
}

// This is all that may be slow, so it comes before the context is locked.
absl::Status Executor::PrepareRun() {
  running_ = false;
  RETURN_IF_ERROR(HeedGuard().status());
  RETURN_IF_ERROR(Compile());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!variant_.inputs[i].image || feeders_[i]->has_frame()) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "input ", i, " has had no frame since the model last changed"));
  }
  return absl::OkStatus();
}

absl::Status Executor::CheckOutputsApart() const {
  for (size_t i = first_output_; i < ends_.size(); ++i) {
    if (ends_[i]->binding.kind == Binding::kHost) continue;
    for (size_t j = 0; j < i; ++j) {
      RETURN_IF_ERROR(ends_[j]->CheckApartFrom(*ends_[i]));
    }
  }
  return absl::OkStatus();
}

absl::Status Executor::Submit(absl::Span<const void* const> inputs) {
  places_.clear();
  for (End* end : ends_) {
    ASSIGN_OR_RETURN(places_.emplace_back(), end->Locate());
  }
  RETURN_IF_ERROR(CheckOutputsApart());
  uploads_.clear();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (variant_.inputs[i].image) {
      feeders_[i]->AppendUploads(uploads_);
    } else if (inputs_[i].crossed()) {
      uploads_.push_back({&inputs_[i].channel(), At(inputs, i)});
    }
  }
  RETURN_IF_ERROR(Channel::Upload(*device_, uploads_));
  if (commands_->is_guarded()) doubt_ = Doubt::kUntilWait;
  has_saved_state_ = commands_->is_guarded() && !routine().state.is_repeatable;
  if (has_saved_state_) {
    for (const auto& state : updated_) RETURN_IF_ERROR(state->Save());
  }
  watchdog_.BeginRun();
  return SubmitCommands();
}

absl::Status Executor::SubmitCommands() {
  commands_->SetEnds(places_);
  RETURN_IF_ERROR(commands_->SubmitLoops(watchdog_));
  has_written_state_ = !updated_.empty();
  return commands_->SubmitLast();
}

// Waits for the last run, and fetches the outputs that it left for the host.
absl::Status Executor::Collect(absl::Span<void* const> outputs) {
  downloads_.clear();
  const size_t first = first_output_;
  for (size_t i = first; i < ends_.size(); ++i) {
    if (!ends_[i]->crossed()) continue;
    const bool is_output = i - first < outputs_.size();
    downloads_.push_back(
        {&ends_[i]->channel(), is_output ? At(outputs, i - first) : nullptr});
  }
  RETURN_IF_ERROR(Channel::Download(*device_, downloads_));
  ASSIGN_OR_RETURN(const bool repeated, RepeatIfOutOfRange());
  if (repeated) RETURN_IF_ERROR(Channel::Download(*device_, downloads_));
  return ReportChecks();
}

// Waits for the last run if it has checks, and fetches only those.
absl::Status Executor::CollectChecks() {
  downloads_.clear();
  for (size_t i = 0; i < routine().blocks.back().graph.checks.size(); ++i) {
    downloads_.push_back({&checks_[i].channel(), nullptr});
  }
  if (downloads_.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(Channel::Download(*device_, downloads_));
  return ReportChecks();
}

absl::Status Executor::ReportChecks() {
  const std::vector<Graph::Check>& checks =
      routine().blocks.back().graph.checks;
  absl::Status status;
  for (size_t i = 0; i < checks.size(); ++i) {
    if (*checks_[i].channel().memory() == 0) continue;
    status.Update(absl::InvalidArgumentError(checks[i].message));
    if (routine().state.prevents_updates[i]) has_written_state_ = false;
  }
  return status;
}

bool Executor::HasState() const {
  return absl::c_any_of(ends_, [](const End* end) { return end->state; });
}

absl::Status Executor::EndRun(const absl::Status& status) {
  const bool has_written_state = std::exchange(has_written_state_, false);
  if (status.ok()) {
    for (End& output : outputs_) {
      if (output.state && !output.is_in_place) output.state->Advance();
    }
  }
  if (status.ok() || !has_written_state) return status;
  for (const auto& state : updated_) state->Spoil();
  return {status.code(),
          absl::StrCat(status.message(),
                       "; the states that this run updates "
                       "in place, such as ",
                       updated_[0]->name(),
                       ", are half changed: write them or reset them")};
}

// Gives up the fast forms if a run has raised the guard, and says if it did.
absl::StatusOr<bool> Executor::HeedGuard() {
  if (doubt_ == Doubt::kNone) return false;
  ASSIGN_OR_RETURN(const uint32_t raised, guard_->Read());
  doubt_ = Doubt::kNone;
  if (raised == 0) return false;
  entry_ = nullptr;
  commands_.reset();
  modules_.GiveUpFastForms();
  return true;
}

// Waits for the last run if it is in doubt. If it was out of range, this queues
// it again on the plain form, with its ends where they were, and says so.
absl::StatusOr<bool> Executor::RepeatIfOutOfRange() {
  if (doubt_ == Doubt::kNone) return false;
  gl::Context& context = device_->context();
  if (context.busy()) RETURN_IF_ERROR(context.Finish());
  ASSIGN_OR_RETURN(const bool repeats, HeedGuard());
  if (!repeats) return false;
  // If this fails, there is no run left to wait for.
  const bool was_running = std::exchange(running_, false);
  if (std::exchange(has_saved_state_, false)) {
    for (const auto& state : updated_) RETURN_IF_ERROR(state->Restore());
    has_written_state_ = false;
  }
  RETURN_IF_ERROR(Compile());
  watchdog_.BeginRun();
  RETURN_IF_ERROR(SubmitCommands());
  running_ = was_running;
  return true;
}

}  // namespace glinfer
