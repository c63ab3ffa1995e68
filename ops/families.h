// The families of ops, each of which is one source file.

#ifndef GLINFER_OPS_FAMILIES_H_
#define GLINFER_OPS_FAMILIES_H_

#include <vector>

#include "ops/op_table.h"

namespace glinfer::ops {

std::vector<OpDef> ComparisonOps();
std::vector<OpDef> CompositeOps();
std::vector<OpDef> ControlFlowOps();
std::vector<OpDef> ConversionOps();
std::vector<OpDef> ConvolutionOps();
std::vector<OpDef> ElementwiseOps();
std::vector<OpDef> FourierOps();
std::vector<OpDef> GatherOps();
std::vector<OpDef> HostOnlyOps();
std::vector<OpDef> LandmarkOps();
std::vector<OpDef> LstmOps();
std::vector<OpDef> MatMulOps();
std::vector<OpDef> MovementOps();
std::vector<OpDef> PoolingOps();
std::vector<OpDef> RecurrentOps();
std::vector<OpDef> ReductionOps();
std::vector<OpDef> ResamplingOps();
std::vector<OpDef> ScanOps();
std::vector<OpDef> ScatterOps();
std::vector<OpDef> ShapeOps();
std::vector<OpDef> SlicingOps();
std::vector<OpDef> SortingOps();
std::vector<OpDef> StableHloOps();
std::vector<OpDef> SuppressionOps();
std::vector<OpDef> VariableOps();

inline constexpr std::vector<OpDef> (*kFamilies[])() = {
    ComparisonOps,  CompositeOps, ConversionOps, ConvolutionOps, ElementwiseOps,
    FourierOps,     GatherOps,    HostOnlyOps,   LstmOps,        MatMulOps,
    MovementOps,    PoolingOps,   RecurrentOps,  ReductionOps,   ResamplingOps,
    ScanOps,        ScatterOps,   ShapeOps,      SlicingOps,     SortingOps,
    SuppressionOps, StableHloOps, LandmarkOps,   ControlFlowOps, VariableOps,
};

}  // namespace glinfer::ops

#endif  // GLINFER_OPS_FAMILIES_H_
