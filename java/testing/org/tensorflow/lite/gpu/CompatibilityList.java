package org.tensorflow.lite.gpu;

/** For tests: the native methods that Google's class of this name calls. */
public final class CompatibilityList {
  public static native long createCompatibilityList();

  public static native boolean nativeIsDelegateSupportedOnThisDevice(long handle);

  public static native void deleteCompatibilityList(long handle);
}
