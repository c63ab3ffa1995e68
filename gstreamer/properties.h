// The element's settings, as GObject properties.

#ifndef GLINFER_GSTREAMER_PROPERTIES_H_
#define GLINFER_GSTREAMER_PROPERTIES_H_

#include <gst/gst.h>

#include "gstreamer/inference.h"

namespace glinfer::gstreamer {

void InstallProperties(GObjectClass* object_class);

// `id` is that of an installed property, and `value` has its type.
void SetProperty(Settings& settings, guint id, const GValue* value);
void GetProperty(const Settings& settings, guint id, GValue* value);

}  // namespace glinfer::gstreamer

#endif  // GLINFER_GSTREAMER_PROPERTIES_H_
