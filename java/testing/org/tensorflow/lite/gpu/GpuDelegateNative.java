package org.tensorflow.lite.gpu;

/** For tests: loads the library, as Google's class of this name does. */
public final class GpuDelegateNative {
  static {
    System.loadLibrary("tensorflowlite_gpu_jni");
  }

  public static native void nativeDoNothing();
}
