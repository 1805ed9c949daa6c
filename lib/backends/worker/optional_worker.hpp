// A runtime whose worker is an executable of its own, which may not be installed.
#pragma once

#include <span>

#include "backends/worker/listing.hpp"

namespace triroute::worker {

class OptionalWorker {
 public:
  /// Looks for triroute-RUNTIME beside the binary, then in ../libexec/triroute. `title` is the runtime's name in prose.
  OptionalWorker(std::string_view runtime, std::string_view title, const DiscoveryOptions& options);

  bool installed() const { return !command_.argv.empty(); }
  const WorkerCommand& command() const { return command_; }

  /// Whether any job's `devices` or `fallback` has `word` in it.
  bool is_asked_for(std::string_view word) const;

  /// How to get it, and what would be gained.
  Notice absence(std::string_view purpose) const;

  /// A worker that cannot start, crashes or hangs is a notice. The list is made again where a variable that starts with
  /// one of `settings` changes, or one of `libraries`.
  Listing list(std::span<const std::string_view> settings, std::span<const std::string_view> libraries) const;

  /// Changes with either executable.
  std::string build_fingerprint() const;

 private:
  std::string title_;
  const DiscoveryOptions& options_;
  WorkerCommand command_;
};

}  // namespace triroute::worker
