#include "gl/texture.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "gl/api.h"
#include "gl/binders.h"
#include "gl/readback.h"

namespace glinfer::gl {
namespace {

absl::Status CheckSize(const Capabilities& capabilities,
                       const TextureSpec& spec) {
  TextureSpec most = spec;
  most.width = most.height = capabilities.info.max_texture_size;
  most.depth = 1;
  if (spec.kind == TextureKind::k2DArray) {
    most.depth = capabilities.max_texture_layers;
  } else if (spec.kind == TextureKind::k3D) {
    most.width = most.height = most.depth = capabilities.max_3d_texture_size;
  }
  if (spec.width >= 1 && spec.width <= most.width && spec.height >= 1 &&
      spec.height <= most.height && spec.depth >= 1 &&
      spec.depth <= most.depth) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "wanted a ", spec.ToString(),
      ", but the device allows from one texel to a ", most.ToString()));
}

absl::Status CheckExternal(const Context& context) {
  if (context.capabilities().external_textures) return absl::OkStatus();
  return absl::UnimplementedError(
      "external textures and EGLImages need GL_OES_EGL_image_external_essl3");
}

// Calls `use` with the caller's texture bound, if it can be.
absl::Status WithBound(Context& context, uint32_t id, TextureKind kind,
                       absl::FunctionRef<absl::Status()> use) {
  if (kind == TextureKind::kExternal) RETURN_IF_ERROR(CheckExternal(context));
  return context.Run([&] {
    if (!glIsTexture(id)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "id ", id, ", which is deleted or is no texture of this context"));
    }
    const TextureBinder binder(TargetOf(kind), id);
    if (TextureBinder::Bound(TargetOf(kind)) != id) {
      return absl::InvalidArgumentError(
          absl::StrCat("texture ", id, ", which is of another kind"));
    }
    return use();
  });
}

// Completes the message of an error from WithBound.
absl::Status Wanted(absl::string_view wanted, const absl::Status& given) {
  if (!absl::IsInvalidArgument(given)) return given;
  return absl::InvalidArgumentError(
      absl::StrCat("wanted a ", wanted, ", but was given ", given.message()));
}

// Fills in all but the kind, from the texture that is bound.
absl::Status QuerySpec(TextureSpec& spec, bool& fixed_storage) {
  const GLenum target = TargetOf(spec.kind);
  GLint value = 0;
  glGetTexParameteriv(target, GL_TEXTURE_IMMUTABLE_FORMAT, &value);
  fixed_storage = value != 0;
  glGetTexLevelParameteriv(target, 0, GL_TEXTURE_WIDTH, &spec.width);
  glGetTexLevelParameteriv(target, 0, GL_TEXTURE_HEIGHT, &spec.height);
  glGetTexLevelParameteriv(target, 0, GL_TEXTURE_DEPTH, &spec.depth);
  if (spec.width == 0) {
    return absl::InvalidArgumentError("a texture with no storage");
  }
  glGetTexLevelParameteriv(target, 0, GL_TEXTURE_INTERNAL_FORMAT, &value);
  const std::optional<TextureFormat> format = FormatFromGl(value);
  if (!format) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a texture of the unsupported internal format 0x", absl::Hex(value)));
  }
  spec.format = *format;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GlTexture> GlTexture::Create(Context& context,
                                            const TextureSpec& spec) {
  if (spec.kind == TextureKind::kExternal) {
    return absl::InvalidArgumentError(
        "an external texture has no storage of its own; use FromEglImage");
  }
  RETURN_IF_ERROR(CheckSize(context.capabilities(), spec));
  auto result = context.Make<GlTexture>([&] {
    GlTexture texture(TextureId(context), spec);
    const GLenum target = TargetOf(spec.kind);
    const GLenum format = TraitsOf(spec.format).internal_format;
    const TextureBinder binder(target, texture.id());
    if (spec.kind == TextureKind::k2D) {
      glTexStorage2D(target, 1, format, spec.width, spec.height);
    } else {
      glTexStorage3D(target, 1, format, spec.width, spec.height, spec.depth);
    }
    // The default filters would leave float and integer textures incomplete.
    glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return texture;
  });
  if (result.ok()) return result;
  return absl::Status(result.status().code(),
                      absl::StrCat("cannot allocate a ", spec.ToString(), ": ",
                                   result.status().message()));
}

absl::StatusOr<GlTexture> GlTexture::CreateReadOnly(Context& context,
                                                    const TextureSpec& spec,
                                                    const void* data,
                                                    int64_t bytes) {
  ASSIGN_OR_RETURN(GlTexture texture, Create(context, spec));
  RETURN_IF_ERROR(texture.Write(data, bytes));
  texture.read_only_ = true;
  return texture;
}

absl::StatusOr<GlTexture> GlTexture::Borrow(Context& context, uint32_t id,
                                            TextureKind kind) {
  if (kind == TextureKind::kExternal) {
    return absl::InvalidArgumentError(
        "the size of an external texture must be given");
  }
  GlTexture texture(TextureId(context, id), {});
  texture.spec_.kind = kind;
  RETURN_IF_ERROR(Wanted("texture", WithBound(context, id, kind, [&] {
                           return QuerySpec(texture.spec_,
                                            texture.fixed_storage_);
                         })));
  return texture;
}

