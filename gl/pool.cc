#include "gl/pool.h"

#include <list>
#include <mutex>
#include <optional>
#include <utility>
#include <variant>

namespace glinfer::gl {
namespace {

using Object = std::variant<GlBuffer, GlTexture>;

int64_t BytesOf(const GlBuffer& buffer) { return buffer.bytes(); }
int64_t BytesOf(const GlTexture& texture) { return texture.spec().bytes(); }

bool Fits(const GlBuffer& buffer, int64_t bytes) {
  return buffer.bytes() == bytes;
}
bool Fits(const GlTexture& texture, const TextureSpec& spec) {
  return texture.spec() == spec;
}

}  // namespace

// No GL object is made or deleted under `mutex_`: that would take the context's
// lock, which a thread that wants `mutex_` may hold.
class Pool::Store : public std::enable_shared_from_this<Store> {
 public:
  Store(Context& context, int64_t max_idle_bytes)
      : context_(context.shared_from_this()), max_idle_bytes_(max_idle_bytes) {}

  template <typename T, typename Key>
  absl::StatusOr<std::shared_ptr<const T>> Acquire(const Key& key) {
    std::optional<T> idle = TakeIdle<T>(key);
    absl::StatusOr<T> object =
        idle ? *std::move(idle) : T::Create(*context_, key);
    if (absl::IsResourceExhausted(object.status()) && idle_bytes > 0) {
      Trim(0);
      object = T::Create(*context_, key);
    }
    if (!object.ok()) return object.status();
    used_bytes += BytesOf(*object);
    return std::shared_ptr<const T>(new T(*std::move(object)),
                                    [weak = weak_from_this()](T* released) {
                                      const std::unique_ptr<T> owner(released);
                                      if (const auto store = weak.lock())
                                        store->Keep(std::move(*owner));
                                    });
  }

  void Trim(int64_t keep_bytes) {
    std::list<Object> dropped;
    const std::lock_guard lock(mutex_);
    while (!idle_.empty() && (idle_bytes > keep_bytes || keep_bytes == 0)) {
      idle_bytes -=
          std::visit([](const auto& o) { return BytesOf(o); }, idle_.front());
      dropped.splice(dropped.end(), idle_, idle_.begin());
    }
  }

  std::atomic<int64_t> used_bytes = 0;
  std::atomic<int64_t> idle_bytes = 0;

 private:
  template <typename T, typename Key>
  std::optional<T> TakeIdle(const Key& key) {
    const std::lock_guard lock(mutex_);
    for (auto it = idle_.begin(); it != idle_.end(); ++it) {
      T* object = std::get_if<T>(&*it);
      if (object == nullptr || !Fits(*object, key)) continue;
      idle_bytes -= BytesOf(*object);
      std::optional<T> taken = std::move(*object);
      idle_.erase(it);
      return taken;
    }
    return std::nullopt;
  }

  template <typename T>
  void Keep(T object) {
    used_bytes -= BytesOf(object);
    {
      const std::lock_guard lock(mutex_);
      idle_bytes += BytesOf(object);
      idle_.emplace_back(std::move(object));
    }
    Trim(max_idle_bytes_);
  }

  const std::shared_ptr<Context> context_;
  const int64_t max_idle_bytes_;
  std::mutex mutex_;
  std::list<Object> idle_;  // The longest idle first.
};

Pool::Pool(Context& context, int64_t max_idle_bytes)
    : store_(std::make_shared<Store>(context, max_idle_bytes)) {}

absl::StatusOr<std::shared_ptr<const GlBuffer>> Pool::AcquireBuffer(
    int64_t bytes) {
  return store_->Acquire<GlBuffer>(bytes);
}

absl::StatusOr<std::shared_ptr<const GlTexture>> Pool::AcquireTexture(
    const TextureSpec& spec) {
  return store_->Acquire<GlTexture>(spec);
}

int64_t Pool::used_bytes() const { return store_->used_bytes; }
int64_t Pool::idle_bytes() const { return store_->idle_bytes; }
void Pool::Trim(int64_t keep_bytes) { store_->Trim(keep_bytes); }

}  // namespace glinfer::gl
