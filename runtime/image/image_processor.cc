#include "runtime/image_processor.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/resize.h"
#include "common/status_macros.h"
#include "image/layout_graph.h"
#include "image/texel.h"
#include "runtime/executor.h"

namespace glinfer {
namespace {

constexpr size_t kMaxExecutors = 64;

}  // namespace

// The source or the target of a call.
struct ImageProcessor::Side {
  explicit Side(const ImageTensor& image)
      : binding(Binding::Texture(image.texture().id())),
        shape(image.shape()),
        type(ElementOf(image.texel())),
        storage(TextureStorage(image.texel(), image.tiling().texture_width)),
        image(&image) {}
  Side(const BufferTensor& buffer, const ImageShape& shape)
      : binding(Binding::Buffer(buffer.id, buffer.offset)),
        shape(shape),
        type(buffer.type),
        layout(buffer.layout) {}

  // Normalised texels are bytes beside plain bytes, and otherwise 0 to 1.
  DType TypeBeside(const Side& other) const {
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

  // Appends all that a module depends on.
  void Describe(Key& key) const {
    for (const int field :
         {shape.batch, shape.height, shape.width, shape.channels,
          static_cast<int>(type), static_cast<int>(layout), storage.width,
          int{storage.normalized}}) {
      key.push_back(field);
    }
  }

  Binding binding;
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
  return Run(Side(from, to.shape()), Side(to), nullptr, fence);
}

absl::Status ImageProcessor::Convert(const ImageTensor& from,
                                     const BufferTensor& to,
                                     std::optional<gl::GlFence>* fence) {
  return Run(Side(from), Side(to, from.shape()), nullptr, fence);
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
  return Run(Side(from), Side(to), &options, fence);
}

absl::StatusOr<Executor*> ImageProcessor::Find(const Side& from, const Side& to,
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
  ASSIGN_OR_RETURN(const Graph graph, std::move(g).Build());
  recent_.emplace_front(std::move(key), std::make_unique<Executor>(
                                            device_, CompileOptions(), graph));
  if (recent_.size() > kMaxExecutors) recent_.pop_back();
  return recent_.front().second.get();
}

absl::Status ImageProcessor::Run(const Side& from, const Side& to,
                                 const ResizeOptions* resize,
                                 std::optional<gl::GlFence>* fence) {
  if (from.binding.id == 0 || to.binding.id == 0) {
    return absl::InvalidArgumentError("wanted a buffer, but was given id 0");
  }
  gl::Context& context = device_->context();
  return context.Run([&] {
    ASSIGN_OR_RETURN(Executor* const executor, Find(from, to, resize));
    RETURN_IF_ERROR(executor->BindInput(0, from.binding));
    RETURN_IF_ERROR(executor->BindOutput(0, to.binding));
    if (fence == nullptr) return executor->Run({}, {});
    RETURN_IF_ERROR(executor->Start({}));
    ASSIGN_OR_RETURN(*fence, gl::GlFence::Insert(context));
    return absl::OkStatus();
  });
}

}  // namespace glinfer
