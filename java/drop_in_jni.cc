// The native methods of Google's GpuDelegate and CompatibilityList, so that an
// app switches by replacing libtensorflowlite_gpu_jni.so.

#include <string>
#include <vector>

#include "common/status_macros.h"
#include "java/jni_support.h"

#define METHOD(name) JNICALL Java_org_tensorflow_lite_gpu_##name

namespace glinfer::java {

extern "C" {

JNIEXPORT void METHOD(GpuDelegateNative_nativeDoNothing)(JNIEnv*, jclass) {}

// The other arguments choose among things that glinfer does not need: it runs
// quantized models, keys its cache by content, and has one backend.
JNIEXPORT jlong METHOD(GpuDelegate_createDelegate)(JNIEnv* env, jclass,
                                                   jboolean allows_fp16,
                                                   jboolean, jint,
                                                   jstring cache_folder,
                                                   jstring, jint) {
  jlong handle = 0;
  Throwing(env, [&]() -> absl::Status {
    std::vector<std::string> words;
    if (allows_fp16) words.emplace_back("precision=fp16");
    if (cache_folder != nullptr) {
      ASSIGN_OR_RETURN(const std::string folder, ReadString(env, cache_folder));
      words.push_back("serialization_dir=" + folder);
    }
    ASSIGN_OR_RETURN(handle, CreateDelegate(env, words));
    return absl::OkStatus();
  });
  return handle;
}

JNIEXPORT void METHOD(GpuDelegate_deleteDelegate)(JNIEnv*, jclass,
                                                  jlong handle) {
  DestroyDelegate(handle);
}

// The list holds nothing, but Java takes a handle of 0 for a closed one.
JNIEXPORT jlong METHOD(CompatibilityList_createCompatibilityList)(JNIEnv*,
                                                                  jclass) {
  return 1;
}

JNIEXPORT jboolean
METHOD(CompatibilityList_nativeIsDelegateSupportedOnThisDevice)(JNIEnv*, jclass,
                                                                jlong) {
  return HasGpu();
}

JNIEXPORT void METHOD(CompatibilityList_deleteCompatibilityList)(JNIEnv*,
                                                                 jclass,
                                                                 jlong) {}

}  // extern "C"
}  // namespace glinfer::java
