package org.glinfer;

import org.tensorflow.lite.Delegate;

/**
 * Runs an {@code Interpreter}'s model on the GPU.
 *
 * <pre>new Interpreter(model, new Interpreter.Options().addDelegate(new GlinferDelegate()))</pre>
 *
 * <p>Any thread may use it. It may be closed before or after its interpreters. A failure is an
 * {@link IllegalStateException} that names the cause.
 */
public final class GlinferDelegate implements Delegate {
  static {
    System.loadLibrary("glinfer_jni");
  }

  private long handle;

  /** Whether this device has a GPU with OpenGL ES 3.1. A software renderer does not count. */
  public static native boolean isSupported();

  /** Each option is a word such as {@code "precision=fp16"}. */
  public GlinferDelegate(String... options) {
    handle = create(options);
  }

  /** How many nodes run on the GPU, over all interpreters that use this delegate. */
  public synchronized int nodeCount() {
    return nodeCount(getNativeHandle());
  }

  /** Binds an input or output to a storage buffer. It needs the option context=current. */
  public synchronized void bindBuffer(String tensor, int buffer) {
    bind(getNativeHandle(), tensor, false, buffer);
  }

  /** Likewise to an RGBA texture of the tensor's type, with four elements in each texel. */
  public synchronized void bindTexture(String tensor, int texture) {
    bind(getNativeHandle(), tensor, true, texture);
  }

  @Override
  public synchronized long getNativeHandle() {
    if (handle == 0) throw new IllegalStateException("the delegate is closed");
    return handle;
  }

  @Override
  public synchronized void close() {
    destroy(handle);
    handle = 0;
  }

  private static native long create(String[] options);

  private static native void destroy(long handle);

  private static native int nodeCount(long handle);

  private static native void bind(long handle, String tensor, boolean isTexture, int id);
}
