{
  global: glinfer_*; tflite_plugin_*; TfLiteGpuDelegate*; LiteRtAcceleratorImpl;
  local: *;
};
