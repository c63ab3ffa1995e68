// What a context can do.

#ifndef GLINFER_GL_CAPABILITIES_H_
#define GLINFER_GL_CAPABILITIES_H_

#include "common/device_info.h"

namespace glinfer::gl {

// The defaults are the least that OpenGL ES 3.1 guarantees.
struct Capabilities {
  DeviceInfo info;  // The part that the compiler sees.

  int max_3d_texture_size = 256;
  int max_texture_layers = 256;

  // Extensions.
  bool persistent_mapping = false;
  bool timer_queries = false;
  bool parallel_compile = false;
  bool float_readback = false;
  bool float_filtering = false;
  bool external_textures = false;
  bool buffer_textures = false;  // That can show any storage block.

  // The name of the function that tells of a GPU reset, or null.
  const char* reset_status_function = nullptr;

  // Set by the quirk table.
  bool buffers_need_fetch_barrier = false;
  bool needs_surface = false;
  bool program_binaries = true;
};

// Asks the current context. With `minimal`, reports only what every ES 3.1
// device has. Quirks are not applied.
Capabilities QueryCapabilities(bool minimal);

}  // namespace glinfer::gl

#endif  // GLINFER_GL_CAPABILITIES_H_
