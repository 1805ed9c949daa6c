#include "io/surroundings.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/error.hpp"
#include "core/parse.hpp"
#include "core/text.hpp"
#include "io/file.hpp"

namespace triroute {

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) paths.push_back(entry.path());
  std::ranges::sort(paths);
  return paths;
}

std::string read_value(const std::string& path) {
  try {
    return std::string(trim(read_text(path, std::size_t{1} << 20)));
  } catch (const Error&) {
    return {};
  }
}

std::string environment_value(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : otherwise;
}

std::vector<std::string> path_list(const char* name) {
  const std::string list = environment_value(name);
  if (list.empty()) return {};
  const std::vector<std::string_view> parts = split_at(list, ':');
  return {parts.begin(), parts.end()};
}

std::string sysfs_root() { return environment_value("TRIROUTE_SYSFS", "/sys"); }

}  // namespace triroute
