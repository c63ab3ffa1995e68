// One dispatch, described for people.

#ifndef GLINFER_COMMON_KERNEL_INFO_H_
#define GLINFER_COMMON_KERNEL_INFO_H_

#include <cstdint>
#include <string>
#include <vector>

namespace glinfer {

struct KernelInfo {
  std::string name;  // Such as "dot(3x3)+dot(96) [1, 56, 56, 24]".
  std::vector<std::string> labels;  // Of the graph's nodes that it computes.
  std::string schedule;
  std::string glsl;
  int64_t bytes = 0;  // Of the tensors that it reads and writes.
  int64_t flops = 0;
};

}  // namespace glinfer

#endif  // GLINFER_COMMON_KERNEL_INFO_H_
