#include "io/file_list.hpp"

#include <array>
#include <cstring>

#include "core/hash.hpp"

namespace triroute {
namespace {

template <typename... Numbers>
std::uint32_t digest(Numbers... numbers) {
  const std::array words{static_cast<std::uint64_t>(numbers)...};
  return quick_hash({reinterpret_cast<const char*>(words.data()), sizeof words});
}

struct FileStamp {
  std::uint64_t size;
  std::uint64_t links;
  std::uint32_t identity;     ///< of the inode and the time of the last write
  std::uint32_t status_time;  ///< of ctime, which no program can set back
};

FileStamp stamp_of(const struct stat& status) {
  return {.size = static_cast<std::uint64_t>(status.st_size),
          .links = status.st_nlink,
          .identity = digest(status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
          .status_time = digest(status.st_ctim.tv_sec, status.st_ctim.tv_nsec)};
}

FileStamp stamp_in(const std::string& entry) {
  FileStamp stamp{};
  std::memcpy(&stamp, entry.data() + entry.size() - sizeof stamp, sizeof stamp);
  return stamp;
}

std::string_view path_in(const std::string& entry) { return {entry.data(), entry.size() - 1 - sizeof(FileStamp)}; }

}  // namespace

void FileList::add(std::string_view absolute_path, const struct stat& status) {
  const FileStamp stamp = stamp_of(status);
  std::string entry;
  entry.reserve(absolute_path.size() + 1 + sizeof stamp);
  entry.append(absolute_path).append(1, '\0').append(reinterpret_cast<const char*>(&stamp), sizeof stamp);
  entries_.add(std::move(entry));
}

void FileList::sort() {
  Spool sorted;
  std::string last;
  entries_.for_each_sorted([&](const std::string& entry) {
    if (path_in(entry) != last) sorted.add(entry);
    last = path_in(entry);
  });
  entries_ = std::move(sorted);
}

FileList FileList::part(Range range) const {
  FileList files;
  files.root_ = root_;
  for (std::int64_t index = range.first; index < range.end(); ++index) files.entries_.add(entries_[index]);
  return files;
}

std::string FileList::path(std::int64_t index) const {
  std::string entry = entries_[index];
  entry.resize(path_in(entry).size());
  return entry;
}

std::uint64_t FileList::file_size(std::int64_t index) const { return stamp_in(entries_[index]).size; }

std::uint64_t FileList::fingerprint(std::int64_t index) const {
  const std::string entry = entries_[index];
  const FileStamp stamp = stamp_in(entry);
  const std::uint64_t state = stamp.size ^ (std::uint64_t{stamp.identity} << 32U | stamp.status_time);
  return quick_hash(path_in(entry).substr(root_.size()), quick_hash(root_, state));
}

std::vector<std::string> FileList::changed() const {
  std::vector<std::string> paths;
  for (std::int64_t index = 0; index < size(); ++index) {
    const std::string entry = entries_[index];
    struct stat status{};
    const bool exists = stat(entry.c_str(), &status) == 0;
    const FileStamp was = stamp_in(entry);
    const FileStamp is = stamp_of(status);
    // A new ctime betrays a write whose mtime was put back, unless a new link explains it.
    const bool disguised = is.status_time != was.status_time && is.links == was.links;
    if (!exists || is.size != was.size || is.identity != was.identity || disguised) paths.emplace_back(path_in(entry));
  }
  return paths;
}

}  // namespace triroute
