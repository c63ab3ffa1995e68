#include "gl/capabilities.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_split.h"
#include "gl/api.h"

namespace glinfer::gl {
namespace {

// From extensions that the loader does not describe for OpenGL ES.
constexpr GLenum kSubgroupSize = 0x9532;
constexpr GLenum kMultiprocessorCount = 0x933B;

using Extensions = absl::flat_hash_set<absl::string_view>;

const char* GetString(GLenum name) {
  const GLubyte* text = glGetString(name);
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

int GetFirstAxis(GLenum name) {
  GLint value = 0;
  glGetIntegeri_v(name, 0, &value);
  return value;
}

void QueryLimits(Capabilities& capabilities) {
  DeviceInfo& info = capabilities.info;
  info.max_threads = std::min(GetInteger(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
                              GetFirstAxis(GL_MAX_COMPUTE_WORK_GROUP_SIZE));
  info.max_shared_bytes = GetInteger(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
  // max_groups keeps its default: no driver gives more along every axis.
  info.max_storage_blocks =
      std::min(GetInteger(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
               GetInteger(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS));
  info.max_images = std::min(GetInteger(GL_MAX_COMPUTE_IMAGE_UNIFORMS),
                             GetInteger(GL_MAX_IMAGE_UNITS));
  info.max_blocks_and_images =
      GetInteger(GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES);
  info.max_samplers = GetInteger(GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS);
  info.max_texture_size = GetInteger(GL_MAX_TEXTURE_SIZE);
  GLint64 block_bytes = 0;
  glGetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &block_bytes);
  info.max_block_bytes = block_bytes;
  info.buffer_alignment = GetInteger(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT);
  capabilities.max_3d_texture_size = GetInteger(GL_MAX_3D_TEXTURE_SIZE);
  capabilities.max_texture_layers = GetInteger(GL_MAX_ARRAY_TEXTURE_LAYERS);
}

bool IsEs32() {
  return GetInteger(GL_MAJOR_VERSION) > 3 || GetInteger(GL_MINOR_VERSION) > 1;
}

const char* ResetStatusFunction(const Extensions& has) {
  if (IsEs32()) return "glGetGraphicsResetStatus";
  if (has.contains("GL_KHR_robustness")) return "glGetGraphicsResetStatusKHR";
  if (has.contains("GL_EXT_robustness")) return "glGetGraphicsResetStatusEXT";
  return nullptr;
}

void QueryExtensions(const Extensions& has, Capabilities& capabilities) {
  capabilities.persistent_mapping = has.contains("GL_EXT_buffer_storage");
  if (has.contains("GL_EXT_disjoint_timer_query")) {
    GLint bits = 0;  // Some drivers time only intervals.
    glGetQueryiv(GL_TIMESTAMP_EXT, GL_QUERY_COUNTER_BITS_EXT, &bits);
    capabilities.timer_queries = glGetError() == GL_NO_ERROR && bits > 0;
  }
  capabilities.parallel_compile =
      has.contains("GL_KHR_parallel_shader_compile");
  capabilities.float_readback = has.contains("GL_EXT_color_buffer_float");
  capabilities.float_filtering = has.contains("GL_OES_texture_float_linear");
  capabilities.external_textures =
      has.contains("GL_OES_EGL_image_external_essl3");

  DeviceInfo& info = capabilities.info;
  capabilities.buffer_textures =
      IsEs32() && has.contains("GL_EXT_texture_buffer") &&
      GetInteger(GL_MAX_TEXTURE_BUFFER_SIZE) >= info.max_block_bytes / 16 &&
      GetInteger(GL_TEXTURE_BUFFER_OFFSET_ALIGNMENT) <= info.buffer_alignment;
  if (has.contains("GL_KHR_shader_subgroup")) {
    info.subgroup_size = std::max(1, GetInteger(kSubgroupSize));
  }
  // The drivers that answer this query do not list it for OpenGL ES.
  if (has.contains("GL_NV_gpu_shader5")) {
    const int count = GetInteger(kMultiprocessorCount);
    if (glGetError() == GL_NO_ERROR && count > 0) info.compute_units = count;
  }
}

}  // namespace

Capabilities QueryCapabilities(bool minimal) {
  Capabilities capabilities;
  capabilities.info.name = GetString(GL_RENDERER);
  capabilities.info.driver = GetString(GL_VERSION);
  const Extensions has = absl::StrSplit(GetString(GL_EXTENSIONS), ' ');
  capabilities.reset_status_function = ResetStatusFunction(has);
  if (!minimal) {
    QueryLimits(capabilities);
    QueryExtensions(has, capabilities);
  }
  return capabilities;
}

}  // namespace glinfer::gl
