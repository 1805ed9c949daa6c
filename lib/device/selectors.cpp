// The words by which a manifest names devices and runtimes.
#include <algorithm>

#include "core/text.hpp"
#include "device/candidates.hpp"

namespace triroute {
namespace {

bool is_accelerator_name(std::string_view word) {
  return (word.starts_with("gpu") || word.starts_with("npu")) &&
         word.find_first_not_of("0123456789", 3) == std::string_view::npos;
}

}  // namespace

bool selects(std::string_view selector, const Device& device, std::string_view runtime) {
  const auto names_device = [&](std::string_view word) {
    return word == device.id || word == name_of(device.device_class);
  };
  const std::size_t slash = selector.find('/');
  if (slash == std::string_view::npos) return names_device(selector) || selector == runtime;
  return names_device(selector.substr(0, slash)) && selector.substr(slash + 1) == runtime;
}

void check_selector(const Selector& selector, std::span<const Device> devices) {
  const std::string_view text = selector.value;
  const std::size_t slash = text.find('/');
  std::vector<std::string_view> known(kKeywords<DeviceClass>.begin(), kKeywords<DeviceClass>.end());
  for (const Device& device : devices) {
    if (device.id != "cpu") known.push_back(device.id);
  }
  if (slash == std::string_view::npos) known.insert(known.end(), kRuntimes.begin(), kRuntimes.end());
  if (const auto word = text.substr(0, slash); !is_accelerator_name(word) && std::ranges::count(known, word) == 0) {
    throw Invalid("{}: unknown device \"{}\"; {}", selector.place, word, suggest(word, known));
  }
  if (const auto runtime = text.substr(slash + 1);
      slash != std::string_view::npos && !find_keyword(kRuntimes, runtime)) {
    throw Invalid("{}: unknown runtime \"{}\"; {}", selector.place, runtime, suggest(runtime, kRuntimes));
  }
}

}  // namespace triroute
