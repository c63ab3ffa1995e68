// The families of ops, each of which is one source file.

#ifndef GLINFER_OPS_FAMILIES_H_
#define GLINFER_OPS_FAMILIES_H_

#include <vector>

#include "ops/op_table.h"

namespace glinfer::ops {

std::vector<OpDef> HostOnlyOps();

inline constexpr std::vector<OpDef> (*kFamilies[])() = {
    HostOnlyOps,
};

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_FAMILIES_H_
