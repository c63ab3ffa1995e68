#include "gl/sampler.h"

#include "gl/api.h"

namespace glinfer::gl {

absl::StatusOr<GlSampler> GlSampler::Create(Context& context, Filter filter,
                                            AddressMode address) {
  constexpr GLint kWraps[] = {GL_CLAMP_TO_EDGE, GL_REPEAT, GL_MIRRORED_REPEAT};
  return context.Make<GlSampler>([&] {
    GlSampler sampler(SamplerId(context), filter, address);
    for (const GLenum name : {GL_TEXTURE_MIN_FILTER, GL_TEXTURE_MAG_FILTER}) {
      glSamplerParameteri(sampler.id(), name,
                          filter == Filter::kLinear ? GL_LINEAR : GL_NEAREST);
    }
    for (const GLenum name :
         {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_WRAP_R}) {
      glSamplerParameteri(sampler.id(), name,
                          kWraps[static_cast<int>(address)]);
    }
    return sampler;
  });
}

}  // namespace glinfer::gl
