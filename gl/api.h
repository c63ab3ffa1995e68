// The EGL and OpenGL ES entry points, found at run time.
//
// Only source files include this. Headers name GL objects by plain integers,
// so they compile beside whichever GL headers an application has.

#ifndef GLINFER_GL_API_H_
#define GLINFER_GL_API_H_

#include "absl/status/status.h"
#include "glad/egl.h"
#include "glad/gles2.h"

namespace glinfer::gl {

// Fails in a process that was forked after LoadEgl. A driver's threads and
// mappings stay with the parent, so any call to it there may hang or crash.
absl::Status CheckNotForked();

// Each loads once for the process. Entry points serve every context, so that an
// extension's are set says nothing about whether a context supports it.
absl::Status LoadEgl();
absl::Status LoadGles();  // Needs a current context.

// Finds an OpenGL ES function, or returns null.
GLADapiproc FindGlFunction(const char* name);

GLint GetInteger(GLenum name);

}  // namespace glinfer::gl

#endif  // GLINFER_GL_API_H_
