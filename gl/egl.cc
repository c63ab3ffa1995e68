#include "gl/egl.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/status_macros.h"
#include "gl/glx.h"

namespace glinfer::gl {
namespace {

bool Lists(const char* extensions, absl::string_view name) {
  if (extensions == nullptr) return false;
  const auto all = absl::StrSplit(extensions, ' ');
  return std::find(all.begin(), all.end(), name) != all.end();
}

bool Has(EGLDisplay display, absl::string_view extension) {
  return Lists(eglQueryString(display, EGL_EXTENSIONS), extension);
}

bool IsEgl14(EGLDisplay display) {
  return absl::StartsWith(
      absl::NullSafeStringView(eglQueryString(display, EGL_VERSION)), "1.4");
}

absl::Status EglError(absl::string_view what) {
  return absl::UnavailableError(
      absl::StrCat(what, " (EGL error 0x", absl::Hex(eglGetError()), ")"));
}

std::vector<EGLDeviceEXT> EnumerateDevices() {
  EGLint count = 0;
  if (!Has(EGL_NO_DISPLAY, "EGL_EXT_platform_device") ||
      !eglQueryDevicesEXT(0, nullptr, &count) || count == 0) {
    return {};
  }
  std::vector<EGLDeviceEXT> devices(count);
  if (!eglQueryDevicesEXT(count, devices.data(), &count)) return {};
  devices.resize(count);
  std::stable_partition(devices.begin(), devices.end(), [](EGLDeviceEXT d) {
    return !Lists(eglQueryDeviceStringEXT(d, EGL_EXTENSIONS),
                  "EGL_MESA_device_software");
  });
  return devices;
}

// Null if the display offers no OpenGL ES 3.1.
std::unique_ptr<EglContext> Open(EGLDisplay display) {
  {
    // Some drivers race when two threads initialise one display.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (display == EGL_NO_DISPLAY ||
        !eglInitialize(display, nullptr, nullptr)) {
      return nullptr;
    }
  }
  auto context =
      EglContext::Create(display, EGL_NO_CONTEXT, /*with_surface=*/false);
  return context.ok() ? *std::move(context) : nullptr;
}

}  // namespace

EglBinding EglBinding::Current() {
  const EGLContext context = eglGetCurrentContext();
  if (context == EGL_NO_CONTEXT) return {};
  return {eglGetCurrentDisplay(), context, eglGetCurrentSurface(EGL_DRAW),
          eglGetCurrentSurface(EGL_READ)};
}

bool EglBinding::MakeCurrent() const {
  return eglMakeCurrent(display, draw, read, context);
}

