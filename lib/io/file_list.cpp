#include "io/file_list.hpp"

#include <algorithm>
#include <array>

#include "core/hash.hpp"

namespace triroute {
namespace {

template <typename... Numbers>
std::uint32_t digest(Numbers... numbers) {
  const std::array words{static_cast<std::uint64_t>(numbers)...};
  return quick_hash({reinterpret_cast<const char*>(words.data()), sizeof words});
}

}  // namespace

FileList::FileList(std::string root) : root_(std::move(root)) {
  if (!root_.ends_with('/')) root_ += '/';
}

FileList::Entry FileList::stamp(std::uint64_t name_offset, const struct stat& status) {
  return {.name_offset = name_offset,
          .size = static_cast<std::uint64_t>(status.st_size),
          .identity = digest(status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
          .links = static_cast<std::uint32_t>(status.st_nlink),
          .status_time = digest(status.st_ctim.tv_sec, status.st_ctim.tv_nsec)};
}

void FileList::add(std::string_view absolute_path, const struct stat& status) {
  entries_.push_back(stamp(names_.size(), status));
  names_ += absolute_path.substr(root_.size());
  names_ += '\0';
}

void FileList::sort() {
  const auto name = [this](const Entry& entry) { return name_of(entry); };
  std::ranges::sort(entries_, {}, name);
  entries_.erase(std::ranges::unique(entries_, {}, name).begin(), entries_.end());
}

std::uint64_t FileList::fingerprint(std::int64_t index) const {
  const Entry& entry = entries_[index];
  const std::uint64_t state = entry.size ^ (std::uint64_t{entry.identity} << 32U | entry.status_time);
  return quick_hash(relative(index), quick_hash(root_, state));
}

std::vector<std::string> FileList::changed() const {
  std::vector<std::string> paths;
  for (std::int64_t index = 0; index < size(); ++index) {
    struct stat status{};
    const bool exists = stat(path(index).c_str(), &status) == 0;
    const Entry& was = entries_[index];
    const Entry is = stamp(0, status);
    // A new ctime betrays a write whose mtime was put back, unless a new link explains it.
    const bool disguised = is.status_time != was.status_time && is.links == was.links;
    if (!exists || is.size != was.size || is.identity != was.identity || disguised) paths.push_back(path(index));
  }
  return paths;
}

}  // namespace triroute
