{
  global: gst_plugin_*;
  local: *;
};
