#include "gl/spy.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/match.h"
#include "gl/api.h"
#include "gl/context.h"
#include "gtest/gtest.h"

namespace glinfer::gl {
namespace {

Spy spy;
Fault armed_fault;
std::atomic<int> countdown = -1;  // Places to pass; negative once it struck.
thread_local GLenum pending_error = GL_NO_ERROR;

bool Strikes(Fault fault) {
  return countdown >= 0 && fault == armed_fault && countdown-- == 0;
}

// Routes calls of the entry point `*kSlot` to hook(real, arguments...).
template <auto* kSlot, typename Hook>
void Intercept(Hook hook) {
  static const auto real = *kSlot;
  static const Hook kept = hook;
  *kSlot = [](auto... arguments) { return kept(real, arguments...); };
}

template <auto* kGenerate, auto* kDelete>
void CountNames() {
  Intercept<kGenerate>([](auto real, GLsizei count, GLuint* names) {
    spy.live_objects += count;
    real(count, names);
  });
  Intercept<kDelete>([](auto real, GLsizei count, const GLuint* names) {
    for (int i = 0; i < count; ++i) spy.live_objects -= names[i] != 0;
    real(count, names);
  });
}

template <auto* kCreate, auto* kDelete>
void CountHandles() {
  Intercept<kCreate>([](auto real, auto... arguments) {
    const auto handle = real(arguments...);
    spy.live_objects += static_cast<bool>(handle);
    return handle;
  });
  Intercept<kDelete>([](auto real, auto... arguments) {
    spy.live_objects -= (static_cast<bool>(arguments) && ...);
    return real(arguments...);
  });
}

template <auto* kSlot>
void CountCalls(std::atomic<int>& count) {
  Intercept<kSlot>([&count](auto real, auto... arguments) {
    ++count;
    real(arguments...);
  });
}

template <auto*... kSlots>
void MayFail(Fault fault, GLenum error) {
  (Intercept<kSlots>([fault, error](auto real, auto... arguments) {
     if (!Strikes(fault)) return real(arguments...);
     pending_error = error;
     return decltype(real(arguments...))();
   }),
   ...);
}

GLenum GetResetStatus() {
  return spy.reset.exchange(false) ? GL_UNKNOWN_CONTEXT_RESET : GL_NO_ERROR;
}

void Install() {
  // Mesa recompiles everything, and has no program binaries, unless it can
  // write a cache of its own.
  setenv("MESA_SHADER_CACHE_DIR", testing::TempDir().c_str(), /*replace=*/0);
  ASSERT_TRUE(Context::Create().ok());  // Loads the entry points.
  CountNames<&glGenBuffers, &glDeleteBuffers>();
  CountNames<&glGenFramebuffers, &glDeleteFramebuffers>();
  CountNames<&glGenQueries, &glDeleteQueries>();
  CountNames<&glGenSamplers, &glDeleteSamplers>();
  CountNames<&glGenTextures, &glDeleteTextures>();
  CountHandles<&glCreateProgram, &glDeleteProgram>();
  CountHandles<&glCreateShader, &glDeleteShader>();
  CountHandles<&glFenceSync, &glDeleteSync>();
  CountHandles<&eglCreateContext, &eglDestroyContext>();
  CountHandles<&eglCreatePbufferSurface, &eglDestroySurface>();

  CountCalls<&glBufferData>(spy.allocations);
  CountCalls<&glBufferStorageEXT>(spy.allocations);
  CountCalls<&glTexStorage2D>(spy.allocations);
  CountCalls<&glCompileShader>(spy.compiles);
  CountCalls<&glDispatchCompute>(spy.dispatches);
  CountCalls<&glFlush>(spy.flushes);
  Intercept<&glMemoryBarrier>([](auto real, GLbitfield bits) {
    uint32_t none = 0;
    spy.first_barrier_bits.compare_exchange_strong(none, bits);
    real(bits);
  });

  MayFail<&glBufferData, &glBufferStorageEXT, &glTexStorage2D, &glTexStorage3D,
          &glMapBufferRange, &glFenceSync>(Fault::kAllocation,
                                           GL_OUT_OF_MEMORY);
  MayFail<&glCompileShader, &glProgramBinary>(Fault::kCompile, GL_NO_ERROR);
  Intercept<&eglGetProcAddress>([](auto real, const char* name) {
    return absl::StartsWith(name, "glGetGraphicsResetStatus")
               ? reinterpret_cast<GLADapiproc>(GetResetStatus)
               : real(name);
  });
  Intercept<&glGetError>([](auto real) -> GLenum {
    if (Strikes(Fault::kLostContext)) return GL_CONTEXT_LOST;
    const GLenum error = std::exchange(pending_error, GL_NO_ERROR);
    return error != GL_NO_ERROR ? error : real();
  });
}

}  // namespace

Spy& Spy::Get() {
  [[maybe_unused]] static const bool installed = (Install(), true);
  return spy;
}

int SweepFaults(Fault fault, absl::FunctionRef<absl::Status()> attempt) {
  const int before = Spy::Get().live_objects;
  armed_fault = fault;
  for (int place = 0, errors = 0;; ++place) {
    countdown = place;
    const absl::Status status = attempt();
    const bool struck = countdown.exchange(-1) < 0;
    EXPECT_EQ(spy.live_objects, before) << "place " << place << ": " << status;
    if (!struck) {
      EXPECT_EQ(status, absl::OkStatus());
      return errors;
    }
    errors += !status.ok();
  }
}

}  // namespace glinfer::gl
