#include "backends/worker/pci.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "core/error.hpp"
#include "io/surroundings.hpp"

namespace triroute::worker {
namespace {

constexpr unsigned kDisplayClass = 0x03, kAcceleratorClass = 0x12;

/// Their display adapters compute nothing.
constexpr std::array<unsigned, 16> kConsoleVendors{
    0x1a03, 0x102b, 0x19e5, 0x18ca, 0x126f,  // ASPEED, Matrox, Huawei, XGI, Silicon Motion
    0x1234, 0x1af4, 0x1b36, 0x1013, 0x15ad,  // QEMU, virtio, QXL, Cirrus, VMware
    0x1414, 0x80ee, 0x5853, 0x1ab8, 0x1d0f,  // Hyper-V, VirtualBox, Xen, Parallels, Amazon
    0x1ae0,                                  // Google
};
constexpr unsigned kAtiConsole = 0x515e;
/// AMD's NPUs call themselves signal processors.
constexpr std::array<unsigned, 2> kAmdNpus{0x1502, 0x17f0};

unsigned read_number(const std::string& path) { return std::strtoul(read_value(path).c_str(), nullptr, 16); }

std::optional<DeviceClass> class_of(unsigned base_class, unsigned vendor, unsigned model) {
  if (base_class == kDisplayClass) {
    const bool console =
        std::ranges::count(kConsoleVendors, vendor) > 0 || (vendor == kAmdGraphics && model == kAtiConsole);
    return console ? std::nullopt : std::optional(DeviceClass::gpu);
  }
  if (base_class == kAcceleratorClass) return vendor == kAmdGraphics ? DeviceClass::gpu : DeviceClass::npu;
  if (vendor == kAmd && std::ranges::count(kAmdNpus, model) > 0) return DeviceClass::npu;
  return std::nullopt;
}

}  // namespace

std::string pci_address(unsigned domain, unsigned bus, unsigned slot, unsigned function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, slot, function);
}

std::string card_uuid(std::span<const std::byte> bytes, std::string_view card_name) {
  if (std::ranges::count(bytes, std::byte{}) == std::ssize(bytes)) return {};
  std::string text = card_name.find(" MIG ") != std::string_view::npos ? "MIG" : "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", std::to_integer<unsigned>(bytes[i]));
  }
  return text;
}

std::vector<PciAccelerator> scan_pci(const std::string& sysfs) {
  std::vector<PciAccelerator> accelerators;
  for (const std::filesystem::path folder : entries_of(sysfs + "/bus/pci/devices")) {
    const unsigned vendor = read_number(folder / "vendor");
    const unsigned model = read_number(folder / "device");
    if (const auto device_class = class_of(read_number(folder / "class") >> 16, vendor, model)) {
      std::error_code unbound;
      const std::string driver = std::filesystem::read_symlink(folder / "driver", unbound).filename();
      accelerators.push_back({folder.filename(), *device_class, vendor, model, driver});
    }
  }
  return accelerators;
}

}  // namespace triroute::worker
