// The native methods of GlinferModel.

#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "java/jni_support.h"
#include "runtime/model.h"

#define METHOD(name) JNICALL Java_org_glinfer_GlinferModel_##name

namespace glinfer::java {
namespace {

struct JavaModel {
  Model model;
  std::map<int, ImageInput> cameras = {};  // By input.
};

JavaModel& Of(jlong handle) { return *reinterpret_cast<JavaModel*>(handle); }

absl::StatusOr<absl::Span<const TensorInfo>> Tensors(Model& model,
                                                     bool inputs) {
  if (inputs) return absl::MakeConstSpan(model.inputs());
  return model.outputs();
}

// The memory of each direct buffer, which must hold its tensor.
absl::StatusOr<std::vector<void*>> Addresses(JNIEnv* env, Model& model,
                                             bool inputs,
                                             jobjectArray buffers) {
  ASSIGN_OR_RETURN(const auto tensors, Tensors(model, inputs));
  const char* const kind = inputs ? "input" : "output";
  const size_t count = buffers == nullptr ? 0 : env->GetArrayLength(buffers);
  if (count != 0 && count != tensors.size()) {
    return absl::InvalidArgumentError(
        absl::StrCat("wanted a buffer or null for each ", kind, " (",
                     tensors.size(), "), but was given ", count));
  }
  std::vector<void*> addresses(count);
  for (size_t i = 0; i < count; ++i) {
    jobject buffer = env->GetObjectArrayElement(buffers, static_cast<jsize>(i));
    if (buffer == nullptr) continue;
    addresses[i] = env->GetDirectBufferAddress(buffer);
    if (env->GetDirectBufferCapacity(buffer) <
        static_cast<jlong>(tensors[i].bytes)) {
      return absl::InvalidArgumentError(
          absl::StrCat(kind, " ", i, " needs a direct buffer of ",
                       tensors[i].bytes, " bytes"));
    }
    env->DeleteLocalRef(buffer);
  }
  return addresses;
}

// Java has no lent memory, so an input that is given nothing must be a camera.
absl::Status CheckInputs(const JavaModel& java, absl::Span<void* const> given) {
  for (size_t i = 0; i < java.model.inputs().size(); ++i) {
    const bool has_buffer = i < given.size() && given[i] != nullptr;
    if (has_buffer || java.cameras.count(static_cast<int>(i)) != 0) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("input ", i, " has no buffer and is no camera input"));
  }
  return absl::OkStatus();
}

// The whole frame, as it stands once it is turned clockwise.
absl::StatusOr<Region> Upright(const ImageInput& camera, int degrees) {
  if (degrees % 90 != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a frame turns by a multiple of 90 degrees, not by ", degrees));
  }
  const auto width = static_cast<float>(camera.width);
  const auto height = static_cast<float>(camera.height);
  Region region = {width / 2, height / 2, width, height,
                   static_cast<float>(degrees % 360 * -M_PI / 180)};
  if (degrees % 180 != 0) std::swap(region.width, region.height);
  return region;
}

}  // namespace

extern "C" {

JNIEXPORT jlong METHOD(create)(JNIEnv* env, jclass, jbyteArray file,
                               jobjectArray texts) {
  JavaModel* java = nullptr;
  Throwing(env, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto words, ReadStrings(env, texts));
    ASSIGN_OR_RETURN(const Options options, ParseAppOptions(env, words));
    ASSIGN_OR_RETURN(std::string bytes, ReadBytes(env, file));
    ASSIGN_OR_RETURN(Model model, Model::FromBytes(std::move(bytes), options));
    java = new JavaModel{std::move(model)};
    return absl::OkStatus();
  });
  return reinterpret_cast<jlong>(java);
}

JNIEXPORT void METHOD(destroy)(JNIEnv*, jclass, jlong handle) {
  delete reinterpret_cast<JavaModel*>(handle);
}

JNIEXPORT jintArray METHOD(shape)(JNIEnv* env, jclass, jlong handle,
                                  jboolean is_input, jint index) {
  jintArray result = nullptr;
  Throwing(env, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto tensors, Tensors(Of(handle).model, is_input));
    if (static_cast<size_t>(index) >= tensors.size()) {
      return absl::OutOfRangeError(absl::StrCat("there is no tensor ", index,
                                                " among ", tensors.size()));
    }
    const Shape& shape = tensors[index].shape;
    const auto rank = static_cast<jsize>(shape.size());
    result = env->NewIntArray(rank);
    if (result) env->SetIntArrayRegion(result, 0, rank, shape.data());
    return absl::OkStatus();
  });
  return result;
}

JNIEXPORT void METHOD(setCameraInput)(JNIEnv* env, jclass, jlong handle,
                                      jint input, jint width, jint height,
                                      jboolean external, jfloat mean,
                                      jfloat std) {
  Throwing(env, [&] {
    if (!std::isfinite(mean) || !std::isnormal(std)) {
      return absl::InvalidArgumentError(
          "mean and std must be finite, and std must not be 0");
    }
    ImageInput camera = {width, height};
    camera.source =
        external ? FrameSource::kExternalTexture : FrameSource::kTexture;
    camera.mean.fill(mean);
    camera.scale.fill(1 / std);
    RETURN_IF_ERROR(Of(handle).model.SetImageInput(input, camera));
    Of(handle).cameras[input] = camera;
    return absl::OkStatus();
  });
}

JNIEXPORT void METHOD(setMaskOutput)(JNIEnv* env, jclass, jlong handle,
                                     jint output, jint texture, jint width,
                                     jint height, jint kind, jint channel) {
  Throwing(env, [&] {
    const TextureOutput mask = {width, height, Texel::kUnorm8,
                                static_cast<MaskKind>(kind), channel};
    return Of(handle).model.SetTextureOutput(output, mask, texture);
  });
}

JNIEXPORT jfloatArray METHOD(setFrame)(JNIEnv* env, jclass, jlong handle,
                                       jint input, jint texture, jint degrees,
                                       jboolean mirror, jboolean flip) {
  jfloatArray result = nullptr;
  Throwing(env, [&]() -> absl::Status {
    JavaModel& java = Of(handle);
    Frame frame;
    frame.planes[0].texture = texture;
    frame.mirror = mirror;
    frame.flip = flip;
    if (degrees != 0 && java.cameras.count(input) != 0) {
      ASSIGN_OR_RETURN(frame.region, Upright(java.cameras[input], degrees));
    }
    ASSIGN_OR_RETURN(const FrameMatrix matrix,
                     java.model.SetFrame(input, frame));
    const auto size = static_cast<jsize>(matrix.m.size());
    result = env->NewFloatArray(size);
    if (result) env->SetFloatArrayRegion(result, 0, size, matrix.m.data());
    return absl::OkStatus();
  });
  return result;
}

JNIEXPORT void METHOD(run)(JNIEnv* env, jclass, jlong handle,
                           jobjectArray inputs, jobjectArray outputs) {
  Throwing(env, [&]() -> absl::Status {
    Model& model = Of(handle).model;
    ASSIGN_OR_RETURN(const auto from, Addresses(env, model, true, inputs));
    ASSIGN_OR_RETURN(const auto to, Addresses(env, model, false, outputs));
    RETURN_IF_ERROR(CheckInputs(Of(handle), from));
    return model.Run({from.data(), from.size()}, to);
  });
}

JNIEXPORT void METHOD(start)(JNIEnv* env, jclass, jlong handle) {
  Throwing(env, [&] {
    RETURN_IF_ERROR(CheckInputs(Of(handle), {}));
    return Of(handle).model.Start();
  });
}

}  // extern "C"
}  // namespace glinfer::java
