// A DeviceInfo as text, to pass from a program for one processor to another's.

#ifndef GLINFER_TESTING_MOBILE_DEVICE_TEXT_H_
#define GLINFER_TESTING_MOBILE_DEVICE_TEXT_H_

#include <iomanip>
#include <iostream>

#include "common/device_info.h"

namespace glinfer {

// Calls `visit` on each field. Adding a field to DeviceInfo breaks the build
// here until it is listed.
template <typename Visit>
void ForEachField(DeviceInfo& info, Visit visit) {
  auto& [name, driver, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s,
         t, u] = info;
  visit(std::quoted(name), std::quoted(driver), a, b, c, d, e, f, g, h, i, j, k,
        l, m, n, o, p, q, r, s, t, u);
}

inline void WriteDevice(DeviceInfo info, std::ostream& out) {
  ForEachField(info, [&](auto&&... field) { ((out << field << "\n"), ...); });
}

inline DeviceInfo ReadDevice(std::istream& in) {
  DeviceInfo info;
  ForEachField(info, [&](auto&&... field) { (in >> ... >> field); });
  return info;
}

}  // namespace glinfer

#endif  // GLINFER_TESTING_MOBILE_DEVICE_TEXT_H_
