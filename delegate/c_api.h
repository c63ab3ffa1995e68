/* The C API: the delegate, and running a model with no TFLite.
 *
 * A function that can fail returns zero or null, and glinfer_last_error() then
 * says why. Options are an array of "key=value" strings that ends with a null,
 * or null for the defaults. A handle may be used from any thread, but from one
 * at a time. The C++ headers runtime/model.h and delegate/delegate.h give the
 * contracts in full. */

#ifndef GLINFER_DELEGATE_C_API_H_
#define GLINFER_DELEGATE_C_API_H_

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GLINFER_API __attribute__((visibility("default")))

struct TfLiteDelegate;
typedef struct GlinferModel GlinferModel;

GLINFER_API const char* glinfer_version(void);

/* The message of this thread's last failure. */
GLINFER_API const char* glinfer_last_error(void);

typedef enum {
  GLINFER_HOST,    /* Host memory; `id` and `offset` are ignored. */
  GLINFER_BUFFER,  /* The storage buffer `id`, from `offset` on. */
  GLINFER_TEXTURE, /* The 2D RGBA texture `id`, four elements a texel. */
} GlinferMemory;

/* ---- The delegate. It may be destroyed before or after its interpreters. */

GLINFER_API struct TfLiteDelegate* glinfer_delegate_create(
    const char* const* options);
GLINFER_API void glinfer_delegate_destroy(struct TfLiteDelegate* delegate);

/* Sends the lines that say what runs on the CPU to `log`, in place of stderr.
 * Set it before applying the delegate. A line lasts for the call. */
GLINFER_API int glinfer_delegate_set_log(struct TfLiteDelegate* delegate,
                                         void (*log)(void* user,
                                                     const char* line),
                                         void* user);

/* Over all subgraphs of the interpreters that use the delegate now. */
GLINFER_API int glinfer_delegate_node_count(struct TfLiteDelegate* delegate);
GLINFER_API int glinfer_delegate_partition_count(
    struct TfLiteDelegate* delegate);

/* Binds the input or output of that name, after AllocateTensors. */
GLINFER_API int glinfer_delegate_bind(struct TfLiteDelegate* delegate,
                                      const char* tensor, GlinferMemory memory,
                                      uint32_t id, size_t offset);

/* With the option wait=0, waits for the runs so far. */
GLINFER_API int glinfer_delegate_wait(struct TfLiteDelegate* delegate);

/* ---- The accelerator, for LiteRT's CompiledModel. */

/* Sets the options of the models to come, in each environment whose runtime
 * library folder is spelt as `runtime_folder`; "" is for those with none. */
GLINFER_API int glinfer_accelerator_set_options(const char* runtime_folder,
                                                const char* const* options);

/* ---- Models. A handle is one signature; loading gives the first. */

GLINFER_API GlinferModel* glinfer_model_load(const char* path,
                                             const char* const* options);
/* Copies the bytes. */
GLINFER_API GlinferModel* glinfer_model_from_bytes(const void* bytes,
                                                   size_t size,
                                                   const char* const* options);
GLINFER_API void glinfer_model_destroy(GlinferModel* model);

GLINFER_API const char* glinfer_model_device_name(GlinferModel* model);

/* The key of a signature, or null past the last. */
GLINFER_API const char* glinfer_model_signature_key(GlinferModel* model,
                                                    int index);
/* A new handle, which shares the file, the device and the named states. */
GLINFER_API GlinferModel* glinfer_model_signature(GlinferModel* model,
                                                  const char* key);

/* Its pointers last until the model is resized or destroyed. */
typedef struct {
  const char* name;
  const char* type; /* As in NumPy: "float32", "uint8", "bool", ... */
  const int* shape;
  int rank;
  int zero_point;
  float scale; /* 0 unless the tensor is quantized. */
  size_t bytes;
} GlinferTensor;

GLINFER_API int glinfer_model_input_count(GlinferModel* model);
GLINFER_API int glinfer_model_output_count(GlinferModel* model);
GLINFER_API int glinfer_model_input(GlinferModel* model, int index,
                                    GlinferTensor* tensor);
GLINFER_API int glinfer_model_output(GlinferModel* model, int index,
                                     GlinferTensor* tensor);
GLINFER_API int glinfer_model_resize(GlinferModel* model, int input,
                                     const int* shape, int rank);

/* Compiles now, and not in the first run. */
GLINFER_API int glinfer_model_compile(GlinferModel* model);

/* Each array has a pointer for each tensor, or is null for all null. A pointer
 * is null for a tensor that is bound, is carried or uses lent memory. */
GLINFER_API int glinfer_model_run(GlinferModel* model,
                                  const void* const* inputs,
                                  void* const* outputs);
/* The two halves of a run. */
GLINFER_API int glinfer_model_start(GlinferModel* model,
                                    const void* const* inputs);
GLINFER_API int glinfer_model_wait(GlinferModel* model, void* const* outputs);

/* Both stop a run between the turns of a loop, and it fails. Any thread may
 * cancel the run that is under way. `interrupt`, unless it is null, is called
 * every 20 ms or so on the thread of the run, and nonzero cancels. */
