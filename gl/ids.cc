#include "gl/ids.h"

#include <utility>

#include "gl/api.h"

namespace glinfer::gl {
namespace {

GLuint Generate(PFNGLGENBUFFERSPROC generate) {
  GLuint name = 0;
  generate(1, &name);
  return name;
}

template <PFNGLDELETEBUFFERSPROC* kDelete>
void DeleteOne(uintptr_t name) {
  const GLuint id = name;
  (*kDelete)(1, &id);
}

}  // namespace

ObjectId::ObjectId(Context& context, uintptr_t name, Context::Deleter deleter)
    : context_(context.shared_from_this()), name_(name), deleter_(deleter) {}

ObjectId& ObjectId::operator=(ObjectId&& other) noexcept {
  ObjectId taken(std::move(other));
  std::swap(context_, taken.context_);
  std::swap(name_, taken.name_);
  std::swap(deleter_, taken.deleter_);
  return *this;
}

ObjectId::~ObjectId() {
  if (context_ != nullptr && owned()) context_->Delete(deleter_, name_);
}

BufferId::BufferId(Context& context)
    : ObjectId(context, Generate(glGenBuffers), DeleteOne<&glDeleteBuffers>) {}

TextureId::TextureId(Context& context)
    : ObjectId(context, Generate(glGenTextures), DeleteOne<&glDeleteTextures>) {
}

SamplerId::SamplerId(Context& context)
    : ObjectId(context, Generate(glGenSamplers), DeleteOne<&glDeleteSamplers>) {
}

QueryId::QueryId(Context& context)
    : ObjectId(context, Generate(glGenQueries), DeleteOne<&glDeleteQueries>) {}

}  // namespace glinfer::gl
