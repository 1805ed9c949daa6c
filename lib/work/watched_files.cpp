#include "work/watched_files.hpp"

#include <algorithm>

namespace triroute {

void WatchedFiles::add(const std::string& path) {
  guard_(path);
  singles_.add(path, require_file(path));
}

std::int64_t WatchedFiles::count() const {
  std::int64_t count = singles_.size();
  for (const auto& source : sources_) count += source->count();
  return count;
}

std::vector<std::string> WatchedFiles::changed() const {
  std::vector<std::string> paths = singles_.changed();
  for (const auto& source : sources_) std::ranges::move(source->files()->changed(), std::back_inserter(paths));
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

}  // namespace triroute
