#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace triroute {

/// Files, each remembered as it was when it was added, in a few dozen bytes apiece.
class FileList {
 public:
  /// `root` is an absolute folder above every file that will be added.
  explicit FileList(std::string root = "/");

  void add(std::string_view absolute_path, const struct stat& status);
  /// Bytewise, dropping repeats.
  void sort();

  std::int64_t size() const { return static_cast<std::int64_t>(entries_.size()); }
  std::string_view relative(std::int64_t index) const { return name_of(entries_[index]); }
  std::string path(std::int64_t index) const { return root_ + std::string(relative(index)); }
  std::uint64_t file_size(std::int64_t index) const { return entries_[index].size; }
  /// Of its path and of all that a change to it would alter.
  std::uint64_t fingerprint(std::int64_t index) const;

  /// The files that have since been written to, replaced or removed.
  std::vector<std::string> changed() const;

 private:
  struct Entry {
    std::uint64_t name_offset;
    std::uint64_t size;
    std::uint32_t identity;  ///< of the inode and the time of the last write
    std::uint32_t links;
    std::uint32_t status_time;  ///< of ctime, which no program can set back
  };

  static Entry stamp(std::uint64_t name_offset, const struct stat& status);
  std::string_view name_of(const Entry& entry) const { return names_.c_str() + entry.name_offset; }

  std::string root_;
  std::string names_;
  std::vector<Entry> entries_;
};

}  // namespace triroute
