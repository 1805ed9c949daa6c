// triroute-openvino CORES. It must not link protobuf: with a second copy in the process, OpenVINO cannot read a model.
#include <algorithm>
#include <cstdlib>
#include <openvino/core/version.hpp>
#include <openvino/runtime/intel_npu/properties.hpp>

#include "backends/openvino/ability.hpp"
#include "backends/openvino/worker/network.hpp"
#include "backends/openvino/worker/program.hpp"
#include "backends/worker/pci.hpp"
#include "backends/worker/server.hpp"
#include "core/text.hpp"

namespace triroute::openvino {
namespace {

/// One item is copied while another is computed.
constexpr int kNpuSlots = 2;

class DeviceBackend final : public Backend {
 public:
  explicit DeviceBackend(Description description) : description_(std::move(description)) {}

  const Description& describe() const override { return description_; }

  Support supports(const Work& work, Precision precision, int cores) const override {
    return support_of(description_, work, precision, cores);
  }

  Prepared prepare(const Work& work, const ProgramOptions& options) override {
    return {make_program(work, description_.device, options)};
  }

  std::vector<SupportEntry> support_list(const Work* work) const override {
    try {
      return Network(*work).support_on(description_.device);
    } catch (const ov::Exception& exception) {
      throw Error("OpenVINO cannot take it: {}", gist_of(exception));
    }
  }

 private:
  Description description_;
};

/// Older drivers lack some properties.
template <typename Value, ov::PropertyMutability kMutability>
std::optional<Value> npu_property(const ov::Property<Value, kMutability>& property) {
  try {
    return core().get_property("NPU", property);
  } catch (const ov::Exception&) {
    return std::nullopt;
  }
}

Description describe_plugin(Device device) {
  device.name = trim(core().get_property(plugin_for(device), ov::device::full_name));
  const std::string build = ov::get_openvino_version().buildNumber;
  return {device, std::string(kRuntime), build.substr(0, build.find('-'))};
}

Description describe_cpu(int cores) {
  Description description = describe_plugin({.id = "cpu", .slots = cores});
  const std::vector<std::string> native = core().get_property("CPU", ov::device::capabilities);
  for (const auto& [precision, name] :
       {std::pair(Precision::f32, "FP32"), {Precision::bf16, "BF16"}, {Precision::f16, "FP16"}}) {
    if (std::ranges::count(native, name) > 0) description.precisions.push_back(precision);
  }
  return description;
}

Description describe_npu() {
  Description description = describe_plugin({.id = "npu0", .device_class = DeviceClass::npu, .slots = kNpuSlots});
  description.precisions = {Precision::f16};
  description.device.memory = npu_property(ov::intel_npu::device_total_mem_size).value_or(0);
  if (const auto pci = npu_property(ov::device::pci_info)) {
    description.device.pci_address = worker::pci_address(pci->domain, pci->bus, pci->device, pci->function);
  }
  if (const auto version = npu_property(ov::intel_npu::driver_version))
    description.driver += fmt::format(", NPU driver {}", *version);
  if (const auto architecture = npu_property(ov::device::architecture))
    description.units = {{{"architecture", *architecture}}};
  return description;
}

Discovery discover(int cores) {
  Discovery discovery;
  try {
    discovery.backends.push_back(std::make_unique<DeviceBackend>(describe_cpu(cores)));
    if (!npu_property(ov::available_devices).value_or(std::vector<std::string>()).empty())
      discovery.backends.push_back(std::make_unique<DeviceBackend>(describe_npu()));
  } catch (const ov::Exception& exception) {
    discovery.notices.push_back({"OpenVINO", gist_of(exception), "install OpenVINO, and the NPU's driver, again"});
  }
  return discovery;
}

}  // namespace
}  // namespace triroute::openvino

int main(int argc, char** argv) {
  const int cores = argc > 1 ? std::max(1, std::atoi(argv[1])) : 1;
  return triroute::worker::serve([cores] { return triroute::openvino::discover(cores); }, nullptr);
}
