#include "gstreamer/inference.h"

#include <array>
#include <cmath>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/status_macros.h"
#include "runtime/device.h"

namespace glinfer::gstreamer {
namespace {

// The words are quoted as in a shell, so that a folder may have spaces.
absl::StatusOr<Options> ReadOptions(const std::string& text) {
  std::vector<std::string> words;
  if (!absl::StripAsciiWhitespace(text).empty()) {
    int count = 0;
    g_auto(GStrv) parts = nullptr;
    g_autoptr(GError) error = nullptr;
    if (!g_shell_parse_argv(text.c_str(), &count, &parts, &error)) {
      return absl::InvalidArgumentError(
          absl::StrCat("options: ", error->message));
    }
    words.assign(parts, parts + count);
  }
  words.emplace_back("context=current");
  return ParseOptions(words);
}

absl::StatusOr<std::array<float, 4>> ReadChannels(absl::string_view property,
                                                  absl::string_view text) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, ',');
  std::array<float, 4> values = {};
  bool valid = parts.size() == 1 || parts.size() == 3 || parts.size() == 4;
  for (size_t i = 0; valid && i < values.size(); ++i) {
    valid = absl::SimpleAtof(parts[i % parts.size()], &values[i]) &&
            std::isfinite(values[i]);
  }
  if (valid) return values;
  return absl::InvalidArgumentError(
      absl::StrCat(property, " takes a number, or one for each channel with ",
                   "commas between them, but was given \"", text, "\""));
}

absl::StatusOr<ImageInput> DescribeInput(const Settings& settings) {
  if (settings.fit != Fit::kStretch && settings.mode != Mode::kTensors) {
    return absl::InvalidArgumentError(
        "a mask lines up with the frame only with fit=stretch");
  }
  ImageInput image;
  image.source = FrameSource::kTexture;
  image.fit = settings.fit;
  image.bgr = settings.bgr;
  image.nchw = settings.nchw;
  ASSIGN_OR_RETURN(image.mean, ReadChannels("mean", settings.mean));
  ASSIGN_OR_RETURN(image.scale, ReadChannels("std", settings.std));
  for (float& scale : image.scale) {
    if (scale == 0) return absl::InvalidArgumentError("std must not be 0");
    scale = 1 / scale;
  }
  return image;
}

template <typename Item, typename Set>
void SetArray(GstStructure* structure, const char* field,
              absl::Span<const Item> items, GType type, Set set) {
  GValue array = G_VALUE_INIT;
  gst_value_array_init(&array, items.size());
  for (const Item& item : items) {
    GValue value = G_VALUE_INIT;
    set(g_value_init(&value, type), item);
    gst_value_array_append_and_take_value(&array, &value);
  }
  gst_structure_take_value(structure, field, &array);
}

// Its field "data" takes over `data`, which comes from g_malloc.
GstStructure* DescribeTensor(const TensorInfo& info, void* data) {
  g_autoptr(GstBuffer) buffer = info.bytes == 0
                                    ? gst_buffer_new()
                                    : gst_buffer_new_wrapped(data, info.bytes);
  g_autofree char* name = g_utf8_make_valid(info.name.c_str(), -1);
  GstStructure* const tensor = gst_structure_new(
      "tensor", "name", G_TYPE_STRING, name, "type", G_TYPE_STRING,
      std::string(ops::TypeName(info.type)).c_str(), "scale", G_TYPE_DOUBLE,
      double{info.scale}, "zero-point", G_TYPE_INT, info.zero_point, "data",
      GST_TYPE_BUFFER, buffer, nullptr);
  SetArray<int>(tensor, "dims", info.shape, G_TYPE_INT, g_value_set_int);
  return tensor;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Inference>> Inference::Create(
    const Settings& settings) {
  if (settings.model.empty()) {
    return absl::NotFoundError("the property model must name a .tflite file");
  }
  ASSIGN_OR_RETURN(const Options options, ReadOptions(settings.options));
  ASSIGN_OR_RETURN(const ImageInput image, DescribeInput(settings));
  ASSIGN_OR_RETURN(Model model, Model::Load(settings.model, options));
  if (model.inputs().size() != 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("the model has ", model.inputs().size(),
                     " inputs, but the element has only a frame to give"));
  }
  return std::unique_ptr<Inference>(
      new Inference(settings, std::move(model), image));
}

absl::StatusOr<FrameMatrix> Inference::SetFrame(uint32_t texture, Size size) {
  image_.width = size.width;
  image_.height = size.height;
  RETURN_IF_ERROR(model_.SetImageInput(0, image_));
  Frame frame;
  frame.planes[0].texture = texture;
  return model_.SetFrame(0, frame);
}

absl::StatusOr<uint32_t> Inference::MakeMask(uint32_t frame, Size frame_size,
                                             Size mask_size) {
  // A compute shader cannot write GStreamer's textures, which are mutable.
  const gl::TextureSpec spec = {gl::TextureFormat::kRgba8, mask_size.width,
                                mask_size.height};
  if (!mask_ || !(mask_->spec() == spec)) {
    ASSIGN_OR_RETURN(mask_,
                     gl::GlTexture::Create(model_.device()->context(), spec));
    const TextureOutput output = {spec.width,        spec.height,
                                  Texel::kUnorm8,    settings_.mask,
                                  settings_.channel, settings_.nchw};
    const absl::Status status =
        model_.SetTextureOutput(settings_.output, output, mask_->id());
    if (!status.ok()) mask_.reset();
    RETURN_IF_ERROR(status);
  }
  RETURN_IF_ERROR(SetFrame(frame, frame_size).status());
  RETURN_IF_ERROR(model_.Start());
  return mask_->id();
}

absl::Status Inference::ReadTensors(uint32_t frame, Size frame_size,
                                    GstStructure* result) {
  ASSIGN_OR_RETURN(const FrameMatrix matrix, SetFrame(frame, frame_size));
  ASSIGN_OR_RETURN(const auto outputs, model_.outputs());
  std::vector<void*> memory;
  std::vector<GstStructure*> tensors;
  for (const TensorInfo& info : outputs) {
    memory.push_back(g_malloc(info.bytes));
    tensors.push_back(DescribeTensor(info, memory.back()));
  }
  SetArray<GstStructure*>(result, "tensors", tensors, GST_TYPE_STRUCTURE,
                          g_value_take_boxed);
  SetArray<float>(result, "matrix", matrix.m, G_TYPE_DOUBLE,
                  g_value_set_double);
  return model_.Run({}, memory);
}

}  // namespace glinfer::gstreamer
