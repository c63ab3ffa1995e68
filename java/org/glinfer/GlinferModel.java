package org.glinfer;

import java.nio.ByteBuffer;

/**
 * Runs a whole model with no interpreter, from camera textures to mask textures or buffers.
 *
 * <p>To use textures, make it with the option {@code "context=current"}, and use it and close it
 * where that context is current. A failure is an {@link IllegalStateException} that names the cause.
 */
public final class GlinferModel implements AutoCloseable {
  static {
    System.loadLibrary("glinfer_jni");
  }

  /** How an output becomes a mask. The order is that of MaskKind in image/texture_output.h. */
  public enum Mask {
    CHANNEL,
    SIGMOID,
    SOFTMAX,
    ARGMAX
  }

  private long handle;

  /** Copies the model. Each option is a word such as {@code "precision=fp16"}. */
  public GlinferModel(byte[] model, String... options) {
    handle = create(model, options);
  }

  public synchronized int[] inputShape(int input) {
    return shape(open(), true, input);
  }

  public synchronized int[] outputShape(int output) {
    return shape(open(), false, output);
  }

  /**
   * Makes an input take frames of this size, which are stretched to the model's.
   *
   * @param external whether they are external textures, as a SurfaceTexture's are, or 2D RGBA8 ones
   * @param mean the model gets {@code (sample - mean) / std}, from samples of 0 to 255
   */
  public synchronized void setCameraInput(
      int input, int width, int height, boolean external, float mean, float std) {
    setCameraInput(open(), input, width, height, external, mean, std);
  }

  /** Stretches an output over an RGBA8 texture of this size, made by glTexStorage2D. */
  public synchronized void setMaskOutput(
      int output, int texture, int width, int height, Mask mask, int channel) {
    setMaskOutput(open(), output, texture, width, height, mask.ordinal(), channel);
  }

  /**
   * Gives the frame of the next runs. Call it after the two methods above.
   *
   * @param degrees the clockwise turn that makes the frame upright: a multiple of 90
   * @param mirror whether left and right are then swapped
   * @param flip whether top and bottom are
   * @return m, which takes a point (u, v) of the model's input, from (0, 0) to (1, 1), to the
   *     frame's pixel (m[0] u + m[1] v + m[2], m[3] u + m[4] v + m[5])
   */
  public synchronized float[] setFrame(
      int input, int texture, int degrees, boolean mirror, boolean flip) {
    return setFrame(open(), input, texture, degrees, mirror, flip);
  }

  /**
   * Runs and waits. Each array is empty, or has for each tensor a direct buffer, or null for a
   * camera input or a mask. A tensor starts at its buffer's first byte, in native byte order.
   */
  public synchronized void run(ByteBuffer[] inputs, ByteBuffer[] outputs) {
    for (ByteBuffer output : outputs) {
      if (output != null && output.isReadOnly()) {
        throw new IllegalStateException("the buffer of an output is read-only");
      }
    }
    run(open(), inputs, outputs);
  }

  /** Queues a run on the last frame. Whatever is drawn next in this context sees the mask. */
  public synchronized void start() {
    start(open());
  }

  @Override
  public synchronized void close() {
    destroy(handle);
    handle = 0;
  }

  private long open() {
    if (handle == 0) throw new IllegalStateException("the model is closed");
    return handle;
  }

  private static native long create(byte[] model, String[] options);

  private static native void destroy(long handle);

  private static native int[] shape(long handle, boolean isInput, int index);

  private static native void setCameraInput(
      long handle, int input, int width, int height, boolean external, float mean, float std);

  private static native void setMaskOutput(
      long handle, int output, int texture, int width, int height, int mask, int channel);

  private static native float[] setFrame(
      long handle, int input, int texture, int degrees, boolean mirror, boolean flip);

  private static native void run(long handle, ByteBuffer[] inputs, ByteBuffer[] outputs);

  private static native void start(long handle);
}
