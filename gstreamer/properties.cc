#include "gstreamer/properties.h"

#include <string>
#include <variant>

#include "absl/strings/string_view.h"

namespace glinfer::gstreamer {
namespace {

struct Property {
  const char* name;
  const char* help;
  std::variant<std::string Settings::*, bool Settings::*, int Settings::*,
               Mode Settings::*, Fit Settings::*, MaskKind Settings::*>
      field;
};

// A property's id is its place here, counted from 1.
constexpr Property kProperties[] = {
    {"model", "The .tflite file", &Settings::model},
    {"mode", "What comes out", &Settings::mode},
    {"options", "Words such as precision=fp16, with spaces between them",
     &Settings::options},
    {"mean", "Subtracted from samples, which run from 0 to 255: M or M,M,M",
     &Settings::mean},
    {"std", "Then divides them: S or S,S,S", &Settings::std},
    {"fit", "What to do where frame and model differ in aspect",
     &Settings::fit},
    {"bgr", "The model takes blue first", &Settings::bgr},
    {"nchw", "The model has channels before rows", &Settings::nchw},
    {"output", "The model's output that holds the mask", &Settings::output},
    {"mask", "How that output becomes the mask", &Settings::mask},
    {"channel", "The output's channel that holds the mask", &Settings::channel},
};

template <typename Enum>
constexpr GEnumValue Choice(Enum value, const char* word, const char* help) {
  return {static_cast<int>(value), help, word};
}

GType RegisterEnum(Mode) {
  static constexpr GEnumValue kValues[] = {
      Choice(Mode::kAlpha, "alpha", "The frame, with the mask as its alpha"),
      Choice(Mode::kMask, "mask", "The mask, as grey video"),
      Choice(Mode::kTensors, "tensors", "The frame, with outputs as metadata"),
      {}};
  return g_enum_register_static("GstGlinferMode", kValues);
}

GType RegisterEnum(Fit) {
  static constexpr GEnumValue kValues[] = {
      Choice(Fit::kStretch, "stretch", "Stretch the frame"),
      Choice(Fit::kLetterbox, "letterbox", "Add black bars"),
      Choice(Fit::kCrop, "crop", "Take the frame's centre"),
      {}};
  return g_enum_register_static("GstGlinferFit", kValues);
}

GType RegisterEnum(MaskKind) {
  static constexpr GEnumValue kValues[] = {
      Choice(MaskKind::kChannel, "channel", "The channel, as it is"),
      Choice(MaskKind::kSigmoid, "sigmoid", "The channel's logistic"),
      Choice(MaskKind::kSoftmax, "softmax", "The channel's softmax"),
      Choice(MaskKind::kArgmax, "argmax", "The greatest channel's number"),
      {}};
  return g_enum_register_static("GstGlinferMask", kValues);
}

// ---- For each type of field: its description, and copies to and from a value.

constexpr auto kFlags = static_cast<GParamFlags>(
    G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | int{GST_PARAM_MUTABLE_READY});

GParamSpec* Describe(const Property& row, const std::string& initial) {
  return g_param_spec_string(row.name, row.name, row.help, initial.c_str(),
                             kFlags);
}
void Store(const GValue* from, std::string& to) {
  to = std::string(absl::NullSafeStringView(g_value_get_string(from)));
}
void Load(const std::string& from, GValue* to) {
  g_value_set_string(to, from.c_str());
}

GParamSpec* Describe(const Property& row, bool initial) {
  return g_param_spec_boolean(row.name, row.name, row.help, initial, kFlags);
}
void Store(const GValue* from, bool& to) { to = g_value_get_boolean(from); }
void Load(bool from, GValue* to) { g_value_set_boolean(to, from); }

GParamSpec* Describe(const Property& row, int initial) {
  return g_param_spec_int(row.name, row.name, row.help, 0, G_MAXINT, initial,
                          kFlags);
}
void Store(const GValue* from, int& to) { to = g_value_get_int(from); }
void Load(int from, GValue* to) { g_value_set_int(to, from); }

template <typename Enum>
GParamSpec* Describe(const Property& row, Enum initial) {
  return g_param_spec_enum(row.name, row.name, row.help, RegisterEnum(initial),
                           static_cast<int>(initial), kFlags);
}
template <typename Enum>
void Store(const GValue* from, Enum& to) {
  to = static_cast<Enum>(g_value_get_enum(from));
}
template <typename Enum>
void Load(Enum from, GValue* to) {
  g_value_set_enum(to, static_cast<int>(from));
}

}  // namespace

void InstallProperties(GObjectClass* object_class) {
  const Settings initial;
  guint id = 0;
  for (const Property& row : kProperties) {
    const auto describe = [&](auto field) {
      return Describe(row, initial.*field);
    };
    g_object_class_install_property(object_class, ++id,
                                    std::visit(describe, row.field));
  }
}

void SetProperty(Settings& settings, guint id, const GValue* value) {
  std::visit([&](auto field) { Store(value, settings.*field); },
             kProperties[id - 1].field);
}

void GetProperty(const Settings& settings, guint id, GValue* value) {
  std::visit([&](auto field) { Load(settings.*field, value); },
             kProperties[id - 1].field);
}

}  // namespace glinfer::gstreamer
