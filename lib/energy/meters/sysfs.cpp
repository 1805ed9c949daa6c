#include "energy/meters/sysfs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>

#include "io/file.hpp"

namespace triroute::meters {

std::uint64_t read_count(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 32> text{};
  const ssize_t size = file ? TEMP_FAILURE_RETRY(read(file.get(), text.data(), text.size() - 1)) : -1;
  if (size < 0) throw Error("cannot read {}: {}", path, errno_text());
  std::uint64_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + size, count);
  if (failure != std::errc() || (*end != '\n' && *end != 0)) throw Error("{} holds no count", path);
  return count;
}

MeterChannel file_channel(std::string name, const std::string& path, double unit) {
  return {std::move(name), [path] { return read_count(path); }, unit};
}

std::optional<Meter> unreadable(const std::string& path, const std::string& files_to_open_up) {
  if (faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) == 0) return std::nullopt;
  const bool denied = errno == EACCES;
  const std::string cause = errno_text();
  return no_meter(fmt::format("cannot read {}: {}", path, cause), denied ? "sudo chmod a+r " + files_to_open_up : "");
}

}  // namespace triroute::meters
