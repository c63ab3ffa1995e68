// EGL: finding devices, and creating contexts that need no window system.

#ifndef GLINFER_GL_EGL_H_
#define GLINFER_GL_EGL_H_

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gl/api.h"

namespace glinfer::gl {

// What a thread has current.
struct EglBinding {
  static EglBinding Current();

  // Makes this current, or releases the thread's context if this has none.
  bool MakeCurrent() const;

  EGLDisplay display = EGL_NO_DISPLAY;
  EGLContext context = EGL_NO_CONTEXT;
  EGLSurface draw = EGL_NO_SURFACE;
  EGLSurface read = EGL_NO_SURFACE;
};

// An OpenGL ES 3.1 context.
class EglContext {
 public:
  static absl::StatusOr<std::unique_ptr<EglContext>> Create(EGLDisplay display,
                                                            EGLContext share,
                                                            bool with_surface);

  // The calling thread's context, which is never destroyed here.
  static absl::StatusOr<std::unique_ptr<EglContext>> BorrowCurrent();

  EglContext(const EglContext&) = delete;
  EglContext& operator=(const EglContext&) = delete;
  ~EglContext();

  const EglBinding& binding() const { return binding_; }
  bool borrowed() const { return borrowed_; }

  // Calls `work` with this context current, then restores the thread's own.
  absl::Status WhileCurrent(absl::FunctionRef<absl::Status()> work) const;

 private:
  EglContext() = default;

  EglBinding binding_;
  bool borrowed_ = false;
};

// Offers `take` a context on each device in turn, real GPUs first, until it
// returns true. Fails if there is no device. Displays are never terminated,
// since EGL gives the whole process the same ones.
absl::Status ForEachDevice(
    absl::FunctionRef<bool(std::unique_ptr<EglContext>)> take);

}  // namespace glinfer::gl

#endif  // GLINFER_GL_EGL_H_
