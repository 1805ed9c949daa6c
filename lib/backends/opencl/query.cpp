#include "backends/opencl/query.hpp"

#include <array>
#include <optional>

#include "backends/worker/pci.hpp"
#include "core/text.hpp"

namespace triroute::opencl {
namespace {

/// Queries of extensions, which older headers lack.
constexpr cl_device_info kKhrUuid = 0x106A, kKhrPciBusInfo = 0x410F;
constexpr cl_device_info kNvBus = 0x4008, kNvSlot = 0x4009, kNvDomain = 0x400A, kAmdTopology = 0x4037;

template <typename Value>
std::optional<Value> optional_info(const cl::Device& device, cl_device_info name) {
  Value value{};
  return clGetDeviceInfo(device(), name, sizeof value, &value, nullptr) == CL_SUCCESS ? std::optional(value)
                                                                                      : std::nullopt;
}

/// Drivers pad their strings with spaces and zeros.
std::string tidy(const std::string& text) { return std::string(trim(text.substr(0, text.find('\0')))); }

std::string pci_address(const cl::Device& device, cl_uint vendor) {
  const auto address = worker::pci_address;
  if (const auto info = optional_info<std::array<cl_uint, 4>>(device, kKhrPciBusInfo))
    return std::apply(address, *info);
  if (vendor == worker::kNvidia) {
    const auto bus = optional_info<cl_uint>(device, kNvBus);
    const auto slot = optional_info<cl_uint>(device, kNvSlot);
    if (bus && slot) return address(optional_info<cl_uint>(device, kNvDomain).value_or(0), *bus, *slot >> 3, *slot & 7);
  }
  if (vendor == worker::kAmdGraphics) {
    const auto bytes = optional_info<std::array<cl_uchar, 24>>(device, kAmdTopology);
    if (bytes) return address(0, (*bytes)[21], (*bytes)[22], (*bytes)[23]);
  }
  return {};
}

std::string uuid(const cl::Device& device, const std::string& name) {
  using Uuid = std::array<cl_uchar, 16>;
  const Uuid bytes = optional_info<Uuid>(device, kKhrUuid).value_or(Uuid{});
  return worker::card_uuid(std::as_bytes(std::span(bytes)), name);
}

std::vector<Precision> precisions(const cl::Device& device) {
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  std::vector<Precision> found{Precision::f32};
  if (extensions.find("cl_khr_fp64") != std::string::npos) found.insert(found.begin(), Precision::f64);
  if (extensions.find("cl_khr_fp16") != std::string::npos) found.push_back(Precision::f16);
  return found;
}

std::vector<Property> limits(const cl::Device& device) {
  const auto number = [](auto value) { return static_cast<std::int64_t>(value); };
  const auto yes_no = [](cl_bool value) { return value != CL_FALSE ? "yes" : "no"; };
  const std::vector<std::size_t> extents = device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>();
  return {
      {"version", tidy(device.getInfo<CL_DEVICE_VERSION>())},
      {"clock_mhz", number(device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>())},
      {"global_memory", number(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>())},
      {"local_memory", number(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>())},
      {"constant_memory", number(device.getInfo<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>())},
      {"max_work_group_size", number(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>())},
      {"max_work_item_sizes", fmt::format("{} x {} x {}", extents.at(0), extents.at(1), extents.at(2))},
      {"unified_memory", yes_no(device.getInfo<CL_DEVICE_HOST_UNIFIED_MEMORY>())},
      {"error_correction", yes_no(device.getInfo<CL_DEVICE_ERROR_CORRECTION_SUPPORT>())},
  };
}

UnitFacts facts_of(const cl::Device& handle, const std::string& platform) {
  UnitFacts unit{.platform = platform,
                 .driver = tidy(handle.getInfo<CL_DRIVER_VERSION>()),
                 .device = {.name = tidy(handle.getInfo<CL_DEVICE_NAME>())},
                 .vendor = handle.getInfo<CL_DEVICE_VENDOR_ID>(),
                 .compute_units = static_cast<int>(handle.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
                 .largest_buffer = static_cast<std::int64_t>(handle.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
                 .precisions = precisions(handle),
                 .limits = limits(handle)};
  if (is_cpu(handle)) return unit;
  unit.device.device_class = DeviceClass::gpu;
  unit.device.memory = handle.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>();
  unit.device.pci_address = pci_address(handle, unit.vendor);
  unit.device.uuid = uuid(handle, unit.device.name);
  return unit;
}

std::optional<Notice> why_unusable(const cl::Device& handle, const std::string& platform) {
  const std::string subject = fmt::format("{} ({})", tidy(handle.getInfo<CL_DEVICE_NAME>()), platform);
  if ((handle.getInfo<CL_DEVICE_TYPE>() & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == 0) {
    return Notice{subject, "this OpenCL device is neither a CPU nor a GPU", "run its maker's tool as a command job"};
  }
  if (handle.getInfo<CL_DEVICE_AVAILABLE>() == CL_FALSE) {
    return Notice{subject, "its driver says that it is unavailable",
                  "see whether another process holds it exclusively"};
  }
  if (handle.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() == CL_FALSE ||
      handle.getInfo<CL_DEVICE_OPENCL_C_VERSION>() < "OpenCL C 1.2") {
    return Notice{subject, "its driver cannot compile OpenCL C 1.2", "install a newer driver"};
  }
  return std::nullopt;
}

void survey_platform(const cl::Platform& platform, const std::string& name, Survey& survey) {
  std::vector<cl::Device> handles;
  platform.getDevices(CL_DEVICE_TYPE_ALL, &handles);
  for (const cl::Device& handle : handles) {
    if (auto notice = why_unusable(handle, name)) {
      survey.notices.push_back(std::move(*notice));
    } else {
      survey.units.push_back(facts_of(handle, name));
      survey.handles.push_back(handle);
    }
  }
}

}  // namespace

Survey survey_drivers() {
  Survey survey;
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) == CL_PLATFORM_NOT_FOUND_KHR) return survey;
  std::vector<cl::Platform> platforms;
  on_device("this machine", [&] { cl::Platform::get(&platforms); });
  for (const cl::Platform& platform : platforms) {
    std::string name = "an OpenCL platform";
    try {
      name = tidy(platform.getInfo<CL_PLATFORM_NAME>());
      survey_platform(platform, name, survey);
    } catch (const cl::Error& error) {
      if (error.err() != CL_DEVICE_NOT_FOUND) survey.notices.push_back({name, describe(error), "reinstall its driver"});
    }
  }
  return survey;
}

}  // namespace triroute::opencl
