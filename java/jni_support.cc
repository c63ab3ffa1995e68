#include "java/jni_support.h"

#include "common/status_macros.h"
#include "delegate/delegate.h"
#include "delegate/guard.h"
#include "gl/context.h"

namespace glinfer::java {
namespace {

absl::Status NullError() {
  return absl::InvalidArgumentError("a required argument is null");
}

jstring MakeString(JNIEnv* env, absl::string_view text) {
  const auto size = static_cast<jsize>(text.size());
  jbyteArray bytes = env->NewByteArray(size);
  if (bytes == nullptr) return nullptr;
  env->SetByteArrayRegion(bytes, 0, size,
                          reinterpret_cast<const jbyte*>(text.data()));
  jclass type = env->FindClass("java/lang/String");
  jmethodID make = env->GetMethodID(type, "<init>", "([BLjava/lang/String;)V");
  return static_cast<jstring>(
      env->NewObject(type, make, bytes, env->NewStringUTF("UTF-8")));
}

// Empty if it is not set.
std::string SystemProperty(JNIEnv* env, const char* name) {
  jclass system = env->FindClass("java/lang/System");
  jmethodID get = env->GetStaticMethodID(
      system, "getProperty", "(Ljava/lang/String;)Ljava/lang/String;");
  jobject value =
      env->CallStaticObjectMethod(system, get, env->NewStringUTF(name));
  return ReadString(env, static_cast<jstring>(value)).value_or("");
}

}  // namespace

void Throwing(JNIEnv* env, absl::FunctionRef<absl::Status()> work) {
  Guard(work, [env](absl::string_view message) {
    // Java may have raised its own, such as when it is out of memory.
    jstring text = env->ExceptionCheck() ? nullptr : MakeString(env, message);
    if (env->ExceptionCheck()) return;
    jclass type = env->FindClass("java/lang/IllegalStateException");
    jmethodID make = env->GetMethodID(type, "<init>", "(Ljava/lang/String;)V");
    jobject error = env->NewObject(type, make, text);
    if (!env->ExceptionCheck()) env->Throw(static_cast<jthrowable>(error));
  });
}

absl::StatusOr<std::string> ReadBytes(JNIEnv* env, jbyteArray bytes) {
  if (env->ExceptionCheck() || bytes == nullptr) return NullError();
  std::string result(env->GetArrayLength(bytes), '\0');
  env->GetByteArrayRegion(bytes, 0, static_cast<jsize>(result.size()),
                          reinterpret_cast<jbyte*>(result.data()));
  return result;
}

absl::StatusOr<std::string> ReadString(JNIEnv* env, jstring text) {
  if (env->ExceptionCheck() || text == nullptr) return NullError();
  // An array of options may be longer than a call's table of references.
  if (env->PushLocalFrame(4) != 0) return absl::ResourceExhaustedError("");
  jmethodID encode = env->GetMethodID(env->GetObjectClass(text), "getBytes",
                                      "(Ljava/lang/String;)[B");
  jobject bytes =
      env->CallObjectMethod(text, encode, env->NewStringUTF("UTF-8"));
  absl::StatusOr<std::string> result =
      ReadBytes(env, static_cast<jbyteArray>(bytes));
  env->PopLocalFrame(nullptr);
  return result;
}

absl::StatusOr<std::vector<std::string>> ReadStrings(JNIEnv* env,
                                                     jobjectArray texts) {
  if (texts == nullptr) return NullError();
  std::vector<std::string> result(env->GetArrayLength(texts));
  for (size_t i = 0; i < result.size(); ++i) {
    jobject text = env->GetObjectArrayElement(texts, static_cast<jsize>(i));
    ASSIGN_OR_RETURN(result[i], ReadString(env, static_cast<jstring>(text)));
    env->DeleteLocalRef(text);
  }
  return result;
}

absl::StatusOr<Options> ParseAppOptions(JNIEnv* env,
                                        const std::vector<std::string>& words) {
  ASSIGN_OR_RETURN(Options options, ParseOptions(words));
  // Android's VM keeps this name, and gives an app's cache folder as its
  // temporary one. So no Context is needed.
  if (!options.device.cache_dir &&
      SystemProperty(env, "java.vm.name") == "Dalvik") {
    options.device.cache_dir =
        SystemProperty(env, "java.io.tmpdir") + "/glinfer";
  }
  return options;
}

absl::StatusOr<jlong> CreateDelegate(JNIEnv* env,
                                     const std::vector<std::string>& words) {
  ASSIGN_OR_RETURN(const Options options, ParseAppOptions(env, words));
  ASSIGN_OR_RETURN(auto delegate, Delegate::Create(options));
  return reinterpret_cast<jlong>(delegate.release()->get());
}

void DestroyDelegate(jlong handle) {
  delete Delegate::From(reinterpret_cast<TfLiteDelegate*>(handle));
}

bool HasGpu() {
  const auto devices = gl::ListDevices();  // Real GPUs come first.
  return devices.ok() && !devices->front().software;
}

}  // namespace glinfer::java
