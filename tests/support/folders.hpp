#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace triroute::testing {

inline std::filesystem::path source_dir() { return TRIROUTE_SOURCE_DIR; }

/// A folder that is removed with all it holds when the test ends.
class TempDir {
 public:
  TempDir() {
    std::string name = std::filesystem::temp_directory_path() / "triroute-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    path_ = name;
  }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace triroute::testing
