#include "backends/worker/listing.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include "backends/worker/connection.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"

namespace triroute::worker {
namespace {

constexpr std::size_t kSealSize = 16;
constexpr std::size_t kLargestCacheFile = std::size_t{16} << 20;

/// One for each host, since the nodes of a cluster share a home. Empty where there is no cache.
std::string cache_path(const WorkerCommand& command) {
  utsname host{};
  uname(&host);
  const std::string folder = cache_folder();
  return folder.empty() ? ""
                        : fmt::format("{}/devices/{}-{}", folder, command.runtime, to_hex(quick_hash(host.nodename)));
}

/// Differs where the content is damaged, and where it was made under another fingerprint.
std::string seal_of(std::string_view content, std::string_view fingerprint) {
  return to_hex(quick_hash(content, quick_hash(fingerprint)));
}

std::optional<Listing> recall(const std::string& path, std::string_view fingerprint) {
  try {
    const std::string file = read_text(path, kLargestCacheFile);
    std::string content = file.substr(std::min(kSealSize, file.size()));
    if (!file.starts_with(seal_of(content, fingerprint))) return std::nullopt;
    return Decoder(Bytes(std::move(content))).next<Listing>();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void remember(const std::string& path, std::string_view fingerprint, const Listing& listing) {
  std::string content;
  encode(listing, [&](std::size_t size) {
    content.resize(size);
    return reinterpret_cast<std::byte*>(content.data());
  });
  try {
    replace_file(path, seal_of(content, fingerprint) + content);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a cache that cannot be written only costs time
  }
}

}  // namespace

Listing list_devices(const WorkerCommand& command, std::string_view fingerprint, bool refresh) {
  const std::string path = cache_path(command);
  if (auto cached = refresh ? std::nullopt : recall(path, fingerprint)) return std::move(*cached);
  forget_devices(command);
  Connection connection(std::make_shared<WorkerProcess>(command), command.runtime);
  auto listing = connection.ask<Listing>(ListRequest{}, {"listing its devices", command.listing_limit});
  if (!path.empty()) remember(path, fingerprint, listing);
  return listing;
}

void forget_devices(const WorkerCommand& command) { unlink(cache_path(command).c_str()); }

std::string identity_of(const Description& description) {
  const Device& device = description.device;
  std::vector<std::string> facts{device.name, device.pci_address, device.uuid, description.driver};
  std::erase(facts, "");
  return fmt::format("{} ({})", device.id, join(facts));
}

}  // namespace triroute::worker
