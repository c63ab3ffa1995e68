package org.tensorflow.lite.gpu;

/** For tests: the native methods that Google's class of this name calls. */
public final class GpuDelegate {
  public static native long createDelegate(
      boolean fp16, boolean quantized, int preference, String folder, String token, int backend);

  public static native void deleteDelegate(long handle);
}
