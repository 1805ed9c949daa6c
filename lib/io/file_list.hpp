#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/range.hpp"
#include "io/spool.hpp"

namespace triroute {

/// Files, each remembered as it was when it was added.
class FileList {
 public:
  void add(std::string_view absolute_path, const struct stat& status);
  /// Bytewise, dropping repeats.
  void sort();
  /// `root` ends in a slash, and is above every file.
  void name_from(std::string root) { root_ = std::move(root); }
  FileList part(Range range) const;

  std::int64_t size() const { return entries_.size(); }
  std::string path(std::int64_t index) const;
  std::string relative(std::int64_t index) const { return path(index).erase(0, root_.size()); }
  std::uint64_t file_size(std::int64_t index) const;
  /// Of its path and of all that a change to it would alter.
  std::uint64_t fingerprint(std::int64_t index) const;

  /// The files that have since been written to, replaced or removed.
  std::vector<std::string> changed() const;

 private:
  std::string root_ = "/";
  Spool entries_;  ///< each a path, a NUL and a stamp
};

}  // namespace triroute
