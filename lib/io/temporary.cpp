#include "io/temporary.hpp"

#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "core/error.hpp"

namespace triroute {

std::shared_ptr<void> remove_later(std::string path) {
  return std::shared_ptr<std::string>(new std::string(std::move(path)), [](const std::string* doomed) {
    std::error_code ignored;
    std::filesystem::remove_all(*doomed, ignored);
    delete doomed;
  });
}

std::string unique_path(const std::string& folder, std::string_view suffix) {
  static std::atomic<std::uint64_t> serial = 0;
  return fmt::format("{}/{}{}", folder, serial++, suffix);
}

TemporaryFolder::TemporaryFolder()
    : path_(std::filesystem::absolute(std::filesystem::temp_directory_path()) / "triroute-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw Error("cannot make {}: {}", path_, errno_text());
  lease_ = remove_later(path_);
}

}  // namespace triroute
