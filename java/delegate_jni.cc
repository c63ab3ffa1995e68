// The native methods of GlinferDelegate.

#include "common/status_macros.h"
#include "delegate/delegate.h"
#include "java/jni_support.h"

#define METHOD(name) JNICALL Java_org_glinfer_GlinferDelegate_##name

namespace glinfer::java {
namespace {

Delegate& DelegateOf(jlong handle) {
  return *Delegate::From(reinterpret_cast<TfLiteDelegate*>(handle));
}

}  // namespace

extern "C" {

JNIEXPORT jboolean METHOD(isSupported)(JNIEnv*, jclass) { return HasGpu(); }

JNIEXPORT jlong METHOD(create)(JNIEnv* env, jclass, jobjectArray options) {
  jlong handle = 0;
  Throwing(env, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto words, ReadStrings(env, options));
    ASSIGN_OR_RETURN(handle, CreateDelegate(env, words));
    return absl::OkStatus();
  });
  return handle;
}

JNIEXPORT void METHOD(destroy)(JNIEnv*, jclass, jlong handle) {
  DestroyDelegate(handle);
}

JNIEXPORT jint METHOD(nodeCount)(JNIEnv*, jclass, jlong handle) {
  return DelegateOf(handle).node_count();
}

JNIEXPORT void METHOD(bind)(JNIEnv* env, jclass, jlong handle, jstring tensor,
                            jboolean is_texture, jint id) {
  Throwing(env, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::string name, ReadString(env, tensor));
    return DelegateOf(handle).Bind(
        name, is_texture ? Binding::Texture(id) : Binding::Buffer(id));
  });
}

}  // extern "C"
}  // namespace glinfer::java
