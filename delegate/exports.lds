{
  global: glinfer_*; tflite_plugin_*; TfLiteGpuDelegate*; LiteRtAccelerator*;
  local: *;
};
