// The main process's side: proxies for what a worker lists. Nothing here calls OpenCL.
#include <algorithm>

#include "backends/opencl/ability.hpp"
#include "backends/opencl/inventory.hpp"
#include "backends/opencl/opencl_worker.hpp"
#include "backends/worker/fingerprint.hpp"
#include "backends/worker/listing.hpp"
#include "backends/worker/proxy.hpp"
#include "device/candidates.hpp"
#include "io/surroundings.hpp"

namespace triroute {
namespace opencl {
namespace {

/// Of the variables that loaders and drivers read.
constexpr auto kSettingPrefixes = keywords("OCL", "OPENCL_", "CL_", "POCL_", "CUDA_", "NVIDIA_", "ROCR_", "HIP_",
                                           "HSA_", "GPU_", "ZE_", "NEO", "RUSTICL_", "LD_LIBRARY_PATH=", "LD_PRELOAD=");

/// A folder of .icd files that each name a driver's library; or one such file, or a library.
std::string driver_source() {
  return environment_value("OCL_ICD_VENDORS", environment_value("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors"));
}

std::string fingerprint(const std::string& executable) {
  std::string text = worker::file_fingerprint(executable) + worker::hardware_fingerprint() +
                     worker::environment_fingerprint(kSettingPrefixes) + worker::library_fingerprint("libOpenCL.so.1");
  std::vector<std::string> entries = entries_of(driver_source());
  entries.push_back(driver_source());
  for (const std::string& entry : entries) {
    text += worker::library_fingerprint(entry.ends_with(".icd") ? read_value(entry) : entry);
  }
  for (const std::string& library : path_list("OCL_ICD_FILENAMES")) text += worker::library_fingerprint(library);
  return text;
}

worker::Listing listing_of(const worker::WorkerCommand& command, bool refresh) {
  try {
    worker::Listing listing = worker::list_devices(command, fingerprint(command.argv.front()), refresh);
    if (listing.devices.empty() && listing.notices.empty()) {
      listing.notices.push_back(
          {"OpenCL", fmt::format("no OpenCL driver in {} offers a device", driver_source()),
           "install your GPU's OpenCL driver, or pocl-opencl-icd for the CPU; other CPU work runs "
           "without one"});
    }
    return listing;
  } catch (const Failure& failure) {
    return {.notices = {{"OpenCL", failure.what(),
                         fmt::format("repair or remove the faulty driver in {}, or set OCL_ICD_VENDORS to a folder "
                                     "with only the good .icd files",
                                     driver_source())}}};
  }
}

/// PoCL starts a thread for each core of the machine unless it is told otherwise, under a name that changed in 4.0.
worker::WorkerCommand held_to_cores(worker::WorkerCommand command, const Description& cpu, int cores) {
  const int threads = std::min<int>(cores, compute_units_of(cpu) * cpu.units.size());
  command.environment = {fmt::format("POCL_MAX_PTHREAD_COUNT={}", threads),
                         fmt::format("POCL_CPU_MAX_CU_COUNT={}", threads)};
  return command;
}

/// Whether a user's kernel is sure to be compiled there, which makes it worth starting the worker at once.
bool awaits_kernel(const Description& listed, std::span<const Job> jobs, bool is_only_device) {
  const auto names_it = [&](const Selector& selector) {
    return selects(selector.value, listed.device, listed.runtime);
  };
  return listed.runtime == kRuntime && (is_only_device || listed.device.device_class != DeviceClass::cpu) &&
         std::ranges::any_of(jobs, [&](const Job& job) {
           return job.work.kind() == Kind::kernel &&
                  (job.devices.empty() || std::ranges::any_of(job.devices, names_it));
         });
}

}  // namespace
}  // namespace opencl

Discovery discover_opencl(const DiscoveryOptions& options) {
  using namespace opencl;
  const worker::WorkerCommand command{std::string(kRuntime), {options.executable, std::string(kOpenclWorkerArgument)}};
  const worker::Listing listing = listing_of(command, options.refresh);
  Discovery discovery{.notices = listing.notices};
  for (const Description& listed : listing.devices) {
    const bool on_cpu = listed.device.device_class == DeviceClass::cpu;
    auto proxy = std::make_unique<WithAbility<worker::ProxyBackend>>(
        on_cpu ? held_to_cores(command, listed, options.cores) : command, listed, options.cpu);
    if (awaits_kernel(listed, options.jobs, listing.devices.size() == 1)) proxy->start_worker();
    discovery.backends.push_back(std::move(proxy));
  }
  return discovery;
}

}  // namespace triroute
