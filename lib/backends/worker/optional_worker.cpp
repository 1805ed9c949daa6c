#include "backends/worker/optional_worker.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "backends/worker/fingerprint.hpp"
#include "backends/worker/protocol.hpp"

namespace triroute::worker {

OptionalWorker::OptionalWorker(std::string_view runtime, std::string_view title, const DiscoveryOptions& options)
    : title_(title), options_(options), command_{.runtime = std::string(runtime)} {
  const std::filesystem::path folder = std::filesystem::path(options.executable).parent_path();
  for (const std::filesystem::path& place : {folder, folder.parent_path() / "libexec/triroute"}) {
    const std::string path = place / fmt::format("triroute-{}", runtime);
    if (!installed() && access(path.c_str(), X_OK) == 0) command_.argv = {path, std::to_string(options.cores)};
  }
}

bool OptionalWorker::is_asked_for(std::string_view word) const {
  const auto has_word = [&](const Selector& selector) { return selector.value.find(word) != std::string::npos; };
  return std::ranges::any_of(options_.jobs, [&](const Job& job) {
    return std::ranges::any_of(job.devices, has_word) || std::ranges::any_of(job.fallback, has_word);
  });
}

Notice OptionalWorker::absence(std::string_view purpose) const {
  return {title_, fmt::format("its worker, which {}, is not installed", purpose),
          fmt::format("run `scripts/build-worker {0}` in triroute's source, and keep triroute-{0} beside the binary",
                      command_.runtime)};
}

Listing OptionalWorker::list(std::span<const std::string_view> settings,
                             std::span<const std::string_view> libraries) const {
  std::string fingerprint = build_fingerprint() + hardware_fingerprint() + environment_fingerprint(settings) +
                            environment_fingerprint(keywords("LD_LIBRARY_PATH=", "LD_PRELOAD="));
  for (const std::string_view library : libraries) fingerprint += library_fingerprint(std::string(library));
  try {
    return list_devices(command_, fingerprint, options_.refresh);
  } catch (const Failure& failure) {
    return {.notices = {{title_, failure.what(),
                         fmt::format("build it again with `scripts/build-worker {}`, or remove {}", command_.runtime,
                                     command_.argv.front())}}};
  }
}

std::string OptionalWorker::build_fingerprint() const {
  return file_fingerprint(options_.executable) + file_fingerprint(command_.argv.front());
}

}  // namespace triroute::worker
