// Where a tensor lives on the GPU, and in what order.

#ifndef GLINFER_COMMON_STORAGE_H_
#define GLINFER_COMMON_STORAGE_H_

#include <cstdint>

namespace glinfer {

enum class Memory : uint8_t {
  kBuffer,
  kTexture,          // Two-dimensional RGBA.
  kExternalTexture,  // An OES texture, which can only be read.
};

// How a shader reaches a tensor. Each kind counts its units from zero.
enum class SlotKind : uint8_t { kBlock, kSampler, kImage };

// Every storage is a run of texels, each of four elements. A texture holds
// them in rows, so an RGBA image is a [height, width, 4] tensor as it stands.
struct Storage {
  Memory memory = Memory::kBuffer;
  int width = 0;  // Texels in a row of a texture.
  // The texture is RGBA8. It holds a uint8 tensor's bytes, or a float32
  // tensor's values from 0 to 1.
  bool normalized = false;
  int channels = 4;  // Of a normalized input. The others read as 0, 0 and 255.
};

}  // namespace glinfer

#endif  // GLINFER_COMMON_STORAGE_H_
