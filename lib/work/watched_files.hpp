#pragma once

#include "io/glob.hpp"
#include "work/source.hpp"

namespace triroute {

/// Every file that a run reads, as it was at the start.
class WatchedFiles {
 public:
  explicit WatchedFiles(PathGuard guard) : guard_(std::move(guard)) {}

  const PathGuard& guard() const { return guard_; }
  /// Throws Invalid where it is not a file.
  void add(const std::string& path);
  void add(std::shared_ptr<const Source> files) { sources_.push_back(std::move(files)); }
  /// Replaces the sources of files, for a run that reads only part of each.
  void watch_only(std::vector<std::shared_ptr<const Source>> files) { sources_ = std::move(files); }

  std::int64_t count() const;
  std::vector<std::string> changed() const;

 private:
  PathGuard guard_;
  FileList singles_;
  std::vector<std::shared_ptr<const Source>> sources_;
};

}  // namespace triroute
