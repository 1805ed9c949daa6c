#include "exec/stream.hpp"

#include <algorithm>
#include <cstring>

#include "io/temporary.hpp"

namespace triroute::exec {
namespace {

/// Keeps tensors aligned when they are read back in place.
constexpr std::size_t kAlignment = 16;

std::size_t footprint(std::span<const Item> items) {
  std::size_t size = 0;
  for (const Item& item : items) size += item.footprint();
  return size;
}

/// Items as fields, each a length and its bytes. Only this process ever reads them back.
class Packer {
 public:
  std::vector<Bytes> pack(std::span<const Item> items) {
    for (const Item& item : items) {
      add_value(item.geometry);
      add(Bytes(item.error));
      add_value(item.tensors.size());
      for (const Tensor& tensor : item.tensors) {
        add_value(tensor.dtype);
        add_copy(tensor.shape.data(), tensor.shape.size() * sizeof(std::int64_t));
        add(tensor.bytes);
      }
    }
    parts_.emplace_back(std::move(small_));
    return std::move(parts_);
  }

 private:
  template <typename T>
  void add_value(const T& value) {
    add_copy(&value, sizeof value);
  }

  void add_length(std::size_t size) {
    small_.append(reinterpret_cast<const char*>(&size), sizeof size).append(kAlignment - sizeof size, 0);
  }

  void add_copy(const void* data, std::size_t size) {
    add_length(size);
    small_.append(static_cast<const char*>(data), size).append(-size % kAlignment, 0);
  }

  void add(const Bytes& bytes) {
    constexpr std::size_t kWorthAPart = 4096;
    if (bytes.size() < kWorthAPart) return add_copy(bytes.data(), bytes.size());
    add_length(bytes.size());
    parts_.emplace_back(std::exchange(small_, std::string(-bytes.size() % kAlignment, 0)));
    parts_.push_back(bytes);
  }

  std::vector<Bytes> parts_;
  std::string small_;
};

std::vector<Item> unpack(const Bytes& packed, std::int64_t count) {
  std::size_t at = 0;
  const auto next = [&] {
    std::size_t size = 0;
    std::memcpy(&size, packed.data() + at, sizeof size);
    return packed.slice(std::exchange(at, at + kAlignment + size + -size % kAlignment) + kAlignment, size);
  };
  const auto next_value = [&](auto value) {
    std::memcpy(&value, next().data(), sizeof value);
    return value;
  };
  std::vector<Item> items(count);
  for (Item& item : items) {
    item.geometry = next_value(Geometry());
    item.error = next().view();
    item.tensors.resize(next_value(std::size_t()));
    for (Tensor& tensor : item.tensors) {
      tensor.dtype = next_value(DType());
      const Tensor shape{.bytes = next()};
      tensor.shape.assign(shape.elements<std::int64_t>().begin(), shape.elements<std::int64_t>().end());
      tensor.bytes = next();
    }
  }
  return items;
}

}  // namespace

void Stream::hold(std::int64_t first, std::vector<Item> items) {
  if (items.empty()) return;
  held_ += footprint(items);
  pieces_.emplace(first, Piece{std::ssize(items), std::move(items)});
}

void Stream::put(std::int64_t first, std::vector<Item> items, bool spill) {
  std::unique_lock lock(mutex_);
  if (!spill && static_cast<double>(held_) < memory_bound_) return hold(first, std::move(items));
  lock.unlock();

  // A command's result spills as a file of its own, which is the form that its reader wants.
  if (std::ranges::any_of(items, [](const Item& item) { return item.blob != nullptr; })) {
    for (Item& item : items) {
      if (item.blob && item.blob->path.empty())
        item.blob = std::make_shared<Blob>(temporary_blob(scratch_folder_, blob_extension_, {&item.blob->bytes, 1}));
    }
    lock.lock();
    return hold(first, std::move(items));
  }

  const std::vector<Bytes> parts = Packer().pack(items);
  Piece piece{.count = std::ssize(items)};
  for (const Bytes& part : parts) piece.size += part.size();
  lock.lock();
  if (!disk_) disk_ = File::create(unique_path(scratch_folder_, ".stream"));
  piece.offset = std::exchange(disk_size_, disk_size_ + piece.size);
  pieces_.emplace(first, piece);
  lock.unlock();
  disk_->write(piece.offset, parts);
}

std::vector<Item> Stream::take(Range range) {
  const std::scoped_lock lock(mutex_);
  std::vector<Item> taken;
  taken.reserve(range.count);
  for (std::int64_t next = range.first; next < range.end(); next = range.first + std::ssize(taken)) {
    auto node = pieces_.extract(std::prev(pieces_.upper_bound(next)));
    Piece& piece = node.mapped();
    held_ -= footprint(piece.items);
    if (piece.items.empty()) {
      piece.items = unpack(disk_->copy(piece.offset, piece.size), piece.count);
      disk_->discard(piece.offset, piece.size);
    }
    const auto at = [&](std::int64_t index) {
      return std::make_move_iterator(piece.items.begin() + std::min(index - node.key(), piece.count));
    };
    hold(node.key(), {at(node.key()), at(next)});
    taken.insert(taken.end(), at(next), at(range.end()));
    hold(range.end(), {at(range.end()), at(node.key() + piece.count)});
  }
  return taken;
}

}  // namespace triroute::exec
