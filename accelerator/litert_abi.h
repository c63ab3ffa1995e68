// The structs that LiteRT shares with an accelerator, in version 1 of its ABI.
//
// As in delegate/tflite_abi.h, the names are our own, members that we never
// touch are opaque, and LiteRT's own structs stop at the last one that we use.

#ifndef GLINFER_ACCELERATOR_LITERT_ABI_H_
#define GLINFER_ACCELERATOR_LITERT_ABI_H_

#include <cstddef>
#include <cstdint>

#include "delegate/tflite_abi.h"

struct TfLiteDelegate;

namespace glinfer::litert {

enum Result : int32_t {
  kOk = 0,
  kFailure = 3,
  kWrongVersion = 8,
};

// Another major version has another layout. A minor one only appends.
inline constexpr uint16_t kMajorVersion = 1;

struct Header {
  uint16_t bytes;  // Of the struct that it begins.
  uint16_t major;
  uint16_t minor;
  uint16_t reserved;
};

// The keys of an environment's settings.
enum Setting : int32_t {
  kCompilerCacheFolder = 18,
  kRuntimeFolder = 22,
  kNoSetting = 255,
};

struct SettingValue {
  static constexpr int32_t kText = 8;

  int32_t kind;
  union {
    int64_t number;
    const char* text;
  };
};

// What LiteRT lets an accelerator call. Each `void*` is a handle of LiteRT's.
struct Runtime {
  Header header;
  Result (*make_requirements)(int kind_count, const int32_t* kinds,
                              size_t bytes, int stride_count,
                              const uint32_t* strides, void** requirements);
  // The caller releases the buffer.
  Result (*find_buffer)(void* buffers, const abi::Tensor*, void** buffer);
  void* registration_calls[3];
  // Takes the requirements.
  Result (*require)(void* buffers, const abi::Tensor*, void* requirements);
  void* buffer_context_calls[3];
  Result (*list_payloads)(void* options, void** payloads);
  Result (*find_payload)(void* payloads, const char* name, void** payload);
  void* destroy_options;
  Result (*list_settings)(void* environment, void** settings);
  Result (*find_setting)(void* settings, Setting, SettingValue*);
  void* environment_calls[3];
  Result (*wrap_delegate)(TfLiteDelegate*, void (*destroy)(TfLiteDelegate*),
                          void** wrapper);
  void* creation_calls[3];
  void (*release_buffer)(void* buffer);
  Result (*get_buffer_kind)(void* buffer, int32_t* kind);
  void* get_tensor_type;
  Result (*get_buffer_bytes)(void* buffer, size_t* bytes);
  void* size_and_lock_calls[4];
  Result (*get_host_memory)(void* buffer, void** data);
  void* gpu_memory_calls[2];
  Result (*get_buffer_handle)(void* buffer, void** handle);
};

// The interpreter's external context that holds a model's tensor buffers.
inline constexpr int32_t kBufferContext = 4;

// The allocation kind of a tensor whose data is in such a buffer.
inline constexpr int32_t kInBuffer = 8;

inline constexpr int32_t kHostBufferKind = 1;

enum LockMode : int32_t { kRead = 0, kWrite = 1, kReadWrite = 2 };

// The start of an accelerator's record of one buffer.
struct Memory {
  void* handle;
  void* raw_handle;
};

struct BufferCalls {
  Header header;
  Result (*create)(void* device, void* queue, const void* tensor_type,
                   int32_t kind, size_t bytes, size_t packed_bytes, Memory**);
  Result (*destroy)(Memory*);
  Result (*lock)(Memory*, LockMode, void** data);
  Result (*unlock)(Memory*);
  Result (*clear)(Memory*);
  void* import;
  Setting device_setting;
  Setting queue_setting;
  size_t kind_count;
  int32_t kinds[16];
};

inline constexpr int32_t kGpuHardware = 2;

struct Accelerator {
  Header header;
  Result (*get_name)(const void* self, const char** name);
  Result (*get_version)(const void* self, int* major_minor_patch);
  Result (*get_hardware)(const void* self, int32_t* hardware);
  // If so, it is applied only to models that ask for its hardware.
  Result (*compiles)(const void* self, bool* answer);
  Result (*create_delegate)(const Runtime*, void* environment, const void* self,
                            void* options, void** wrapper);
  void* metrics_calls[2];
  BufferCalls buffers;
};

#if INTPTR_MAX == INT64_MAX
static_assert(sizeof(Accelerator) == 200);
static_assert(sizeof(SettingValue) == 16);
static_assert(offsetof(Runtime, list_payloads) == 80);
static_assert(offsetof(Runtime, wrap_delegate) == 144);
static_assert(offsetof(Runtime, get_buffer_handle) == 264);
#endif

}  // namespace glinfer::litert

#endif  // GLINFER_ACCELERATOR_LITERT_ABI_H_