absl::StatusOr<GlTexture> GlTexture::Borrow(Context& context, uint32_t id,
                                            const TextureSpec& wanted) {
  GlTexture texture(TextureId(context, id), wanted);
  const absl::Status status = WithBound(context, id, wanted.kind, [&] {
    if (wanted.kind == TextureKind::kExternal) return absl::OkStatus();
    RETURN_IF_ERROR(QuerySpec(texture.spec_, texture.fixed_storage_));
    if (texture.spec_ == wanted) return absl::OkStatus();
    return absl::InvalidArgumentError("a " + texture.spec_.ToString());
  });
  if (!status.ok()) return Wanted(wanted.ToString(), status);
  return texture;
}

absl::StatusOr<GlTexture> GlTexture::FromEglImage(Context& context, void* image,
                                                  int width, int height) {
  RETURN_IF_ERROR(CheckExternal(context));
  const TextureSpec spec = {TextureFormat::kRgba8, width, height, 1,
                            TextureKind::kExternal};
  auto result = context.Make<GlTexture>([&] {
    GlTexture texture(TextureId(context), spec);
    const TextureBinder binder(GL_TEXTURE_EXTERNAL_OES, texture.id());
    glEGLImageTargetTexture2DOES(GL_TEXTURE_EXTERNAL_OES, image);
    return texture;
  });
  if (!absl::IsInternal(result.status())) return result;
  return absl::InvalidArgumentError(
      "wanted an EGLImage of this context's display, but was given one that is "
      "destroyed or that the driver cannot sample");
}

absl::Status GlTexture::Refuse(absl::string_view why) const {
  return absl::FailedPreconditionError(
      absl::StrCat(why, "; was given a ", spec_.ToString()));
}

absl::Status GlTexture::CheckTransfer(int64_t bytes) const {
  if (spec_.kind == TextureKind::kExternal) {
    return Refuse("an external texture can only be sampled");
  }
  if (bytes == spec_.bytes()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("wanted ", spec_.bytes(), " bytes for a ", spec_.ToString(),
                   ", but was given ", bytes));
}

absl::Status GlTexture::Write(const void* data, int64_t bytes) const {
  if (read_only_) return Refuse("a read-only texture cannot be written");
  RETURN_IF_ERROR(CheckTransfer(bytes));
  return id_.context().Run([&] {
    const FormatTraits& traits = TraitsOf(spec_.format);
    const GLenum target = TargetOf(spec_.kind);
    const TextureBinder binder(target, id());
    const TightPixels tight;
    if (spec_.kind == TextureKind::k2D) {
      glTexSubImage2D(target, 0, 0, 0, spec_.width, spec_.height,
                      traits.pixel_format, traits.pixel_type, data);
    } else {
      glTexSubImage3D(target, 0, 0, 0, 0, spec_.width, spec_.height,
                      spec_.depth, traits.pixel_format, traits.pixel_type,
                      data);
    }
    return absl::OkStatus();
  });
}

absl::Status GlTexture::Read(void* data, int64_t bytes) const {
  RETURN_IF_ERROR(CheckTransfer(bytes));
  const FormatTraits& traits = TraitsOf(spec_.format);
  const bool is_float = !traits.integer && traits.channel_bytes > 1;
  if (is_float && !id_.context().capabilities().float_readback) {
    return Refuse(
        "reading floats back needs GL_EXT_color_buffer_float; convert the "
        "texture to a buffer instead");
  }
  return id_.context().Run(
      [&] { return ReadTexture(id(), spec_, static_cast<uint8_t*>(data)); });
}

absl::StatusOr<ImageBinding> GlTexture::AsImage(Access access) const {
  const FormatTraits& traits = TraitsOf(spec_.format);
  const bool one_word = traits.channels == 1 && traits.channel_bytes == 4;
  if (spec_.kind == TextureKind::kExternal) {
    return Refuse("an external texture can only be sampled");
  }
  if (traits.channels != 4 && !one_word) {
    return Refuse("an image must be RGBA, r32f, r32i or r32ui");
  }
  if (!fixed_storage_) {
    return Refuse("an image must be made by glTexStorage, not by glTexImage");
  }
  if (read_only_ && access != Access::kRead) {
    return Refuse("a read-only texture cannot be written");
  }
  if (access == Access::kReadWrite && !one_word) {
    return Refuse("a read-write image must be r32f, r32i or r32ui");
  }
  return ImageBinding{id(), spec_.format, access};
}

absl::StatusOr<SamplerBinding> GlTexture::AsSampler(
    const GlSampler& sampler) const {
  const FormatTraits& traits = TraitsOf(spec_.format);
  if (sampler.filter() == Filter::kLinear) {
    if (traits.integer) return Refuse("integers cannot be filtered");
    if (traits.channel_bytes == 4 &&
        !id_.context().capabilities().float_filtering) {
      return Refuse(
          "filtering 32-bit floats needs GL_OES_texture_float_linear");
    }
  }
  if (spec_.kind == TextureKind::kExternal &&
      sampler.address() != AddressMode::kClamp) {
    return Refuse("an external texture can only be clamped");
  }
  return SamplerBinding{id(), spec_.kind, sampler.id()};
}

}  // namespace glinfer::gl
