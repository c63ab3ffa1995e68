package org.tensorflow.lite;

/** Stands in for LiteRT's interface while the binding compiles. It is not shipped. */
public interface Delegate extends java.io.Closeable {
  long getNativeHandle();

  @Override
  void close();
}