GLINFER_API int glinfer_model_cancel(GlinferModel* model);
GLINFER_API int glinfer_model_set_interrupt(GlinferModel* model,
                                            int (*interrupt)(void* user),
                                            void* user);

/* Lends memory that saves a copy, until shapes or textures change. */
GLINFER_API void* glinfer_model_input_memory(GlinferModel* model, int index);
GLINFER_API const void* glinfer_model_output_memory(GlinferModel* model,
                                                    int index);

GLINFER_API int glinfer_model_bind_input(GlinferModel* model, int index,
                                         GlinferMemory memory, uint32_t id,
                                         size_t offset);
GLINFER_API int glinfer_model_bind_output(GlinferModel* model, int index,
                                          GlinferMemory memory, uint32_t id,
                                          size_t offset);

/* ---- State, which stays on the GPU from run to run. */

/* Later runs read the input from the state of this name, or leave the output in
 * it. A new name makes a state of zeros. All signatures share the names. */
GLINFER_API int glinfer_model_carry_input(GlinferModel* model, int index,
                                          const char* state);
GLINFER_API int glinfer_model_carry_output(GlinferModel* model, int index,
                                           const char* state);

/* The states include the model's own variables. */
GLINFER_API int glinfer_model_state_count(GlinferModel* model);
GLINFER_API int glinfer_model_state(GlinferModel* model, int index,
                                    GlinferTensor* tensor);
/* `bytes` must be the size of the state. */
GLINFER_API int glinfer_model_read_state(GlinferModel* model, const char* state,
                                         void* to, size_t bytes);
GLINFER_API int glinfer_model_write_state(GlinferModel* model,
                                          const char* state, const void* from,
                                          size_t bytes);
/* Gives every state its first value again. */
GLINFER_API int glinfer_model_reset_state(GlinferModel* model);

/* ---- Frames in, masks out. See image/frame.h and image/texture_output.h. */

enum {
  GLINFER_RGBA,
  GLINFER_BGRA,
  GLINFER_RGB,
  GLINFER_GREY,
  GLINFER_YUYV,
  GLINFER_NV12,
  GLINFER_NV21,
  GLINFER_I420
};
enum {
  GLINFER_FROM_HOST,
  GLINFER_FROM_TEXTURE,
  GLINFER_FROM_EXTERNAL_TEXTURE,
  GLINFER_FROM_EGL_IMAGE
};
enum { GLINFER_STRETCH, GLINFER_LETTERBOX, GLINFER_CROP };
enum { GLINFER_RGBA32F, GLINFER_RGBA16F, GLINFER_RGBA8, GLINFER_RGBA8UI };
enum { GLINFER_CHANNEL, GLINFER_SIGMOID, GLINFER_SOFTMAX, GLINFER_ARGMAX };

typedef struct {
  int width, height; /* Exact for textures, and the most for host frames. */
  int format, source, fit;
  int bt709, full_range, no_antialias, bgr, nchw;
  /* The model gets (sample - mean) * scale, with samples from 0 to 255. */
  float mean[4], scale[4];
} GlinferImageInput;

/* Zero is the default of each field. */
typedef struct {
  const void* data[3]; /* These three are for each plane. */
  int strides[3];
  uint32_t textures[3];
  void* egl_image;
  int width, height;
  const float* region; /* Centre x and y, width, height, and radians. */
  int mirror, flip;
  void *gl_sync, *egl_sync;
} GlinferFrame;

typedef struct {
  int width, height, texel, kind, channel;
  int nchw, mirror, flip;
} GlinferTextureOutput;

GLINFER_API int glinfer_model_set_image_input(GlinferModel* model, int index,
                                              const GlinferImageInput* image);
/* Unless it is null, `matrix` gets the six numbers that take a point of the
 * model's input, from (0, 0) to (1, 1), to the frame. */
GLINFER_API int glinfer_model_set_frame(GlinferModel* model, int index,
                                        const GlinferFrame* frame,
                                        float* matrix);
GLINFER_API int glinfer_model_set_texture_output(
    GlinferModel* model, int index, const GlinferTextureOutput* mask,
    uint32_t texture);

/* ---- Measurements. */

typedef struct {
  int dispatches; /* In one run. */
  int64_t weight_bytes;
  int64_t activation_bytes;
  int64_t live_bytes; /* The most activation bytes alive at once. */
} GlinferSummary;

GLINFER_API int glinfer_model_summary(GlinferModel* model,
                                      GlinferSummary* summary);
/* The seconds for each of `runs` queued runs whose data stays on the GPU. */
GLINFER_API int glinfer_model_time_resident(GlinferModel* model, int runs,
                                            double* seconds);
/* Calls `each` for every kernel, in order, with its seconds over `runs` runs,
 * or with no runs zero. The strings last for the call. */
GLINFER_API int glinfer_model_profile(GlinferModel* model, int runs,
                                      void (*each)(void* user, const char* name,
                                                   const char* schedule,
                                                   double seconds),
                                      void* user);

/* What the device can do at best. See runtime/tuning/peaks.h. */
typedef struct {
  double dispatch_seconds, bytes_per_second, flops_per_second;
} GlinferPeaks;

GLINFER_API int glinfer_model_peaks(GlinferModel* model, GlinferPeaks* peaks);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif /* GLINFER_DELEGATE_C_API_H_ */
