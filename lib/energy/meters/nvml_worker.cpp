// The worker's side. The signatures and codes are those of nvml.h, which the build does not need.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "backends/worker/channel.hpp"
#include "backends/worker/protocol.hpp"
#include "energy/meters/nvml.hpp"
#include "energy/meters/nvml_protocol.hpp"

namespace triroute {
namespace {

constexpr const char* kLibrary = "libnvidia-ml.so.1";
enum NvmlCode {
  kSuccess = 0,
  kNotSupported = 3,
  kNoPermission = 4,
  kNotFound = 6,
  kDriverNotLoaded = 9,
  kFunctionNotFound = 13,
  kVersionMismatch = 18,
};

std::string fix_for(int code) {
  if (code == kNoPermission) return "give this user access to /dev/nvidia*, often by the group video";
  if (code == kDriverNotLoaded) return "sudo modprobe nvidia";
  if (code == kVersionMismatch) return "reboot, to load the driver that was installed";
  return {};
}

class NvmlCard {
 public:
  explicit NvmlCard(const worker::NvmlQuestion& card) : library_(dlopen(kLibrary, RTLD_NOW)) {
    if (library_ == nullptr) {
      opened_ = {.problem = fmt::format("cannot load NVML: {}", dlerror()),
                 .fix =
                     "install the driver's NVML library (Debian: libnvidia-ml1); in a container, add utility to "
                     "NVIDIA_DRIVER_CAPABILITIES"};
      return;
    }
    if (failed(opened_, "start", call("nvmlInit_v2")) || failed(opened_, "find this card", find(card))) return;
    opened_.ecc = mode("nvmlDeviceGetEccMode");
    opened_.mig = mode("nvmlDeviceGetMigMode");
    unsigned long long energy = 0;
    const int code = call("nvmlDeviceGetTotalEnergyConsumption", handle_, &energy);
    opened_.gauge = code == kNotSupported || code == kFunctionNotFound;
  }

  worker::NvmlAnswer read() const {
    worker::NvmlAnswer answer = opened_;
    if (!answer.problem.empty()) return answer;
    unsigned long long energy = 0;
    unsigned power = 0;
    failed(answer, "read this card",
           answer.gauge ? call("nvmlDeviceGetPowerUsage", handle_, &power)
                        : call("nvmlDeviceGetTotalEnergyConsumption", handle_, &energy));
    answer.count = answer.gauge ? power : energy;
    return answer;
  }

 private:
  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const {
    auto* const function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    return function != nullptr ? function(arguments...) : kFunctionNotFound;
  }

  bool failed(worker::NvmlAnswer& answer, std::string_view to_do, int code) const {
    if (code == kSuccess) return false;
    auto* const describe = reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
    answer.problem =
        fmt::format("NVML cannot {}: {} ({})", to_do, describe != nullptr ? describe(code) : "error", code);
    answer.fix = fix_for(code);
    return true;
  }

  /// Never by index: NVML, CUDA and OpenCL each have an order of their own.
  int find(const worker::NvmlQuestion& card) {
    int code = kNotFound;
    if (card.uuid.starts_with("GPU-")) code = call("nvmlDeviceGetHandleByUUID", card.uuid.c_str(), &handle_);
    if (code == kSuccess || card.pci_address.empty()) return code;
    return call("nvmlDeviceGetHandleByPciBusId_v2", card.pci_address.c_str(), &handle_);
  }

  std::optional<bool> mode(const char* query) const {
    unsigned current = 0;
    unsigned pending = 0;
    return call(query, handle_, &current, &pending) == kSuccess ? std::optional(current != 0) : std::nullopt;
  }

  void* library_;
  void* handle_ = nullptr;
  worker::NvmlAnswer opened_;
};

}  // namespace

int serve_nvml_worker() {
  try {
    std::optional<worker::Packet> packet = worker::receive_packet(Descriptor(worker::kControlDescriptor));
    if (!packet) return 0;
    worker::Channel channel(std::move(packet->attached));
    std::optional<NvmlCard> card;
    while (const auto question = channel.receive<worker::NvmlQuestion>()) {
      if (!card) card.emplace(*question);
      channel.send(card->read());
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "%s; triroute starts its workers itself\n", error.what());
    return static_cast<int>(Verdict::invalid);
  }
  std::_Exit(0);  // the driver's exit handlers may hang
}

}  // namespace triroute
