// What to tell a user about an accelerator that no runtime reaches.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backends/worker/pci.hpp"
#include "io/file.hpp"

namespace triroute::worker {
namespace {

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
