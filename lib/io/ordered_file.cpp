#include "io/ordered_file.hpp"

#include <algorithm>

namespace triroute {

OrderedFile::OrderedFile(const std::string& path, std::string overflow_path, std::size_t memory_bound)
    : file_(File::create(path)), overflow_path_(std::move(overflow_path)), memory_bound_(memory_bound) {}

void OrderedFile::reserve_header(std::size_t size) {
  const std::scoped_lock lock(mutex_);
  size_ = size;
}

void OrderedFile::write_header(std::string header) const {
  const Bytes bytes(std::move(header));
  file_.write(0, {&bytes, 1});
}

void OrderedFile::add(Range range, std::vector<Bytes> parts) {
  constexpr std::size_t kBookkeepingPerPart = 128;
  Piece piece{.end = range.end(), .parts = std::move(parts)};
  for (const Bytes& part : piece.parts) piece.size += part.size();
  const auto weight = [](const Piece& of) {
    return of.parts.empty() ? 0 : of.size + of.parts.size() * kBookkeepingPerPart;
  };

  std::vector<std::pair<std::uint64_t, Piece>> due;
  {
    std::unique_lock lock(mutex_);
    if (range.first != next_item_ && held_ > memory_bound_) {
      if (!overflow_) overflow_ = File::create(overflow_path_);
      piece.overflow_offset = std::exchange(overflow_size_, overflow_size_ + piece.size);
      lock.unlock();
      overflow_->write(*piece.overflow_offset, std::exchange(piece.parts, {}));
      lock.lock();
    }
    held_ += weight(piece);
    early_.emplace(range.first, std::move(piece));
    while (!early_.empty() && early_.begin()->first == next_item_) {
      const Piece& next = due.emplace_back(size_, std::move(early_.extract(early_.begin()).mapped())).second;
      size_ += next.size;
      held_ -= weight(next);
      next_item_ = next.end;
    }
  }
  // Each piece has its place now, so other threads need not wait for the writing.
  for (const auto& [offset, ready] : due) write(offset, ready);
}

void OrderedFile::write(std::uint64_t offset, const Piece& piece) const {
  constexpr std::uint64_t kBlock = 1 << 19;
  file_.write(offset, piece.parts);
  for (std::uint64_t done = 0; piece.overflow_offset && done < piece.size; done += kBlock) {
    const Bytes block = overflow_->copy(*piece.overflow_offset + done, std::min(kBlock, piece.size - done));
    file_.write(offset + done, {&block, 1});
  }
}

}  // namespace triroute
