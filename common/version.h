#ifndef GLINFER_COMMON_VERSION_H_
#define GLINFER_COMMON_VERSION_H_

namespace glinfer {

// The one place that states the version. The packaging scripts read this line.
inline constexpr char kVersion[] = "0.3.0";

}  // namespace glinfer

#endif  // GLINFER_COMMON_VERSION_H_
