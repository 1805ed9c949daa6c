#include "backends/worker/system_files.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/file.hpp"

namespace triroute::worker {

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
  std::vector<std::string> parts;
  std::istringstream list(environment_value(name));
  for (std::string part; std::getline(list, part, ':');) parts.push_back(part);
  return parts;
}

}  // namespace triroute::worker
