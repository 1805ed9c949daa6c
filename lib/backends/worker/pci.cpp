#include "backends/worker/pci.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "backends/worker/system_files.hpp"
#include "io/file.hpp"

namespace triroute::worker {
namespace {

constexpr unsigned kAmdGraphics = 0x1002, kAmd = 0x1022;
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

struct GpuVendor {
  unsigned id;
  std::string_view name;
  std::string_view kernel_driver;  ///< how to get one
  std::string_view opencl_driver;
  const char* visibility;  ///< the variable that hides its cards
};

constexpr std::array kGpuVendors{
    GpuVendor{kNvidia, "NVIDIA",
              "install NVIDIA's own driver (Debian: nvidia-driver; Ubuntu: `ubuntu-drivers install`)",
              "install NVIDIA's OpenCL driver (Debian: nvidia-opencl-icd; Ubuntu: libnvidia-compute-VERSION); in a "
              "container, pass the GPU in and put libnvidia-opencl.so.1 in /etc/OpenCL/vendors/nvidia.icd",
              "CUDA_VISIBLE_DEVICES"},
    GpuVendor{
        kAmdGraphics, "AMD", "load the amdgpu module and its firmware",
        "install ROCm's OpenCL runtime, or mesa-opencl-icd with RUSTICL_ENABLE=radeonsi, and join the group render",
        "ROCR_VISIBLE_DEVICES"},
    GpuVendor{kIntel, "Intel", "load the i915 or xe module and its firmware",
              "install intel-opencl-icd, and join the group render", "ZE_AFFINITY_MASK"},
};
constexpr GpuVendor kOtherVendor{0, "", "install its maker's kernel driver", "install its maker's OpenCL driver", ""};

const GpuVendor& vendor_of(const PciAccelerator& found) {
  const auto known = std::ranges::find(kGpuVendors, found.vendor == kAmd ? kAmdGraphics : found.vendor, &GpuVendor::id);
  return known != kGpuVendors.end() ? *known : kOtherVendor;
}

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

/// The database has a line for each vendor, followed by a tab-indented line for each of its models.
std::string model_name(std::string_view database, const PciAccelerator& found) {
  const std::string wanted = fmt::format("\t{:04x}  ", found.model);
  std::size_t start = database.find(fmt::format("\n{:04x}  ", found.vendor));
  while (start != std::string_view::npos && (start = database.find('\n', start + 1)) != std::string_view::npos) {
    const std::string_view line = database.substr(start + 1, database.find('\n', start + 1) - start - 1);
    if (line.starts_with(wanted)) return std::string(line.substr(wanted.size()));
    if (!line.starts_with('\t') && !line.starts_with('#')) break;
  }
  return fmt::format("{} {:04x}:{:04x}", found.device_class == DeviceClass::gpu ? "GPU" : "NPU", found.vendor,
                     found.model);
}

Notice notice_for(const PciAccelerator& found, std::string_view database) {
  const GpuVendor& vendor = vendor_of(found);
  const std::string subject = fmt::format("{}{}{} at {}", vendor.name, vendor.name.empty() ? "" : " ",
                                          model_name(database, found), found.address);
  if (found.device_class == DeviceClass::npu && found.vendor == kIntel) {
    if (found.kernel_driver.empty())
      return {subject, "no kernel driver is bound to it", "load the intel_vpu module and its firmware"};
    return {subject, "OpenVINO does not list it",
            "install Intel's linux-npu-driver and Level Zero's loader, and join the group render"};
  }
  if (found.device_class == DeviceClass::npu) {
    return {subject, "triroute has no runtime for this maker's NPUs",
            "run its maker's tool as a command job, or plan for it on a simulated machine (--machine)"};
  }
  if (found.kernel_driver == "vfio-pci") {
    return {subject, "it is reserved for a virtual machine", "unbind it from vfio-pci to use it here"};
  }
  if (found.kernel_driver.empty() || found.kernel_driver == "nouveau") {
    return {subject, "no kernel driver for computing is bound to it", std::string(vendor.kernel_driver)};
  }
  if (const char* visible = std::getenv(vendor.visibility)) {
    return {subject, fmt::format("no OpenCL driver lists it, and {} is \"{}\"", vendor.visibility, visible),
            fmt::format("unset {}, or else {}", vendor.visibility, vendor.opencl_driver)};
  }
  return {subject, "no OpenCL driver lists it",
          fmt::format("{}; `triroute probe` then looks again", vendor.opencl_driver)};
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

std::vector<Notice> unreached_notices(std::vector<PciAccelerator> present, std::span<const Reached> reached,
                                      const std::string& pci_ids) {
  std::erase_if(present, [&](const PciAccelerator& found) {
    return std::ranges::count(reached, found.address, &Reached::pci_address) > 0;
  });
  for (const Reached& device : reached) {
    const auto match = std::ranges::find_if(present, [&](const PciAccelerator& found) {
      return found.device_class == device.device_class && found.vendor == device.vendor && !found.kernel_driver.empty();
    });
    if (device.pci_address.empty() && match != present.end()) present.erase(match);
  }
  const Bytes database = !present.empty() && access(pci_ids.c_str(), R_OK) == 0 ? read_file(pci_ids) : Bytes();
  std::vector<Notice> notices;
  notices.reserve(present.size());
  for (const PciAccelerator& found : present) notices.push_back(notice_for(found, database.view()));
  return notices;
}

}  // namespace triroute::worker
