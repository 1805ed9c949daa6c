// Reading and writing files. Every failure is an Error that names the file and the cause.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "core/bytes.hpp"

namespace triroute {

/// An open file descriptor, closed with its owner.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

/// Safe to read and write from several threads at once.
class File {
 public:
  static File open(const std::string& path);
  /// Fails where the file exists. Makes the folders above it.
  static File create(const std::string& path);

  const std::string& path() const { return path_; }
  std::uint64_t size() const;

  /// Large ranges are mapped, not copied, and must not be written to.
  Bytes read(std::uint64_t offset, std::size_t size) const;
  Bytes copy(std::uint64_t offset, std::size_t size) const;
  void write(std::uint64_t offset, std::span<const Bytes> parts) const;

  /// Asks for a large range's disk space at once, which is quicker than block by block. A failure shows in the write.
  void reserve(std::uint64_t offset, std::uint64_t size) const;
  /// Writes a part of what was reserved.
  void fill(std::uint64_t offset, std::span<const std::byte> bytes) const;

  /// Gives a range's disk space back, where the file system can.
  void discard(std::uint64_t offset, std::uint64_t size) const;

 private:
  File(Descriptor descriptor, std::string path) : descriptor_(std::move(descriptor)), path_(std::move(path)) {}

  Descriptor descriptor_;
  std::string path_;
};

/// A whole regular file. A large one is mapped, and must not be written to.
Bytes read_file(const std::string& path);

/// A whole file, pipe or /proc entry, copied. Throws as soon as it is known to be longer than `limit`.
std::string read_text(const std::string& path, std::size_t limit = SIZE_MAX);

std::string read_stdin(std::size_t limit);

/// A whole file or pipe, a piece at a time. An empty `path` means stdin.
void read_in_blocks(const std::string& path, const std::function<void(std::string_view)>& visit);

/// Replaces `path` by rename, so that a reader sees the old content or the new. Makes the folders above it.
void replace_file(const std::string& path, std::string_view content);

/// $XDG_CACHE_HOME/triroute, or empty where the user has no home. It may not exist yet.
std::string cache_folder();

}  // namespace triroute
