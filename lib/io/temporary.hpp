#pragma once

#include <memory>
#include <string>

namespace triroute {

/// Removes the file or folder `path` when the last copy of the result is gone.
std::shared_ptr<void> remove_later(std::string path);

/// A path in `folder` that this process has not given out before, ending in `suffix`.
std::string unique_path(const std::string& folder, std::string_view suffix);

/// A new folder under the system's temporary one, removed with all it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::shared_ptr<void> lease_;
};

}  // namespace triroute
