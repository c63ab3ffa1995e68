// Finds the nodes of an interpreter's subgraph that the GPU can run, and the
// shapes at which to judge whether it should.

#ifndef GLINFER_DELEGATE_SURVEY_H_
#define GLINFER_DELEGATE_SURVEY_H_

#include <vector>

#include "delegate/host_graph.h"
#include "delegate/tflite_abi.h"
#include "ops/lower.h"

namespace glinfer {

// A file gives an open axis the size 1, at which windows do not fit and no work
// repays its transfers. So once a node is refused, typical sizes stand in.
// Past a refused node, its CPU kernel infers the shapes that the file lacks.
ops::Survey SurveyHost(const abi::Context& context, const HostGraph& host);

// The nodes that only pass int64 inputs on, apart from the rest of the model,
// as with a timestamp. Such values index nothing, and often need all 64 bits.
std::vector<int> FindLoneInt64Nodes(const ops::Subgraph& subgraph);

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_SURVEY_H_
