#include "energy/find_meters.hpp"

#include <algorithm>
#include <initializer_list>

#include "core/text.hpp"
#include "energy/meters/nvml.hpp"
#include "energy/meters/sysfs.hpp"
#include "io/surroundings.hpp"

namespace triroute {
namespace {

using Finder = std::function<std::optional<Meter>()>;

/// The first that can be read; else the first that is there, for its problem and fix.
std::optional<Meter> first_readable(std::initializer_list<Finder> finders) {
  std::optional<Meter> closed;
  for (const Finder& find : finders) {
    std::optional<Meter> meter = find();
    if (meter && meter->present()) return meter;
    if (!closed) closed = std::move(meter);
  }
  return closed;
}

std::optional<Meter> rapl_meter(const std::string& sysfs, meters::RaplPart part) {
  return first_readable(
      {[&] { return meters::powercap_meter(sysfs, part); }, [&] { return meters::perf_meter(sysfs, part); }});
}

std::optional<Meter> apu_meter(const std::string& sysfs) {
  for (const std::string& folder : entries_of(sysfs + "/bus/pci/drivers/amdgpu")) {
    if (meters::is_apu(folder)) return meters::hwmon_meter(folder);
  }
  return std::nullopt;
}

std::string pci_folder(const Device& device, const std::string& sysfs) {
  return fmt::format("{}/bus/pci/devices/{}", sysfs, device.pci_address.empty() ? "none" : device.pci_address);
}

/// Virtual machines and containers may show no PCI bus, so the name has to do there.
bool made_by(const Device& device, const std::string& sysfs, std::string_view vendor_id,
             std::initializer_list<std::string_view> brands) {
  const std::string vendor = read_value(pci_folder(device, sysfs) + "/vendor");
  const std::string name = lowercase(device.name);
  const auto names = [&](std::string_view brand) { return name.find(brand) != std::string::npos; };
  return vendor.empty() ? std::ranges::any_of(brands, names) : vendor == vendor_id;
}

/// Intel's NPU, or its graphics, which always has this address.
bool on_intel_package(const Device& device, const std::string& sysfs) {
  return (device.device_class == DeviceClass::npu || device.pci_address == "0000:00:02.0") &&
         made_by(device, sysfs, "0x8086", {"intel"});
}

bool on_jetson(const Device& device, const std::string& sysfs) {
  return (device.pci_address.empty() || device.pci_address.starts_with("0000:00:00")) && meters::jetson_meter(sysfs);
}

}  // namespace

Meter find_cpu_meter(const std::string& sysfs) {
  return first_readable({[&] { return rapl_meter(sysfs, meters::RaplPart::processor); },
                         [&] { return meters::jetson_meter(sysfs); }, [&] { return apu_meter(sysfs); }})
      .value_or(no_meter("the kernel shows no energy counter, as is usual in virtual machines and containers",
                         "on an Intel or AMD host, sudo modprobe intel_rapl_msr"));
}

Meter find_accelerator_meter(const Device& device, std::span<const Device> all, const std::string& sysfs,
                             const std::string& executable) {
  if (on_jetson(device, sysfs)) return *meters::jetson_meter(sysfs);
  if (on_intel_package(device, sysfs)) {
    if (device.device_class == DeviceClass::gpu)
      return rapl_meter(sysfs, meters::RaplPart::graphics).value_or(no_meter("RAPL has no zone for it"));
    return meters::npu_telemetry_meter(sysfs).value_or(
        no_meter("the kernel shows no telemetry of a known layout", "sudo modprobe pmt_telemetry"));
  }
  if (device.pci_address.empty() && device.uuid.empty())
    return no_meter("its driver tells no PCI address or UUID to find a meter by");
  if (made_by(device, sysfs, "0x10de", {"nvidia", "geforce", "quadro", "tesla"}))
    return meters::nvml_meter(device, executable);
  if (!device.pci_address.empty() && std::ranges::count(all, device.pci_address, &Device::pci_address) > 1)
    return no_meter("it is one part of a card, whose meter covers all of it");
  return meters::hwmon_meter(pci_folder(device, sysfs)).value_or(no_meter("its driver shows no meter"));
}

bool shares_cpu_package(const Device& device, const std::string& sysfs) {
  return on_intel_package(device, sysfs) || meters::is_apu(pci_folder(device, sysfs)) || on_jetson(device, sysfs);
}

}  // namespace triroute
