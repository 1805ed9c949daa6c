#include "backends/worker/listing.hpp"

#include <sys/utsname.h>

#include "backends/worker/answer_cache.hpp"
#include "backends/worker/connection.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"

namespace triroute::worker {
namespace {

/// One for each host, since the nodes of a cluster share a home.
CachedAnswer cached_listing(const WorkerCommand& command, std::string_view fingerprint) {
  utsname host{};
  uname(&host);
  return {fmt::format("devices/{}-{}", command.runtime, to_hex(quick_hash(host.nodename))), fingerprint};
}

}  // namespace

Listing list_devices(const WorkerCommand& command, std::string_view fingerprint, bool refresh) {
  const CachedAnswer cached = cached_listing(command, fingerprint);
  if (auto known = refresh ? std::nullopt : cached.recall<Listing>()) return std::move(*known);
  cached.forget();
  Connection connection(std::make_shared<WorkerProcess>(command), command.runtime);
  auto listing = connection.ask<Listing>(ListRequest{}, {"listing its devices", command.listing_limit});
  cached.remember(listing);
  return listing;
}

void forget_devices(const WorkerCommand& command) { cached_listing(command, "").forget(); }

std::string identity_of(const Description& description) {
  const Device& device = description.device;
  std::vector<std::string> facts{device.name, device.pci_address, device.uuid, description.driver};
  std::erase(facts, "");
  return fmt::format("{} ({})", device.id, join(facts));
}

}  // namespace triroute::worker
