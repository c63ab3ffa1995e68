#include "runtime/image_processor.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/resize.h"
#include "common/status_macros.h"
#include "image/layout_graph.h"
#include "image/texel.h"
#include "runtime/executable.h"

namespace glinfer {
namespace {

constexpr size_t kMaxPrograms = 64;

}  // namespace

// The source or the target of a call.
struct ImageProcessor::End {
  explicit End(const ImageTensor& image)
      : id(image.texture().id()),
        shape(image.shape()),
        type(ElementOf(image.texel())),
        storage(TextureStorage(image.texel(), image.tiling().texture_width)),
        image(&image) {}
  End(const BufferTensor& buffer, const ImageShape& shape)
      : id(buffer.id),
        offset(buffer.offset),
        shape(shape),
        type(buffer.type),
        layout(buffer.layout) {}

  // Normalised texels are bytes beside plain bytes, and otherwise 0 to 1.
  DType TypeBeside(const End& other) const {
    const bool beside_bytes =
        other.type == DType::kUint8 && !other.storage.normalized;
    return storage.normalized && !beside_bytes ? DType::kFloat32 : type;
  }

  Value Read(Builder& g, DType as) const {
    if (image == nullptr) {
      return FromBuffer(g.Input(as, BufferShape(shape, layout)), layout, shape);
    }
    const Tiling& tiling = image->tiling();
    return FromTexture(
        g.Input(as, {tiling.texture_height, tiling.texture_width, 4}), tiling);
  }

  Value Write(Value x) const {
    return image != nullptr ? ToTexture(x, image->tiling())
                            : ToBuffer(x, layout);
  }

  // Appends all that a program depends on.
  void Describe(Key& key) const {
    for (const int field :
         {shape.batch, shape.height, shape.width, shape.channels,
          static_cast<int>(type), static_cast<int>(layout), storage.width,
          int{storage.normalized}}) {
      key.push_back(field);
    }
  }

  uint32_t id;
  int64_t offset = 0;
  ImageShape shape;
  DType type;
  Storage storage;
  const ImageTensor* image = nullptr;
  BufferLayout layout = BufferLayout::kNhwc;
};

ImageProcessor::ImageProcessor(std::shared_ptr<Device> device)
    : device_(std::move(device)) {}

ImageProcessor::~ImageProcessor() = default;

absl::Status ImageProcessor::Convert(const BufferTensor& from,
                                     const ImageTensor& to,
                                     std::optional<gl::GlFence>* fence) {
  return Run(End(from, to.shape()), End(to), nullptr, fence);
}

absl::Status ImageProcessor::Convert(const ImageTensor& from,
                                     const BufferTensor& to,
                                     std::optional<gl::GlFence>* fence) {
  return Run(End(from), End(to, from.shape()), nullptr, fence);
}

absl::Status ImageProcessor::Resize(const ImageTensor& from,
                                    const ImageTensor& to,
                                    const ResizeOptions& options,
                                    std::optional<gl::GlFence>* fence) {
  if (from.shape().batch != to.shape().batch ||
      from.shape().channels != to.shape().channels) {
    return absl::InvalidArgumentError(
        absl::StrCat("wanted a target with the batch and channels of ",
                     ToString(from.shape().nhwc()), ", but was given ",
                     ToString(to.shape().nhwc())));
  }
  if (from.texture().id() == to.texture().id()) {
    return absl::InvalidArgumentError(
        "wanted two textures for a resize, but was given the same one twice");
  }
  return Run(End(from), End(to), &options, fence);
}

absl::StatusOr<Executable*> ImageProcessor::Find(const End& from, const End& to,
                                                 const ResizeOptions* resize) {
  Key key;
  from.Describe(key);
  to.Describe(key);
  if (resize != nullptr) {
    key.insert(key.end(),
               {static_cast<double>(resize->filter),
                static_cast<double>(resize->coordinates),
                static_cast<double>(resize->antialias), resize->scale[0],
                resize->scale[1], resize->offset[0], resize->offset[1]});
  }
  const auto known =
      std::find_if(recent_.begin(), recent_.end(),
                   [&](const auto& e) { return e.first == key; });
  if (known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
    return known->second.get();
  }

  Builder g;
  Value x = from.Read(g, from.TypeBeside(to));
  if (resize != nullptr) {
    x = glinfer::Resize(x, to.shape.height, to.shape.width, *resize);
  }
  if (const DType type = to.TypeBeside(from); x.type() != type) {
    x = Saturate(g.Cast(x, DType::kFloat32), type);
  }
  RETURN_IF_ERROR(g.status());
  g.Output(to.Write(x));
  ASSIGN_OR_RETURN(Graph graph, std::move(g).Build());
  CompileOptions options;
  options.inputs = {from.storage};
  options.outputs = {to.storage};
  ASSIGN_OR_RETURN(std::unique_ptr<Executable> executable,
                   Executable::Compile(device_, std::move(graph), options));
  recent_.emplace_front(std::move(key), std::move(executable));
  if (recent_.size() > kMaxPrograms) recent_.pop_back();
  return recent_.front().second.get();
}

absl::Status ImageProcessor::Run(const End& from, const End& to,
                                 const ResizeOptions* resize,
                                 std::optional<gl::GlFence>* fence) {
  if (from.id == 0 || to.id == 0) {
    return absl::InvalidArgumentError("wanted a buffer, but was given id 0");
  }
  gl::Context& context = device_->context();
  return context.Run([&] {
    ASSIGN_OR_RETURN(Executable* const executable, Find(from, to, resize));
    RETURN_IF_ERROR(executable->BindInput(0, from.id, from.offset));
    RETURN_IF_ERROR(executable->BindOutput(0, to.id, to.offset));
    RETURN_IF_ERROR(executable->Start({}));
    if (fence == nullptr) return executable->Wait({});
    ASSIGN_OR_RETURN(*fence, gl::GlFence::Insert(context));
    return absl::OkStatus();
  });
}

}  // namespace glinfer