absl::StatusOr<std::unique_ptr<EglContext>> EglContext::Create(
    EGLDisplay display, EGLContext share, bool with_surface) {
  with_surface |= !Has(display, "EGL_KHR_surfaceless_context");
  // Plain EGL 1.4 knows only major versions, and gives the newest minor one.
  const bool can_name_version =
      Has(display, "EGL_KHR_create_context") || !IsEgl14(display);
  EGLConfig config = EGL_NO_CONFIG_KHR;
  if (with_surface || !Has(display, "EGL_KHR_no_config_context")) {
    const EGLint wanted[] = {
        EGL_RENDERABLE_TYPE,
        can_name_version ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_ES2_BIT,
        EGL_SURFACE_TYPE, with_surface ? EGL_PBUFFER_BIT : 0, EGL_NONE};
    EGLint count = 0;
    if (!eglChooseConfig(display, wanted, &config, 1, &count) || count == 0) {
      return EglError("the display has no config for OpenGL ES 3");
    }
  }

  std::unique_ptr<EglContext> result(new EglContext);
  EglBinding& binding = result->binding_;
  binding.display = display;
  const EGLenum api = eglQueryAPI();
  eglBindAPI(EGL_OPENGL_ES_API);
  const absl::Cleanup restore_api = [api] { eglBindAPI(api); };
  // Ask to hear of a GPU reset. That fails where the driver cannot tell, or
  // where the context to share with did not ask.
  for (const EGLint notify :
       {EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT,
        EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY, EGL_NONE}) {
    std::vector<EGLint> wanted = {EGL_CONTEXT_CLIENT_VERSION, 3};
    if (can_name_version) {
      wanted.insert(wanted.end(), {EGL_CONTEXT_MINOR_VERSION, 1});
    }
    wanted.insert(wanted.end(), {notify, EGL_LOSE_CONTEXT_ON_RESET, EGL_NONE});
    binding.context = eglCreateContext(display, config, share, wanted.data());
    if (binding.context != EGL_NO_CONTEXT) break;
  }
  if (binding.context == EGL_NO_CONTEXT) {
    return EglError("cannot create an OpenGL ES 3.1 context");
  }
  if (with_surface) {
    const EGLint size[] = {EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
    binding.draw = binding.read =
        eglCreatePbufferSurface(display, config, size);
    if (binding.draw == EGL_NO_SURFACE) {
      return EglError("cannot create a surface");
    }
  }
  return result;
}

absl::StatusOr<std::unique_ptr<EglContext>> EglContext::BorrowCurrent() {
  RETURN_IF_ERROR(LoadEgl());
  std::unique_ptr<EglContext> result(new EglContext);
  result->borrowed_ = true;
  result->binding_ = EglBinding::Current();
  if (result->binding_.context == EGL_NO_CONTEXT) {
    return absl::FailedPreconditionError(
        "the caller's context was asked for, but no EGL context is current on "
        "this thread");
  }
  // A window's surface may be gone by the time that we need the context.
  if (Has(result->binding_.display, "EGL_KHR_surfaceless_context")) {
    result->binding_.draw = result->binding_.read = EGL_NO_SURFACE;
  }
  return result;
}

EglContext::~EglContext() {
  if (borrowed_ || !CheckNotForked().ok()) return;
  if (binding_.draw != EGL_NO_SURFACE) {
    eglDestroySurface(binding_.display, binding_.draw);
  }
  if (binding_.context != EGL_NO_CONTEXT) {
    eglDestroyContext(binding_.display, binding_.context);
  }
}

absl::Status EglContext::WhileCurrent(
    absl::FunctionRef<absl::Status()> work) const {
  EglBinding previous = EglBinding::Current();
  if (previous.context == binding_.context) return work();
  std::shared_ptr<void> glx;
  if (!binding_.MakeCurrent() &&
      ((glx = SuspendGlx()) == nullptr || !binding_.MakeCurrent())) {
    return EglError(borrowed_ ? "the caller's context is destroyed, or is "
                                "current on another thread"
                              : "cannot make the context current");
  }
  if (previous.context == EGL_NO_CONTEXT) previous.display = binding_.display;
  const absl::Cleanup restore = [&previous] { previous.MakeCurrent(); };
  return work();
}

absl::Status ForEachDevice(
    absl::FunctionRef<bool(std::unique_ptr<EglContext>)> take) {
  RETURN_IF_ERROR(LoadEgl());
  bool found = false;
  for (EGLDeviceEXT device : EnumerateDevices()) {
    auto context = Open(
        eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device, nullptr));
    if (context == nullptr) continue;
    found = true;
    if (take(std::move(context))) break;
  }
  if (found) return absl::OkStatus();

  // Without a list of devices, the driver chooses one.
  const std::pair<const char*, EGLenum> platforms[] = {
      {"EGL_MESA_platform_surfaceless", EGL_PLATFORM_SURFACELESS_MESA},
      {"EGL_KHR_platform_gbm", EGL_PLATFORM_GBM_KHR}};
  std::unique_ptr<EglContext> context;
  for (const auto& [extension, platform] : platforms) {
    if (context == nullptr && Has(EGL_NO_DISPLAY, extension)) {
      context = Open(eglGetPlatformDisplayEXT(platform, nullptr, nullptr));
    }
  }
  if (context == nullptr) context = Open(eglGetDisplay(EGL_DEFAULT_DISPLAY));
  if (context == nullptr) {
    return absl::UnavailableError(
        "no OpenGL ES 3.1 device: no EGL driver offers one (install your GPU's "
        "driver, or the packages libegl-mesa0 and libgl1-mesa-dri)");
  }
  take(std::move(context));
  return absl::OkStatus();
}

}  // namespace glinfer::gl
