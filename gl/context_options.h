// Which OpenGL ES context to compute in.

#ifndef GLINFER_GL_CONTEXT_OPTIONS_H_
#define GLINFER_GL_CONTEXT_OPTIONS_H_

#include <string>

namespace glinfer::gl {

enum class ContextMode {
  kOwn,      // A new headless context.
  kCurrent,  // The caller's, current on this thread now. It must outlive ours.
  kShared,   // A new one that shares its objects with the caller's current one.
};

enum class Limits {
  kDevice,  // All that the device has.
  kEs31,    // The least that OpenGL ES 3.1 guarantees, with no extensions.
};

struct ContextOptions {
  ContextMode context = ContextMode::kOwn;

  // For kOwn: an index into ListDevices() or part of a name, in any case. Empty
  // picks the first, which is a real GPU if there is one.
  std::string device;

  Limits limits = Limits::kDevice;

  // Switches of the quirk table: "name" forces one on and "-name" off.
  std::string quirks;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_CONTEXT_OPTIONS_H_
