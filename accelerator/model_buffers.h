// Connects the tensor buffers of a CompiledModel to the delegate's runs.

#ifndef GLINFER_ACCELERATOR_MODEL_BUFFERS_H_
#define GLINFER_ACCELERATOR_MODEL_BUFFERS_H_

#include <memory>

#include "accelerator/litert_abi.h"
#include "delegate/tensor_buffers.h"
#include "runtime/device.h"

namespace glinfer::litert {

// LiteRT leaves the kinds of buffer from 100 to 199 to accelerators.
inline constexpr int32_t kBufferKind = 147;

// A Memory's handle must be a Buffer. The result serves one model.
std::shared_ptr<TensorBuffers> MakeModelBuffers(const Runtime& runtime,
                                                std::shared_ptr<Device> device);

}  // namespace glinfer::litert

#endif  // GLINFER_ACCELERATOR_MODEL_BUFFERS_H_
