// The structs that an interpreter shares with a classic delegate.
//
// No package ships their header, so the layouts are declared here, under names
// and in a namespace of our own: this file may sit beside the real one. Members
// that we never touch are opaque, and trailing ones are left out of the structs
// that only the interpreter makes and that we never index.

#ifndef GLINFER_DELEGATE_TFLITE_ABI_H_
#define GLINFER_DELEGATE_TFLITE_ABI_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"

namespace glinfer::abi {

struct Context;
struct Delegate;

enum Result : int32_t {
  kOk = 0,
  kError = 1,
  kShapeNotKnown = 9,  // From Kernel::prepare: only the run will tell.
};

// A count, with that many elements straight after it. The interpreter releases
// the ones that it is given with free().
template <typename T>
struct Array {
  int32_t size;
};
using Ints = Array<int32_t>;

// Null has no elements.
template <typename T>
absl::Span<const T> Items(const Array<T>* array) {
  if (array == nullptr) return {};
  return {reinterpret_cast<const T*>(array + 1),
          static_cast<size_t>(array->size)};
}

inline absl::Span<int32_t> MutableItems(Ints* array) {
  return {reinterpret_cast<int32_t*>(array + 1),
          static_cast<size_t>(array->size)};
}

enum QuantizationKind : int32_t { kPlain = 0, kAffine = 1, kBlockwise = 2 };

struct Affine {
  const Array<float>* scales;
  const Ints* zero_points;
  int32_t axis;
};

struct Blockwise {
  int32_t scale_tensor;
  int32_t zero_point_tensor;
  int32_t block_size;
};

struct SparseLevel {
  int32_t compressed;
  int32_t dense_size;
  const Ints* segments;
  const Ints* indices;
};

struct Sparsity {
  const Ints* traversal_order;
  const Ints* block_map;
  const SparseLevel* levels;
  int32_t level_count;
};

enum AllocationKind : int32_t {
  kReadOnlyMapping = 1,
  kArena = 2,
  kPersistentArena = 3,
  kHeap = 4,
  kHeapFilledByPrepare = 5,
};

// The bytes of a model's file. It is a C++ object, of a public class whose
// virtual functions start with these in every release.
struct ModelMemory {
  struct Methods {
    void* destructors[2];
    const void* (*start)(const ModelMemory*);
    size_t (*size)(const ModelMemory*);
  };
  const Methods* methods;
};

struct Tensor {
  int32_t type;
  void* data;
  Ints* dims;
  float scale;
  int32_t zero_point;
  AllocationKind allocation_kind;
  size_t bytes;
  const void* allocation;  // Of a constant: the ModelMemory that holds it.
  const char* name;
  Delegate* producer;  // Set once a delegate's kernel has this as an output.
  int32_t buffer_handle;
  bool stale;
  bool is_variable;
  QuantizationKind quantization_kind;
  const void* quantization;
  const Sparsity* sparsity;
  const Ints* dims_signature;
};

struct Node {
  Ints* inputs;
  const Ints* outputs;
  const Ints* intermediates;
  const Ints* temporaries;
  void* kernel_state;  // What Kernel::init returned.
  const void* builtin_options;
  const void* custom_options;
  int32_t custom_options_bytes;
  Delegate* delegate;
  bool has_side_effects;
};

// An op's identity and implementation. TFLite 2.11 ends it at
// `opaque_operator`. It is passed by value, on the stack or in a copy that the
// caller owns, so an interpreter that expects fewer members just leaves the
// last ones unread.
struct Kernel {
  // For a delegate's kernel, `buffer` is a Partition.
  void* (*init)(Context*, const char* buffer, size_t length);
  void (*free)(Context*, void* state);
  Result (*prepare)(Context*, Node*);
  Result (*invoke)(Context*, Node*);
  void* describe;
  int32_t builtin_code;
  const char* custom_name;
  int32_t version;
  void* opaque_operator;
  void* async_kernel;
  uint64_t in_place;
};

// Nodes that run as one kernel, and the tensors that cross their border.
struct Partition {
  Delegate* delegate;
  const Ints* nodes;
  const Ints* inputs;
  const Ints* outputs;
};

// One subgraph of an interpreter. The calls that concern nodes work only during
// Delegate::prepare.
struct Context {
  size_t tensor_count;
  Result (*get_plan)(Context*, Ints** nodes);
  Tensor* tensors;  // May move between calls.
  void* subgraph;
  Result (*resize)(Context*, Tensor*, Ints* dims);  // Takes `dims`.
  void (*report_error)(Context*, const char* format, ...);
  Result (*add_tensors)(Context*, int count, int* first);
  Result (*get_node)(Context*, int index, Node**, Kernel**);
  Result (*replace_nodes)(Context*, Kernel, const Ints* nodes, Delegate*);
  int32_t threads;
  void* (*get_external_context)(Context*, int32_t kind);
  void* set_external_context;
  bool allows_fp16;
  void* profiler;
  void* embedded_only[5];
  // The result lasts until the next call.
  Result (*preview_partitions)(Context*, const Ints* nodes, Partition**,
                               int* count);
  void* other_calls[3];
  // Two functions since TFLite 2.14. Before, the context ended here, and these
  // words are data members of the interpreter's object that holds it.
  Result (*acquire_subgraph)(Context*, int index, Context**);
  Result (*release_subgraph)(Context*, int index);
};

inline constexpr int64_t kAllowDynamicTensors = 1;  // Of Delegate::flags.

struct Delegate {
  void* data;
  Result (*prepare)(Context*, Delegate*);
  void* buffer_handle_callbacks[3];
  int64_t flags;
  void* opaque_builder;
};

#if INTPTR_MAX == INT64_MAX
static_assert(sizeof(Delegate) == 56);
static_assert(sizeof(Tensor) == 112);
static_assert(sizeof(Kernel) == 88);
static_assert(offsetof(Tensor, quantization_kind) == 80);
static_assert(offsetof(Context, preview_partitions) == 152);
static_assert(offsetof(Context, acquire_subgraph) == 184);
#else
// 32-bit x86 aligns an int64_t to 4 bytes, and 32-bit Arm to 8.
static_assert(offsetof(Delegate, flags) == (alignof(Delegate) == 8 ? 24 : 20));
static_assert(sizeof(Tensor) == 64);
static_assert(sizeof(Kernel) == 48);
static_assert(offsetof(Kernel, in_place) == 40);
static_assert(offsetof(Tensor, quantization_kind) == 48);
static_assert(offsetof(Context, preview_partitions) == 76);
static_assert(offsetof(Context, acquire_subgraph) == 92);
#endif

}  // namespace glinfer::abi

#endif  // GLINFER_DELEGATE_TFLITE_ABI_H_
