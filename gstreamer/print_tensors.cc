// Plays a pipeline that ends in `fakesink name=sink`, and prints each frame's
// time and tensors. Given SECONDS, it then seeks there and plays to the end
// again.
//
//   print_tensors PIPELINE [SECONDS]

#include <gst/gst.h>

namespace {

void Print(GstBuffer* frame) {
  GstCustomMeta* meta = gst_buffer_get_custom_meta(frame, "GlinferTensorsMeta");
  if (meta == nullptr) return;
  const GValue* tensors =
      gst_structure_get_value(gst_custom_meta_get_structure(meta), "tensors");
  for (guint i = 0; i < gst_value_array_get_size(tensors); ++i) {
    const GstStructure* tensor =
        gst_value_get_structure(gst_value_array_get_value(tensors, i));
    g_autofree char* text = gst_structure_to_string(tensor);
    g_print("%" G_GUINT64_FORMAT " ms: %s\n",
            GST_TIME_AS_MSECONDS(GST_BUFFER_PTS(frame)), text);
  }
}

// Returns whether the stream ended with no error.
bool PlayToEnd(GstElement* pipeline) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
      bus, GST_CLOCK_TIME_NONE,
      static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) return true;
  g_autoptr(GError) error = nullptr;
  gst_message_parse_error(message, &error, nullptr);
  g_printerr("%s\n", error->message);
  return false;
}

void OnFrame(GstElement*, GstBuffer* frame, GstPad*, void*) { Print(frame); }

}  // namespace

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  g_autoptr(GstElement) pipeline =
      argc < 2 ? nullptr : gst_parse_launch(argv[1], nullptr);
  g_autoptr(GstElement) sink =
      GST_IS_BIN(pipeline) ? gst_bin_get_by_name(GST_BIN(pipeline), "sink")
                           : nullptr;
  if (sink == nullptr) {
    g_printerr("usage: print_tensors '... ! fakesink name=sink' [SECONDS]\n");
    return 2;
  }
  g_object_set(sink, "signal-handoffs", TRUE, nullptr);
  g_signal_connect(sink, "handoff", G_CALLBACK(OnFrame), nullptr);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  bool played = PlayToEnd(pipeline);
  if (played && argc > 2) {
    const auto time =
        static_cast<gint64>(g_ascii_strtod(argv[2], nullptr) * GST_SECOND);
    played = gst_element_seek_simple(pipeline, GST_FORMAT_TIME,
                                     GST_SEEK_FLAG_FLUSH, time) &&
             PlayToEnd(pipeline);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return played ? 0 : 1;
}
