// Finding input files. Failures are Invalid, with the cause and the fix; the caller adds the place.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "io/file_list.hpp"

namespace triroute {

/// Shown each path through which files are reached, before it is used; throws to forbid it.
using PathGuard = std::function<void(const std::string& path)>;

struct Matches {
  FileList files;
  std::int64_t near_misses = 0;  ///< files that would have matched but for their letter case
  std::string first_near_miss;
};

/// The files that globs (`*`, `?`, `[a-z]`, `**`, `{a,b}`), folders and plain paths name, sorted bytewise.
/// Dotfiles and output folders are passed over. Each pattern has to match something.
Matches match_files(std::span<const std::string> patterns, const std::string& base, const PathGuard& guard);

/// The files that a text file lists, one a line, in that order; at `most` so many. An empty `list` means stdin.
FileList list_files(const std::string& list, const std::string& base, const PathGuard& guard, std::int64_t most);

/// The status of a regular file that has to exist.
struct stat require_file(const std::string& path);

}  // namespace triroute
