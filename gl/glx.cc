#include "gl/glx.h"

#include <dlfcn.h>

#include <cstdint>

namespace glinfer::gl {
namespace {

// Displays and contexts are pointers, and drawables are words of the same size.
using Handle = uintptr_t;

template <typename Result, typename... Arguments>
Result Call(void* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))(
      arguments...);
}

}  // namespace

std::shared_ptr<void> SuspendGlx() {
  void* const loaded = dlopen("libGLX.so.0", RTLD_LAZY | RTLD_NOLOAD);
  if (loaded == nullptr) return nullptr;
  const std::shared_ptr<void> glx(loaded, dlclose);
  const auto context = Call<Handle>(loaded, "glXGetCurrentContext");
  if (context == 0) return nullptr;
  const auto display = Call<Handle>(loaded, "glXGetCurrentDisplay");
  const auto draw = Call<Handle>(loaded, "glXGetCurrentDrawable");
  const auto read = Call<Handle>(loaded, "glXGetCurrentReadDrawable");
  const auto make_current = [glx, display](Handle d, Handle r, Handle c) {
    Call<int>(glx.get(), "glXMakeContextCurrent", display, d, r, c);
  };
  make_current(0, 0, 0);
  return {loaded, [=](void*) { make_current(draw, read, context); }};
}

}  // namespace glinfer::gl
