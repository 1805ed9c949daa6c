// Preloaded into the OpenVINO worker, this makes OpenVINO's CPU device answer to the name NPU as well.
//
// STUB_NPU_LACKS   a type of operation that `query_model` leaves out
// STUB_NPU_STRAYS  when set, compiled models say where they really are
#include <dlfcn.h>

#include <cstdlib>
#include <openvino/runtime/core.hpp>

namespace {

/// Calls OpenVINO's own form of the member function that calls this.
template <typename Result, typename... Arguments>
[[gnu::noinline]] Result original(const void* self, const Arguments&... arguments) {
  Dl_info caller{};
  dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<Result (*)(const void*, const Arguments&...)>(dlsym(RTLD_NEXT, caller.dli_sname))(
      self, arguments...);
}

std::string really(const std::string& device) { return device == "NPU" ? "CPU" : device; }

/// A worker serves one device.
bool compiled_for_npu = false;

}  // namespace

ov::Any ov::Core::get_property(const std::string& device, const std::string& name, const AnyMap& arguments) const {
  if (device == "NPU" && name == device::full_name.name()) return std::string("Stub NPU");
  if (device == "NPU" && name == device::pci_info.name()) return device::PCIInfo{0, 0, 11, 0};
  return original<Any>(this, really(device), name, arguments);
}

ov::SupportedOpsMap ov::Core::query_model(const std::shared_ptr<const Model>& model, const std::string& device,
                                          const AnyMap& properties) const {
  auto supported = original<SupportedOpsMap>(this, model, really(device), properties);
  const char* lacked = std::getenv("STUB_NPU_LACKS");
  for (const std::shared_ptr<Node>& node : model->get_ops()) {
    if (device == "NPU" && lacked != nullptr && std::string_view(lacked) == node->get_type_name())
      supported.erase(node->get_friendly_name());
  }
  return supported;
}

ov::CompiledModel ov::Core::compile_model(const std::shared_ptr<const Model>& model, const std::string& device,
                                          const AnyMap& properties) {
  compiled_for_npu = device == "NPU";
  return original<CompiledModel>(this, model, really(device), properties);
}

ov::Any ov::CompiledModel::get_property(const std::string& name) const {
  if (compiled_for_npu && name == execution_devices.name() && std::getenv("STUB_NPU_STRAYS") == nullptr)
    return std::string("NPU");
  return original<Any>(this, name);
}
