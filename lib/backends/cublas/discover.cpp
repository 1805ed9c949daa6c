#include "backends/cublas/discover.hpp"

#include <algorithm>

#include "backends/cublas/ability.hpp"
#include "backends/worker/optional_worker.hpp"
#include "backends/worker/proxy.hpp"

namespace triroute {
namespace cublas {
namespace {

/// Drivers differ on whether a slice's UUID starts with GPU- or MIG-.
bool same_uuid(const Device& one, const Device& other) {
  return one.uuid.size() > 4 && other.uuid.size() > 4 && one.uuid.substr(4) == other.uuid.substr(4);
}

bool same_address(const Device& one, const Device& other) {
  return !one.pci_address.empty() && one.pci_address == other.pci_address;
}

bool could_use_a_card(const Job& job) {
  return job.work.kind() == Kind::matmul || !job.devices.empty() || (job.command() != nullptr && job.command()->uses);
}

}  // namespace

std::vector<std::optional<Device>> identify(std::span<const Device> cards, std::span<const Device> gpus) {
  std::vector<std::optional<Device>> identities(cards.size());
  std::vector<Device> unclaimed(gpus.begin(), gpus.end());
  // Slices of one card share its address, so UUIDs have the first say.
  for (const auto same : {same_uuid, same_address}) {
    for (std::size_t i = 0; i < cards.size(); ++i) {
      const auto match = std::ranges::find_if(unclaimed, [&](const Device& gpu) { return same(cards[i], gpu); });
      if (identities[i] || match == unclaimed.end()) continue;
      identities[i] = std::move(*match);
      unclaimed.erase(match);
    }
  }
  std::size_t number = gpus.size();
  for (std::size_t i = 0; i < cards.size(); ++i) {
    const auto may_be_it = [&](const Device& gpu) { return gpu.pci_address.empty() && gpu.name == cards[i].name; };
    if (identities[i] || std::ranges::any_of(unclaimed, may_be_it)) continue;
    identities[i] = cards[i];
    identities[i]->id = fmt::format("gpu{}", number++);
  }
  return identities;
}

}  // namespace cublas

Discovery discover_cublas(const DiscoveryOptions& options, std::span<const Device> gpus, bool has_nvidia_card) {
  using namespace cublas;
  const worker::OptionalWorker program(kRuntime, "cuBLAS", options);
  if (!program.installed()) {
    if (!has_nvidia_card && !program.is_asked_for(kRuntime)) return {};
    return {.notices = {program.absence("runs matrix products on NVIDIA's tensor cores")}};
  }
  if (!options.refresh && !has_nvidia_card && std::ranges::none_of(options.jobs, could_use_a_card)) return {};

  const worker::Listing listing = program.list(
      keywords("CUDA_", "NVIDIA_"), keywords("libcuda.so.1", "libcublas.so.13", "libcublas.so.12", "libcublas.so.11"));
  Discovery discovery{.notices = listing.notices};
  std::vector<Device> cards;
  std::ranges::transform(listing.devices, std::back_inserter(cards), &Description::device);
  const std::vector<std::optional<Device>> identities = identify(cards, gpus);
  for (std::size_t i = 0; i < cards.size(); ++i) {
    if (identities[i]) {
      discovery.backends.push_back(
          std::make_unique<WithAbility<worker::ProxyBackend>>(program.command(), listing.devices[i], *identities[i]));
    } else {
      discovery.notices.push_back({fmt::format("{} at {}", cards[i].name, cards[i].pci_address),
                                   "OpenCL lists such a card with no address, so cuBLAS might count it twice",
                                   "install NVIDIA's own OpenCL driver"});
    }
  }
  return discovery;
}

}  // namespace triroute
