// For tests: a libEGL that offers plain EGL 1.4, with no extension, on top of
// Mesa's. GLINFER_REAL_EGL gives the path of that library.

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

using Handle = void*;
using Int = int32_t;

constexpr Int kNone = 0x3038;
constexpr Int kRenderableType = 0x3040;
constexpr Int kVersion = 0x3054;
constexpr Int kExtensions = 0x3055;
constexpr Int kClientVersion = 0x3098;
constexpr Int kBitsOfEgl14 = 0xF;
constexpr Int kSurfacelessPlatform = 0x31DD;

template <typename Result, typename... Arguments>
Result Real(const char* name, Arguments... arguments) {
  static void* const library =
      dlopen(std::getenv("GLINFER_REAL_EGL"), RTLD_LAZY | RTLD_DEEPBIND);
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))(
      arguments...);
}

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))
// EGL's functions take at most four integers or pointers and return one.
#define FORWARD(name)                                          \
  EXPORT Handle name(Handle a, Handle b, Handle c, Handle d) { \
    return Real<Handle>(#name, a, b, c, d);                    \
  }

FORWARD(eglBindAPI)
FORWARD(eglCreatePbufferSurface)
FORWARD(eglDestroyContext)
FORWARD(eglDestroySurface)
FORWARD(eglGetCurrentContext)
FORWARD(eglGetCurrentDisplay)
FORWARD(eglGetCurrentSurface)
FORWARD(eglGetError)
FORWARD(eglInitialize)
FORWARD(eglMakeCurrent)
FORWARD(eglQueryAPI)

// It knows only extensions, of which there are none.
EXPORT Handle eglGetProcAddress(const char* name) {
  const bool core = !std::strstr(name, "EXT") && !std::strstr(name, "KHR") &&
                    !std::strstr(name, "OES");
  if (core || std::strncmp(name, "egl", 3) == 0) return nullptr;
  return Real<Handle>("eglGetProcAddress", name);
}

EXPORT Handle eglGetDisplay(Handle) {
  return Real<Handle>("eglGetPlatformDisplay", kSurfacelessPlatform, nullptr,
                      nullptr);
}

EXPORT const char* eglQueryString(Handle display, Int name) {
  if (display == nullptr) return nullptr;
  const auto* const real = Real<const char*>("eglQueryString", display, name);
  if (real == nullptr) return nullptr;
  return name == kVersion ? "1.4" : name == kExtensions ? "" : real;
}

EXPORT Int eglChooseConfig(Handle display, const Int* wanted, Handle configs,
                           Int size, Int* count) {
  for (const Int* pair = wanted; pair[0] != kNone; pair += 2) {
    if (pair[0] == kRenderableType && (pair[1] & ~kBitsOfEgl14) != 0) return 0;
  }
  return Real<Int>("eglChooseConfig", display, wanted, configs, size, count);
}

EXPORT Handle eglCreateContext(Handle display, Handle config, Handle share,
                               const Int* wanted) {
  for (const Int* pair = wanted; pair[0] != kNone; pair += 2) {
    if (pair[0] != kClientVersion) return nullptr;
  }
  if (config == nullptr) return nullptr;
  return Real<Handle>("eglCreateContext", display, config, share, wanted);
}
