#include "gl/context.h"

#include <cstdio>
#include <string>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/status_macros.h"
#include "gl/api.h"
#include "gl/egl.h"
#include "gl/errors.h"
#include "gl/fence.h"
#include "gl/quirks.h"

namespace glinfer::gl {
namespace {

// Checks the current context before anything is loaded through it.
absl::Status CheckVersion() {
  const auto get_string =
      reinterpret_cast<PFNGLGETSTRINGPROC>(FindGlFunction("glGetString"));
  const GLubyte* text = get_string ? get_string(GL_VERSION) : nullptr;
  const char* version = text ? reinterpret_cast<const char*>(text) : "unknown";
  int major = 0;
  int minor = 0;
  std::sscanf(version, "OpenGL ES %d.%d", &major, &minor);
  if (std::pair(major, minor) >= std::pair(3, 1)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "wanted an OpenGL ES 3.1 context, but was given version ", version));
}

absl::StatusOr<Capabilities> Describe(const EglContext& egl,
                                      const ContextOptions& options) {
  Capabilities capabilities;
  RETURN_IF_ERROR(egl.WhileCurrent([&] {
    RETURN_IF_ERROR(CheckVersion());
    RETURN_IF_ERROR(LoadGles());
    const SavedErrors callers_errors;
    capabilities = QueryCapabilities(options.limits == Limits::kEs31);
    return TakeError();
  }));
  RETURN_IF_ERROR(ApplyQuirks(options.quirks, capabilities));
  return capabilities;
}

absl::StatusOr<std::unique_ptr<EglContext>> OpenDevice(
    const std::string& wanted) {
  int wanted_index = 0;
  const bool by_index =
      wanted.empty() || absl::SimpleAtoi(wanted, &wanted_index);
  std::unique_ptr<EglContext> result;
  std::vector<std::string> others;
  RETURN_IF_ERROR(ForEachDevice([&](std::unique_ptr<EglContext> egl) {
    const absl::StatusOr<Capabilities> device = Describe(*egl, {});
    if (!device.ok()) return false;
    const int index = static_cast<int>(others.size());
    if (by_index ? index == wanted_index
                 : absl::StrContains(absl::AsciiStrToLower(device->info.name),
                                     absl::AsciiStrToLower(wanted))) {
      result = std::move(egl);
      return true;
    }
    others.push_back(absl::StrCat(index, ": ", device->info.name));
    return false;
  }));
  if (result != nullptr) return result;
  if (others.empty()) {
    return absl::UnavailableError("no OpenGL ES 3.1 device can be started");
  }
  return absl::NotFoundError(absl::StrCat("no device matches '", wanted,
                                          "'; the devices are ",
                                          absl::StrJoin(others, "; ")));
}

}  // namespace

bool InForkedChild() { return !CheckNotForked().ok(); }

absl::StatusOr<std::vector<DeviceInfo>> ListDevices() {
  std::vector<DeviceInfo> devices;
  RETURN_IF_ERROR(ForEachDevice([&](std::unique_ptr<EglContext> egl) {
    const absl::StatusOr<Capabilities> device = Describe(*egl, {});
    if (device.ok()) devices.push_back(device->info);
    return false;
  }));
  return devices;
}

absl::StatusOr<std::shared_ptr<Context>> Context::Create(
    const ContextOptions& options) {
  std::unique_ptr<EglContext> egl;
  EGLContext share = EGL_NO_CONTEXT;
  if (options.context == ContextMode::kOwn) {
    ASSIGN_OR_RETURN(egl, OpenDevice(options.device));
  } else if (!options.device.empty()) {
    return absl::InvalidArgumentError(
        "a device cannot be chosen together with the caller's context");
  } else {
    ASSIGN_OR_RETURN(egl, EglContext::BorrowCurrent());
    share = egl->binding().context;
  }
  ASSIGN_OR_RETURN(Capabilities capabilities, Describe(*egl, options));
  if (options.context == ContextMode::kShared ||
      (options.context == ContextMode::kOwn && capabilities.needs_surface)) {
    ASSIGN_OR_RETURN(egl, EglContext::Create(egl->binding().display, share,
                                             capabilities.needs_surface));
  }

  std::shared_ptr<Context> context(
      new Context(std::move(egl), std::move(capabilities)));
  RETURN_IF_ERROR(context->Run([&] {
    GLuint& sampler = context->nearest_sampler_;
    glGenSamplers(1, &sampler);
    glSamplerParameteri(sampler, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glSamplerParameteri(sampler, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glSamplerParameteri(sampler, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glSamplerParameteri(sampler, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    if (context->capabilities_.parallel_compile && !context->borrowed()) {
      glMaxShaderCompilerThreadsKHR(std::thread::hardware_concurrency());
    }
    return absl::OkStatus();
  }));
  return context;
}

Context::Context(std::unique_ptr<EglContext> egl, Capabilities capabilities)
    : egl_(std::move(egl)), capabilities_(std::move(capabilities)) {
  if (const char* name = capabilities_.reset_status_function) {
    get_reset_status_ = reinterpret_cast<uint32_t (*)()>(FindGlFunction(name));
  }
}

Context::~Context() {
  Delete(
      [](uintptr_t name) {
        const GLuint sampler = name;
        glDeleteSamplers(1, &sampler);
      },
      nearest_sampler_);
}

bool Context::borrowed() const { return egl_->borrowed(); }

absl::Status Context::Run(absl::FunctionRef<absl::Status()> work) {
  RETURN_IF_ERROR(CheckNotForked());  // The lock may never be released there.
  const std::lock_guard lock(mutex_);
  if (inside_) return RunInside(work);
  return egl_->WhileCurrent([&] {
    const SavedErrors callers_errors;
    lost_ |= callers_errors.context_lost();
    inside_ = true;
    const absl::Cleanup leave = [this] { inside_ = false; };
    for (const auto& [deleter, name] : to_delete_) deleter(name);
    to_delete_.clear();
    absl::Status status = RunInside(work);
    RETURN_IF_ERROR(CheckForReset());
    return status;
  });
}

absl::Status Context::CheckForReset() {
  lost_ = lost_ || (get_reset_status_ && get_reset_status_() != GL_NO_ERROR);
  return lost_ ? ContextLostError() : absl::OkStatus();
}

absl::Status Context::RunInside(absl::FunctionRef<absl::Status()> work) {
  if (lost_) return ContextLostError();
  absl::Status status = work();
  const absl::Status error = TakeError();
  lost_ |= !error.ok() && error == ContextLostError();
  if (lost_) return ContextLostError();  // The cause of whatever else failed.
  status.Update(error);
  return status;
}

absl::Status Context::Flush() {
  return Run([] {
    glFlush();
    return absl::OkStatus();
  });
}

absl::Status Context::Finish() {
  return Run([this] {
    ASSIGN_OR_RETURN(const GlFence fence, GlFence::Insert(*this));
    RETURN_IF_ERROR(fence.Wait());
    busy_ = false;
    return absl::OkStatus();
  });
}

void Context::Delete(Deleter deleter, uintptr_t name) {
  if (InForkedChild()) return;
  const std::lock_guard lock(mutex_);
  if (inside_) return deleter(name);
  to_delete_.emplace_back(deleter, name);
  Run([] { return absl::OkStatus(); }).IgnoreError();
}

}  // namespace glinfer::gl
