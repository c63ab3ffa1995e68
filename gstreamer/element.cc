// The element "glinfer": a GL filter that runs a model on each frame.

#include <gst/gl/gl.h>
#include <gst/gl/gstglfuncs.h>

#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "common/version.h"
#include "delegate/guard.h"
#include "gstreamer/inference.h"
#include "gstreamer/properties.h"

namespace glinfer::gstreamer {
namespace {

constexpr char kMetaName[] = "GlinferTensorsMeta";

struct State {
  ~State() { gst_structure_free(tensors); }

  Settings settings;  // Under the object's lock.

  // These exist while there is a GL context, and only its thread calls them.
  std::unique_ptr<Inference> inference;
  GstGLShader* shader = nullptr;

  // The last frame's results.
  GstStructure* const tensors = gst_structure_new_empty(kMetaName);
};

struct GstGlinfer {
  GstGLFilter parent;
  State* state;
};

struct GstGlinferClass {
  GstGLFilterClass parent;
};

G_DEFINE_TYPE(GstGlinfer, gst_glinfer, GST_TYPE_GL_FILTER)

State& StateOf(void* element) {
  return *static_cast<GstGlinfer*>(element)->state;
}

GstGLBaseFilterClass* Parent() {
  return GST_GL_BASE_FILTER_CLASS(gst_glinfer_parent_class);
}

// Calls `work`, and posts its failure on the bus.
bool Guarded(void* element, absl::FunctionRef<absl::Status()> work) {
  return Guard(work, [element](absl::string_view message) {
    g_autofree char* text =
        g_utf8_make_valid(message.data(), static_cast<gssize>(message.size()));
    GST_ELEMENT_ERROR(element, LIBRARY, FAILED, ("glinfer: %s", text),
                      (nullptr));
  });
}

// The shader that draws the output. GStreamer gives it the frame as `tex`.
absl::StatusOr<GstGLShader*> MakeShader(GstGLContext* context, Mode mode) {
  const std::string source = absl::StrCat(
      "precision highp float;\n"
      "varying vec2 v_texcoord;\n"
      "uniform sampler2D tex, mask;\n"
      "void main() {\n"
      "  vec4 frame = texture2D(tex, v_texcoord);\n"
      "  float level = texture2D(mask, v_texcoord).r;\n"
      "  gl_FragColor = ",
      mode == Mode::kAlpha  ? "vec4(frame.rgb, frame.a * level)"
      : mode == Mode::kMask ? "vec4(vec3(level), 1.0)"
                            : "frame",
      ";\n}\n");
  g_autoptr(GError) error = nullptr;
  GstGLShader* const shader = gst_gl_shader_new_link_with_stages(
      context, &error, gst_glsl_stage_new_default_vertex(context),
      gst_glsl_stage_new_with_string(context, GL_FRAGMENT_SHADER,
                                     GST_GLSL_VERSION_100, GST_GLSL_PROFILE_ES,
                                     source.c_str()),
      nullptr);
  if (shader == nullptr) return absl::InternalError(error->message);
  return shader;
}

// ---- What the base class calls: all but Filter on the GL thread.

gboolean Start(GstGLBaseFilter* filter) {
  State& state = StateOf(filter);
  return Guarded(filter, [&]() -> absl::Status {
    if (gst_gl_context_get_gl_platform(filter->context) !=
        GST_GL_PLATFORM_EGL) {
      return absl::FailedPreconditionError(
          "the pipeline's GL context is not EGL's; set GST_GL_PLATFORM=egl");
    }
    GST_OBJECT_LOCK(filter);
    const Settings settings = state.settings;
    GST_OBJECT_UNLOCK(filter);
    ASSIGN_OR_RETURN(auto inference, Inference::Create(settings));
    ASSIGN_OR_RETURN(state.shader, MakeShader(filter->context, settings.mode));
    state.inference = std::move(inference);
    Parent()->gl_start(filter);
    return absl::OkStatus();
  });
}

void Stop(GstGLBaseFilter* filter) {
  State& state = StateOf(filter);
  state.inference.reset();
  gst_clear_object(&state.shader);
  Parent()->gl_stop(filter);
}

Size SizeOf(GstGLMemory* texture) {
  return {gst_gl_memory_get_texture_width(texture),
          gst_gl_memory_get_texture_height(texture)};
}

gboolean FilterTexture(GstGLFilter* filter, GstGLMemory* in, GstGLMemory* out) {
  State& state = StateOf(filter);
  return Guarded(filter, [&]() -> absl::Status {
    const guint frame = gst_gl_memory_get_texture_id(in);
    uint32_t mask = 0;
    if (state.inference->mode() == Mode::kTensors) {
      RETURN_IF_ERROR(
          state.inference->ReadTensors(frame, SizeOf(in), state.tensors));
    } else {
      ASSIGN_OR_RETURN(
          mask, state.inference->MakeMask(frame, SizeOf(in), SizeOf(out)));
    }
    const GstGLFuncs* const gl = GST_GL_BASE_FILTER(filter)->context->gl_vtable;
    gst_gl_shader_use(state.shader);
    gst_gl_shader_set_uniform_1i(state.shader, "mask", 2);
    gl->ActiveTexture(GL_TEXTURE2);
    gl->BindTexture(GL_TEXTURE_2D, mask);
    gst_gl_filter_render_to_target_with_shader(filter, in, out, state.shader);
    gl->ActiveTexture(GL_TEXTURE2);
    gl->BindTexture(GL_TEXTURE_2D, 0);
    gl->ActiveTexture(GL_TEXTURE0);
    return absl::OkStatus();
  });
}

gboolean Filter(GstGLFilter* filter, GstBuffer* in, GstBuffer* out) {
  State& state = StateOf(filter);
  if (state.inference == nullptr) return FALSE;  // Start has said why.
  if (!gst_gl_filter_filter_texture(filter, in, out)) return FALSE;
  if (state.inference->mode() != Mode::kTensors) return TRUE;
  // The buffer was not writable while it was being drawn.
  GstStructure* const meta =
      gst_custom_meta_get_structure(gst_buffer_add_custom_meta(out, kMetaName));
  for (const char* field : {"tensors", "matrix"}) {
    gst_structure_set_value(meta, field,
                            gst_structure_get_value(state.tensors, field));
  }
  return TRUE;
}

// ---- The type, and the plug-in.

void gst_glinfer_init(GstGlinfer* element) { element->state = new State; }

void gst_glinfer_class_init(GstGlinferClass* type) {
  GObjectClass* const object = G_OBJECT_CLASS(type);
  object->set_property = [](GObject* element, guint id, const GValue* value,
                            GParamSpec*) {
    GST_OBJECT_LOCK(element);
    SetProperty(StateOf(element).settings, id, value);
    GST_OBJECT_UNLOCK(element);
  };
  object->get_property = [](GObject* element, guint id, GValue* value,
                            GParamSpec*) {
    GST_OBJECT_LOCK(element);
    GetProperty(StateOf(element).settings, id, value);
    GST_OBJECT_UNLOCK(element);
  };
  object->finalize = [](GObject* element) {
    delete &StateOf(element);
    G_OBJECT_CLASS(Parent())->finalize(element);
  };
  InstallProperties(object);

  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(type), "glinfer", "Filter/Effect/Analyzer/Video",
      "Runs a TensorFlow Lite model on GL textures", "The glinfer project");
  gst_gl_filter_add_rgba_pad_templates(&type->parent);
  type->parent.filter = Filter;
  type->parent.filter_texture = FilterTexture;
  GstGLBaseFilterClass& base = type->parent.parent_class;
  base.supported_gl_api = GST_GL_API_GLES2;
  base.gl_start = Start;
  base.gl_stop = Stop;
}

gboolean RegisterPlugin(GstPlugin* plugin) {
  // With no tags, the metadata passes through every converter.
  static const char* tags[] = {nullptr};
  gst_meta_register_custom(kMetaName, tags, nullptr, nullptr, nullptr);
  return gst_element_register(plugin, "glinfer", GST_RANK_NONE,
                              gst_glinfer_get_type());
}

}  // namespace

#define PACKAGE "glinfer"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, glinfer,
                  "Runs TensorFlow Lite models on OpenGL ES 3.1",
                  RegisterPlugin, kVersion, "Apache 2.0", PACKAGE, PACKAGE)

}  // namespace glinfer::gstreamer
