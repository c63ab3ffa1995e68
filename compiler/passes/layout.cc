#include "compiler/passes/layout.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/types/span.h"

namespace glinfer::compiler {
namespace {

bool HoldsWords(const Tensor& tensor) {
  return DeviceBits(tensor.element) == 32 &&
         tensor.storage.memory == Memory::kBuffer;
}

// A layout is a sum of one function for each axis. Splitting the axes in two
// gives one table of places for rows, and another for columns.
std::vector<int64_t> Places(const Tensor& tensor, const Shape& shape,
                            size_t first, size_t end) {
  std::vector<int64_t> places = {0};
  for (size_t axis = first; axis < end; ++axis) {
    std::vector<int64_t> at(shape.size());
    std::vector<int64_t> steps(shape[axis]);
    for (; at[axis] < shape[axis]; ++at[axis])
      steps[at[axis]] = tensor.position.Evaluate(at.data());
    std::vector<int64_t> longer;
    longer.reserve(places.size() * steps.size());
    for (const int64_t place : places) {
      for (const int64_t step : steps) longer.push_back(place + step);
    }
    places = std::move(longer);
  }
  return places;
}

// Calls move(from, to) for each element, a few rows at a time, so that a
// transposition fills each cache line at once. The inner loop reads only local
// copies, since a store of bytes could change anything else.
template <typename Move>
void Rearrange(const Tensor& tensor, const Shape& shape, Move move) {
  constexpr size_t kRows = 16;
  size_t split = 0;
  while (split < shape.size() && shape[split++] == 1) {
  }
  const std::vector<int64_t> rows = Places(tensor, shape, 0, split);
  const std::vector<int64_t> columns =
      Places(tensor, shape, split, shape.size());
  const size_t width = columns.size();
  for (size_t first = 0; first < rows.size(); first += kRows) {
    const auto band = absl::MakeConstSpan(rows).subspan(first, kRows);
    for (size_t column = 0; column < width; ++column) {
      const int64_t place = columns[column];
      size_t from = first * width + column;
      for (const int64_t row : band)
        move(std::exchange(from, from + width), row + place);
    }
  }
}

template <int kBytes>
void Copy(const Tensor& tensor, const Shape& shape, const char* source,
          char* target) {
  Rearrange(tensor, shape, [=](size_t from, int64_t to) {
    std::memcpy(target + to * kBytes, source + from * kBytes, kBytes);
  });
}

void Pack(const Tensor& tensor, const Node& node, char* target) {
  const std::shared_ptr<const void> contents = node.Contents();
  const char* source = static_cast<const char*>(contents.get());
  if (tensor.element != node.type) {
    Rearrange(tensor, node.shape, [=](size_t from, int64_t to) {
      float value = 0;
      std::memcpy(&value, source + from * 4, 4);
      const uint16_t half = FloatToHalf(value);
      std::memcpy(target + to * 2, &half, 2);
    });
  } else if (node.type == DType::kInt4) {
    Rearrange(tensor, node.shape, [=](size_t from, int64_t to) {
      const int value = source[from / 2] >> (from % 2 * 4) & 15;
      target[to >> 1] =
          static_cast<char>(target[to >> 1] | value << (to & 1) * 4);
    });
  } else {
    const int bytes = HostBytes(node.type);
    (bytes == 4   ? Copy<4>
     : bytes == 2 ? Copy<2>
                  : Copy<1>)(tensor, node.shape, source, target);
  }
}

}  // namespace

Tensor LayOutPort(const Graph& graph, NodeId id, Tensor::Role role, int port,
                  const Storage& storage) {
  const Shape& shape = graph[id].shape;
  Tensor tensor{id,
                role,
                port,
                storage,
                graph[id].type,
                Flatten(Axes(shape), shape),
                Elements(shape)};
  tensor.is_scalar = HoldsWords(tensor) && Channels(shape) % 4 != 0;
  if (!tensor.is_scalar) tensor.size = RoundUp<int64_t>(tensor.size, 4);
  return tensor;
}

Tensor LayOutActivation(const Graph& graph, NodeId id, DType element,
                        Memory memory, const DeviceInfo& device) {
  const Coords at = Axes(graph[id].shape);
  Shape shape = graph[id].shape;
  Tensor tensor{id, Tensor::kActivation, -1, {memory}, element};
  tensor.is_scalar = HoldsWords(tensor) && Channels(shape) <= 2;
  if (!tensor.is_scalar && !shape.empty())
    shape.back() = RoundUp(shape.back(), 4);
  tensor.position = Flatten(at, shape);
  tensor.size = RoundUp<int64_t>(Elements(shape), 4);
  if (memory == Memory::kBuffer) return tensor;

  // The longest rows that end with an axis need no division to address.
  const int64_t most = device.max_texture_size;
  int64_t width = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const int64_t wider =
        axis + 1 == shape.size() ? shape[axis] / 4 : width * shape[axis];
    if (wider > most || width * width >= tensor.size / 4) break;
    width = wider;
  }
  tensor.storage.width =
      static_cast<int>(tensor.size / 4 > width * most ? most : width);
  if (tensor.height() <= most) return tensor;
  return LayOutActivation(graph, id, element, Memory::kBuffer, device);
}

Tensor LayOutConstant(const Graph& graph, const Read& read, int rank,
                      DType element) {
  const Shape& shape = graph[read.node].shape;
  Tensor tensor{read.node, Tensor::kConstant, -1, {}, element, 0, 4};
  if (shape.empty()) return tensor;
  size_t lanes = shape.size() - 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (read.coords[axis].Uses(rank - 1) &&
        !read.coords[axis].Uses(kMaxLoops, INT32_MAX)) {
      lanes = axis;
    }
  }
  Coords at = Axes(shape);
  Shape sizes = shape;
  const Index channel = at[lanes];
  at.erase(at.begin() + static_cast<int>(lanes));
  sizes.erase(sizes.begin() + static_cast<int>(lanes));

  // Narrow texels for consecutive terms of the sum share one 16-byte fetch.
  const int group = 32 / DeviceBits(element);
  const bool grouped =
      read.in_reduce && lanes + 1 < shape.size() &&
      (sizes.back() % group == 0 || sizes.back() > 2 * group) &&
      read.coords.back().Uses(rank, kMaxLoops - 1);
  Index member;
  if (grouped) {
    member = at.back() % group;
    at.back() = at.back() / group;
    sizes.back() = CeilDiv(sizes.back(), group);
  }
  const int width = shape[lanes] <= 2 ? shape[lanes] : 4;
  at.insert(at.end(), {channel / 4, member, channel % 4});
  sizes.insert(sizes.end(),
               {CeilDiv(shape[lanes], 4), grouped ? group : 1, width});
  tensor.position = Flatten(at, sizes);
  tensor.size = RoundUp<int64_t>(Elements(sizes), 4);
  return tensor;
}

void PackConstant(const Tensor& tensor, const Node& constant, char* target) {
  // Padding stays zero, and four-bit values are merged into their bytes.
  if (tensor.size != Elements(constant.shape) ||
      constant.type == DType::kInt4) {
    std::memset(target, 0, tensor.bytes());
  }
  Pack(tensor, constant, target);
}

}  // namespace glinfer::compiler
