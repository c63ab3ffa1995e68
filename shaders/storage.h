// The text of loads, stores and declarations. Buffers, textures and shared
// memory, and all the element types, differ only here.

#ifndef GLINFER_SHADERS_STORAGE_H_
#define GLINFER_SHADERS_STORAGE_H_

#include <map>
#include <string>

#include "common/device_info.h"
#include "common/kernel_ir.h"
#include "shaders/code.h"

namespace glinfer::shaders {

class StoragePrinter {
 public:
  StoragePrinter(const ir::Shader& shader, const DeviceInfo& device, Code& code)
      : shader_(shader), device_(device), code_(code) {}

  // Expressions for a texel and for an element. Both may add lines first.
  std::string Texel(const ir::Array& array, Index texel);
  std::string Element(const ir::Array& array, const Index& position);
  // Adds the store of an element to a scalar array, or of a texel to another.
  void Store(const ir::Array& array, const Index& index, std::string value);

  // What the loads and stores so far need ahead of main().
  std::string Extensions() const;
  std::string Declarations() const;

 private:
  // How a buffer is used. One that is only read word by word is declared so.
  struct Use {
    bool entries = false;
    bool words = false;
  };

  bool IsFetched(const ir::Array& array) const;
  std::string EntryAt(const ir::Array& array, const std::string& index) const;
  std::string Pixel(const ir::Array& array, const Index& texel);
  std::string Entry(const ir::Array& array, const Index& index);
  std::string Word(const ir::Array& array, const Index& word);
  std::string Bits(const ir::Array& array, const Index& texel);
  std::string Declaration(const ir::Array& array) const;

  const ir::Shader& shader_;
  const DeviceInfo& device_;
  Code& code_;
  std::map<std::string, Use> uses_;  // By name.
};

// The four floats nearest to `x` that halves can hold.
std::string RoundedToHalf(Code& code, const std::string& x);

}  // namespace glinfer::shaders

#endif  // GLINFER_SHADERS_STORAGE_H_
