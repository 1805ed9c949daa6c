#include "exec/packing.hpp"

#include <utility>

#include "core/error.hpp"

namespace triroute::exec {
namespace {

constexpr std::size_t kAlignment = 16;

enum Has : std::uint8_t { kGeometry = 1, kError = 2, kBlob = 4 };

void require(bool holds) {
  if (!holds) throw Error("a stored item is damaged");
}

}  // namespace

void Packer::text(std::string_view text) {
  value<std::uint32_t>(text.size());
  small_ += text;
}

void Packer::type(const TensorType& type) {
  value(static_cast<std::uint8_t>(type.dtype));
  value<std::uint8_t>(type.shape.size());
  for (const std::int64_t extent : type.shape) value(extent);
}

void Packer::align() { small_.append(-(parts_size_ + small_.size()) % kAlignment, 0); }

void Packer::data(const Bytes& bytes) {
  constexpr std::size_t kWorthAPart = 4096;
  value<std::uint64_t>(bytes.size());
  align();
  if (bytes.size() < kWorthAPart) {
    small_ += bytes.view();
    return;
  }
  parts_size_ += small_.size() + bytes.size();
  parts_.emplace_back(std::exchange(small_, {}));
  parts_.push_back(bytes);
}

void Packer::item(const Item& item) {
  const bool placed = item.geometry.source_width != 0;
  value<std::uint8_t>((placed ? kGeometry : 0) | (item.ok() ? 0 : kError) | (item.blob ? kBlob : 0));
  if (placed) value(item.geometry);
  if (!item.ok()) text(item.error);
  if (item.blob) data(item.blob->bytes);
  value<std::uint32_t>(item.tensors.size());
  for (const Tensor& tensor : item.tensors) {
    type(tensor.type());
    data(tensor.bytes);
  }
}

std::vector<Bytes> Packer::finish() {
  align();
  parts_.emplace_back(std::move(small_));
  return std::move(parts_);
}

std::size_t Unpacker::advance(std::size_t size) {
  require(size <= bytes_.size() - position_);
  return std::exchange(position_, position_ + size);
}

std::string Unpacker::text() { return std::string(take(value<std::uint32_t>()).view()); }

TensorType Unpacker::type() {
  const auto code = value<std::uint8_t>();
  require(code < kKeywords<DType>.size());
  TensorType type{static_cast<DType>(code), Shape(value<std::uint8_t>())};
  auto size = static_cast<std::int64_t>(size_of(type.dtype));
  for (std::int64_t& extent : type.shape) {
    extent = value<std::int64_t>();
    require(extent >= 0 && !__builtin_mul_overflow(size, extent, &size));
  }
  return type;
}

Bytes Unpacker::data() {
  const auto size = value<std::uint64_t>();
  advance(-position_ % kAlignment);
  return take(size);
}

Item Unpacker::item() {
  Item item;
  const auto has = value<std::uint8_t>();
  if ((has & kGeometry) != 0) item.geometry = value<Geometry>();
  if ((has & kError) != 0) item.error = text();
  if ((has & kBlob) != 0) item.blob = std::make_shared<Blob>(Blob{.bytes = data()});
  for (auto count = value<std::uint32_t>(); count > 0; --count) {
    TensorType stated = type();
    const Bytes elements = data();
    require(elements.size() == stated.byte_size());
    item.tensors.push_back({stated.dtype, std::move(stated.shape), elements});
  }
  return item;
}

std::size_t total_size(std::span<const Bytes> parts) {
  std::size_t size = 0;
  for (const Bytes& part : parts) size += part.size();
  return size;
}

}  // namespace triroute::exec
