// Move-only names of GL objects.

#ifndef GLINFER_GL_IDS_H_
#define GLINFER_GL_IDS_H_

#include <cstdint>
#include <memory>

#include "gl/context.h"

namespace glinfer::gl {

// Keeps the context alive, and deletes the object unless it is borrowed.
class ObjectId {
 public:
  // A null `deleter` borrows the object.
  ObjectId(Context& context, uintptr_t name, Context::Deleter deleter);
  ObjectId(ObjectId&& other) noexcept = default;
  ObjectId& operator=(ObjectId&& other) noexcept;
  ~ObjectId();

  uintptr_t name() const { return name_; }
  bool owned() const { return deleter_ != nullptr; }
  Context& context() const { return *context_; }

 private:
  std::shared_ptr<Context> context_;  // Null once moved from.
  uintptr_t name_;
  Context::Deleter deleter_;
};

// The one-argument constructors make a new object, inside Context::Run.

class BufferId : public ObjectId {
 public:
  explicit BufferId(Context& context);
  BufferId(Context& context, uint32_t borrowed)
      : ObjectId(context, borrowed, nullptr) {}
};

class TextureId : public ObjectId {
 public:
  explicit TextureId(Context& context);
  TextureId(Context& context, uint32_t borrowed)
      : ObjectId(context, borrowed, nullptr) {}
};

class SamplerId : public ObjectId {
 public:
  explicit SamplerId(Context& context);
};

class QueryId : public ObjectId {
 public:
  explicit QueryId(Context& context);
};

}  // namespace glinfer::gl

#endif  // GLINFER_GL_IDS_H_
