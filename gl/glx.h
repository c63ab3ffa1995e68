// A desktop application may have a GLX context current, and no thread can have
// that and an EGL context at once.

#ifndef GLINFER_GL_GLX_H_
#define GLINFER_GL_GLX_H_

#include <memory>

namespace glinfer::gl {

// Releases the thread's GLX context until the result is destroyed. Null if the
// thread has none. It never loads GLX itself.
std::shared_ptr<void> SuspendGlx();

}  // namespace glinfer::gl

#endif  // GLINFER_GL_GLX_H_
