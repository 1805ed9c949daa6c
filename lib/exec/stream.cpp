#include "exec/stream.hpp"

#include <algorithm>

#include "exec/packing.hpp"
#include "io/temporary.hpp"

namespace triroute::exec {
namespace {

std::size_t footprint(std::span<const Item> items) {
  std::size_t size = 0;
  for (const Item& item : items) size += item.footprint();
  return size;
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

  Packer packer;
  for (const Item& item : items) packer.item(item);
  const std::vector<Bytes> parts = packer.finish();
  Piece piece{.count = std::ssize(items), .size = total_size(parts)};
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
      Unpacker stored(disk_->copy(piece.offset, piece.size));
      while (std::ssize(piece.items) < piece.count) piece.items.push_back(stored.item());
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
