// Compute programs.

#ifndef GLINFER_GL_PROGRAM_H_
#define GLINFER_GL_PROGRAM_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "gl/ids.h"

namespace glinfer::gl {

class GlProgram {
 public:
  // An error holds the driver's log.
  static absl::StatusOr<GlProgram> Compile(Context& context,
                                           absl::string_view source);

  // One result for each source, compiled in parallel where the driver can.
  static std::vector<absl::StatusOr<GlProgram>> CompileAll(
      Context& context, absl::Span<const absl::string_view> sources);

  // Loads what Binary() gave. Fails if the driver has changed since.
  static absl::StatusOr<GlProgram> FromBinary(Context& context,
                                              absl::string_view binary);

  // Fails if the driver has no binary format.
  absl::StatusOr<std::string> Binary() const;

  uint32_t id() const { return static_cast<uint32_t>(id_.name()); }

 private:
  explicit GlProgram(Context& context);

  absl::Status CheckLinked(uint32_t shader) const;

  ObjectId id_;
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_PROGRAM_H_
