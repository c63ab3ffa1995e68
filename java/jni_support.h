// What the binding and the drop-in library share.

#ifndef GLINFER_JAVA_JNI_SUPPORT_H_
#define GLINFER_JAVA_JNI_SUPPORT_H_

#include <jni.h>

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/options.h"

namespace glinfer::java {

// Calls `work`, and turns its failure into a Java exception.
void Throwing(JNIEnv* env, absl::FunctionRef<absl::Status()> work);

absl::StatusOr<std::string> ReadBytes(JNIEnv* env, jbyteArray bytes);
// In true UTF-8, which JNI's own calls do not give.
absl::StatusOr<std::string> ReadString(JNIEnv* env, jstring text);
absl::StatusOr<std::vector<std::string>> ReadStrings(JNIEnv* env,
                                                     jobjectArray texts);

// As ParseOptions, but on Android the cache is by default in the app's folder.
absl::StatusOr<Options> ParseAppOptions(JNIEnv* env,
                                        const std::vector<std::string>& words);

// Returns the TfLiteDelegate, as Java holds it.
absl::StatusOr<jlong> CreateDelegate(JNIEnv* env,
                                     const std::vector<std::string>& words);
void DestroyDelegate(jlong handle);

bool HasGpu();

}  // namespace glinfer::java

#endif  // GLINFER_JAVA_JNI_SUPPORT_H_
