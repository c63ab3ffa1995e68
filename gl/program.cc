#include "gl/program.h"

#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "common/status_macros.h"
#include "gl/api.h"

namespace glinfer::gl {
namespace {

// The start of a log, on one line.
std::string Log(PFNGLGETSHADERINFOLOGPROC get, GLuint object) {
  char log[1024] = "";
  get(object, sizeof log, nullptr, log);
  return absl::StrReplaceAll(absl::StripAsciiWhitespace(log), {{"\n", "; "}});
}

absl::Status NoBinaries() {
  return absl::UnimplementedError("the driver has no program binaries");
}

}  // namespace

GlProgram::GlProgram(Context& context)
    : id_(context, glCreateProgram(),
          [](uintptr_t name) { glDeleteProgram(name); }) {}

absl::StatusOr<GlProgram> GlProgram::Compile(Context& context,
                                             absl::string_view source) {
  return std::move(CompileAll(context, {source}).front());
}

std::vector<absl::StatusOr<GlProgram>> GlProgram::CompileAll(
    Context& context, absl::Span<const absl::string_view> sources) {
  std::vector<absl::StatusOr<GlProgram>> programs;
  const absl::Status status = context.Run([&] {
    // Asking for a result waits for it, so everything starts first.
    std::vector<ObjectId> shaders;
    for (const absl::string_view source : sources) {
      const GLuint shader = glCreateShader(GL_COMPUTE_SHADER);
      shaders.emplace_back(context, shader,
                           [](uintptr_t name) { glDeleteShader(name); });
      const char* text = source.data();
      const GLint length = static_cast<GLint>(source.size());
      glShaderSource(shader, 1, &text, &length);
      glCompileShader(shader);
    }
    for (const ObjectId& shader : shaders) {
      GlProgram program(context);
      glProgramParameteri(program.id(), GL_PROGRAM_BINARY_RETRIEVABLE_HINT,
                          GL_TRUE);
      glAttachShader(program.id(), shader.name());
      glLinkProgram(program.id());
      programs.push_back(std::move(program));
    }
    for (size_t i = 0; i < programs.size(); ++i) {
      const absl::Status linked = programs[i]->CheckLinked(shaders[i].name());
      glDetachShader(programs[i]->id(), shaders[i].name());
      if (!linked.ok()) programs[i] = linked;
    }
    return absl::OkStatus();
  });
  if (!status.ok()) {
    programs.resize(sources.size());
    for (absl::StatusOr<GlProgram>& program : programs) program = status;
  }
  return programs;
}

absl::Status GlProgram::CheckLinked(uint32_t shader) const {
  GLint linked = GL_FALSE;
  glGetProgramiv(id(), GL_LINK_STATUS, &linked);
  if (!linked) {
    std::string log = shader != 0 ? Log(glGetShaderInfoLog, shader) : "";
    if (log.empty()) log = Log(glGetProgramInfoLog, id());
    return absl::InternalError("a shader does not compile: " + log);
  }
  // The driver knows only its own limit, which Limits::kEs31 may lower.
  GLint size[3] = {};
  glGetProgramiv(id(), GL_COMPUTE_WORK_GROUP_SIZE, size);
  const int threads = size[0] * size[1] * size[2];
  const int most = id_.context().info().max_threads;
  if (threads <= most) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("wanted work groups of ", threads,
                   " threads, but the device allows ", most));
}

// A binary is its GLenum format and then the driver's bytes.

absl::StatusOr<GlProgram> GlProgram::FromBinary(Context& context,
                                                absl::string_view binary) {
  if (!context.capabilities().program_binaries) return NoBinaries();
  GLenum format = 0;
  if (binary.size() <= sizeof format) {
    return absl::DataLossError("a program binary is cut off");
  }
  std::memcpy(&format, binary.data(), sizeof format);
  binary.remove_prefix(sizeof format);
  return context.Make<GlProgram>([&]() -> absl::StatusOr<GlProgram> {
    GlProgram program(context);
    glProgramBinary(program.id(), format, binary.data(),
                    static_cast<GLsizei>(binary.size()));
    RETURN_IF_ERROR(program.CheckLinked(0));
    return program;
  });
}

absl::StatusOr<std::string> GlProgram::Binary() const {
  if (!id_.context().capabilities().program_binaries) return NoBinaries();
  return id_.context().Make<std::string>([&]() -> absl::StatusOr<std::string> {
    GLint length = 0;
    glGetProgramiv(id(), GL_PROGRAM_BINARY_LENGTH, &length);
    if (length <= 0) return NoBinaries();
    GLenum format = 0;
    std::string binary(sizeof format + length, '\0');
    glGetProgramBinary(id(), length, &length, &format, &binary[sizeof format]);
    std::memcpy(binary.data(), &format, sizeof format);
    binary.resize(sizeof format + length);
    return binary;
  });
}

}  // namespace glinfer::gl
