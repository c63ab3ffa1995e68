#include "gl/api.h"

// glad loads only what the first display and context offer. Later ones may be
// other drivers, and loading again would race with threads that are running.
#define GLINFER_LOAD(function) \
  function = reinterpret_cast<decltype(function)>(eglGetProcAddress(#function))

namespace glinfer::gl {

absl::Status LoadEgl() {
  static const bool loaded = [] {
    if (gladLoaderLoadEGL(EGL_NO_DISPLAY) == 0) return false;
    GLINFER_LOAD(eglBindAPI);
    GLINFER_LOAD(eglQueryAPI);
    GLINFER_LOAD(eglGetCurrentContext);
    GLINFER_LOAD(eglGetPlatformDisplayEXT);
    GLINFER_LOAD(eglQueryDevicesEXT);
    GLINFER_LOAD(eglQueryDeviceStringEXT);
    GLINFER_LOAD(eglWaitSyncKHR);
    return eglBindAPI != nullptr && eglGetCurrentContext != nullptr;
  }();
  if (loaded) return absl::OkStatus();
  return absl::UnavailableError(
      "no OpenGL ES 3.1 device: cannot load libEGL (install your GPU's driver, "
      "or the packages libegl1 and libegl-mesa0)");
}

absl::Status LoadGles() {
  static const bool loaded = [] {
    if (gladLoadGLES2(eglGetProcAddress) == 0) return false;
    GLINFER_LOAD(glBufferStorageEXT);
    GLINFER_LOAD(glEGLImageTargetTexture2DOES);
    GLINFER_LOAD(glGetQueryObjectui64vEXT);
    GLINFER_LOAD(glMaxShaderCompilerThreadsKHR);
    GLINFER_LOAD(glQueryCounterEXT);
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
