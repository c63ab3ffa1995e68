// How shaders filter a texture.

#ifndef GLINFER_GL_SAMPLER_H_
#define GLINFER_GL_SAMPLER_H_

#include <cstdint>
#include <utility>

#include "absl/status/statusor.h"
#include "gl/ids.h"

namespace glinfer::gl {

enum class Filter { kNearest, kLinear };
enum class AddressMode { kClamp, kRepeat, kMirror };

class GlSampler {
 public:
  static absl::StatusOr<GlSampler> Create(Context& context, Filter filter,
                                          AddressMode address);

  uint32_t id() const { return static_cast<uint32_t>(id_.name()); }
  Filter filter() const { return filter_; }
  AddressMode address() const { return address_; }

 private:
  GlSampler(SamplerId id, Filter filter, AddressMode address)
      : id_(std::move(id)), filter_(filter), address_(address) {}

  SamplerId id_;
  Filter filter_;
  AddressMode address_;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_SAMPLER_H_
