// triroute-cublas: a back end for each card that CUDA lists.
#include <algorithm>
#include <cstdlib>

#include "backends/cublas/ability.hpp"
#include "backends/cublas/worker/program.hpp"
#include "backends/cublas/worker/roofline.hpp"
#include "backends/worker/pci.hpp"
#include "backends/worker/server.hpp"

namespace triroute::cublas {
namespace {

/// One chunk is copied while another is computed.
constexpr int kGpuSlots = 2;

/// The compute capability, as 10 * major + minor, from which a card has instructions for each precision.
constexpr std::array<std::pair<Precision, int>, 6> kArrivals{{{Precision::f64, 0},
                                                              {Precision::f32, 0},
                                                              {Precision::tf32, 80},
                                                              {Precision::bf16, 80},
                                                              {Precision::f16, 50},
                                                              {Precision::i8, 61}}};
constexpr int kFirstWithTensorCores = 70;

class CardBackend final : public WithAbility<Backend> {
 public:
  CardBackend(CUdevice device, Description description) : device_(device), description_(std::move(description)) {}

  const Description& describe() const override { return description_; }

  Prepared prepare(const Work& work, const ProgramOptions& options) override {
    return {make_program(card(), work, options)};
  }

  std::optional<Roofline> measure(int /*cores*/) override { return measure_roofline(card(), description_.precisions); }

 private:
  /// A context takes time and memory, so only the card that this worker serves gets one.
  Card& card() {
    const std::lock_guard lock(mutex_);
    if (!card_) card_.emplace(device_);
    return *card_;
  }

  CUdevice device_;
  Description description_;
  std::mutex mutex_;
  std::optional<Card> card_;
};

std::string versions() {
  int driver = 0;
  CUDA_CALL(cuDriverGetVersion, &driver);
  const auto part = [](libraryPropertyType which) {
    int value = 0;
    CUDA_CALL(cublasGetProperty, which, &value);
    return value;
  };
  return fmt::format("{}.{}.{}, CUDA driver {}.{}", part(MAJOR_VERSION), part(MINOR_VERSION), part(PATCH_LEVEL),
                     driver / 1000, driver % 1000 / 10);
}

/// Its id is left to the main process, which knows what other runtimes call the card.
Description describe_card(CUdevice device) {
  const auto attribute = [device](CUdevice_attribute which) {
    int value = 0;
    CUDA_CALL(cuDeviceGetAttribute, &value, which, device);
    return value;
  };
  std::array<char, 256> name{};
  CUDA_CALL(cuDeviceGetName, name.data(), name.size() - 1, device);
  std::size_t memory = 0;
  CUDA_CALL(cuDeviceTotalMem, &memory, device);
  CUuuid uuid{};
  CUDA_CALL(cuDeviceGetUuid, &uuid, device);
  Description description{
      {"gpu", DeviceClass::gpu, name.data(), kGpuSlots, memory,
       worker::pci_address(attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID), attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                           attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID), 0),
       worker::card_uuid(std::as_bytes(std::span(uuid.bytes)), name.data())},
      std::string(kRuntime),
      versions()};

  const int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const int minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  for (const auto& [precision, arrival] : kArrivals) {
    if (10 * major + minor >= arrival) description.precisions.push_back(precision);
  }
  const bool tensor_cores =
      10 * major + minor >= kFirstWithTensorCores && description.device.name.find("GTX") == std::string::npos;
  description.units = {{{"compute_capability", fmt::format("{}.{}", major, minor)},
                        {"compute_units", attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)},
                        {std::string(kTensorCoresProperty), tensor_cores ? "yes" : "no"},
                        {"error_correction", attribute(CU_DEVICE_ATTRIBUTE_ECC_ENABLED) != 0 ? "yes" : "no"}}};
  return description;
}

Discovery discover() {
  Discovery discovery;
  if (!load_driver()) return discovery;
  const char* fix = "see whether `nvidia-smi` works, and reinstall NVIDIA's driver if not";
  try {
    const CUresult started = CUDA_FUNCTION(cuInit)(0);
    if (started == CUDA_ERROR_NO_DEVICE) return discovery;
    check(started, "cuInit");
    int count = 0;
    CUDA_CALL(cuDeviceGetCount, &count);
    fix = "install cuBLAS, from the CUDA toolkit or the wheel nvidia-cublas, and put its folder in LD_LIBRARY_PATH";
    if (count > 0) load_cublas();
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      CUdevice device = 0;
      CUDA_CALL(cuDeviceGet, &device, ordinal);
      discovery.backends.push_back(std::make_unique<CardBackend>(device, describe_card(device)));
    }
  } catch (const Error& error) {
    discovery.notices.push_back({"cuBLAS", error.what(), fix});
  }
  // CUDA's own order is by speed, or by an environment variable.
  std::ranges::sort(discovery.backends, {}, [](const std::unique_ptr<Backend>& backend) {
    return std::tie(backend->describe().device.pci_address, backend->describe().device.uuid);
  });
  return discovery;
}

}  // namespace
}  // namespace triroute::cublas

int main() {
  // Each would change the arithmetic from the one that the route is said to have.
  for (const char* name :
       {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"})
    unsetenv(name);
  return triroute::worker::serve(triroute::cublas::discover, nullptr);
}
