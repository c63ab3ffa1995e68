#include "gl/api.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>

#include "common/status_macros.h"

// glad loads only what the first display and context offer. Later ones may be
// other drivers, and loading again would race with threads that are running.
#define GLINFER_LOAD(find, function) \
  function = reinterpret_cast<decltype(function)>(find(#function))

namespace glinfer::gl {
namespace {

std::atomic<bool> forked = false;

void* OpenLibrary(const char* name, const char* name_on_android) {
  void* const library = dlopen(name, RTLD_LAZY);
  return library != nullptr ? library : dlopen(name_on_android, RTLD_LAZY);
}

GLADapiproc FindIn(void* library, const char* name) {
  if (library == nullptr) return nullptr;
  return reinterpret_cast<GLADapiproc>(dlsym(library, name));
}

// Before EGL 1.5, eglGetProcAddress need only know extensions, and the core
// functions come from the libraries themselves.
GLADapiproc FindCoreEglFunction(const char* name) {
  static void* const library = OpenLibrary("libEGL.so.1", "libEGL.so");
  return FindIn(library, name);
}

}  // namespace

GLADapiproc FindGlFunction(const char* name) {
  if (const GLADapiproc function = eglGetProcAddress(name)) return function;
  static void* const library = OpenLibrary("libGLESv2.so.2", "libGLESv2.so");
  return FindIn(library, name);
}

absl::Status CheckNotForked() {
  if (!forked) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the GPU's driver does not work after fork, since the parent process has "
      "used it; fork before that, or start a new process");
}

absl::Status LoadEgl() {
  RETURN_IF_ERROR(CheckNotForked());
  static const bool loaded = [] {
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    if (gladLoaderLoadEGL(EGL_NO_DISPLAY) == 0) return false;
    GLINFER_LOAD(FindCoreEglFunction, eglBindAPI);
    GLINFER_LOAD(FindCoreEglFunction, eglQueryAPI);
    GLINFER_LOAD(FindCoreEglFunction, eglGetCurrentContext);
    GLINFER_LOAD(eglGetProcAddress, eglGetPlatformDisplayEXT);
    GLINFER_LOAD(eglGetProcAddress, eglQueryDevicesEXT);
    GLINFER_LOAD(eglGetProcAddress, eglQueryDeviceStringEXT);
    GLINFER_LOAD(eglGetProcAddress, eglWaitSyncKHR);
    return eglBindAPI != nullptr && eglGetCurrentContext != nullptr;
  }();
  if (loaded) return absl::OkStatus();
  return absl::UnavailableError(
      "no OpenGL ES 3.1 device: cannot load libEGL (install your GPU's driver, "
      "or the packages libegl1 and libegl-mesa0)");
}

absl::Status LoadGles() {
  static const bool loaded = [] {
    if (gladLoadGLES2(FindGlFunction) == 0) return false;
    GLINFER_LOAD(FindGlFunction, glBufferStorageEXT);
    GLINFER_LOAD(FindGlFunction, glEGLImageTargetTexture2DOES);
    GLINFER_LOAD(FindGlFunction, glGetQueryObjectui64vEXT);
    GLINFER_LOAD(FindGlFunction, glMaxShaderCompilerThreadsKHR);
    GLINFER_LOAD(FindGlFunction, glQueryCounterEXT);
    GLINFER_LOAD(FindGlFunction, glTexBufferRange);
    return glDispatchCompute != nullptr;
  }();
  if (loaded) return absl::OkStatus();
  return absl::UnavailableError("the driver has no compute shaders");
}

GLint GetInteger(GLenum name) {
  GLint value = 0;
  glGetIntegerv(name, &value);
  return value;
}

}  // namespace glinfer::gl
