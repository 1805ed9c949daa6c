// Which routes each job may take, and why it may not take the others.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "device/backend.hpp"
#include "work/job.hpp"

namespace triroute {

/// A job on one device, runtime and precision.
struct Candidate {
  int job = 0;
  int device = 0;
  Backend* backend = nullptr;
  Precision precision = Precision::f32;
  Support support;
  int holds = -1;         ///< the accelerator that a command `uses`
  bool allowed = true;    ///< by `devices`
  bool fallback = false;  ///< may take over from a device that fails
  bool verified = false;  ///< computes differently from the reference route

  const std::string& runtime() const { return backend->describe().runtime; }
};

struct Exclusion {
  int device = 0;
  std::string runtime;
  std::string reason;
  enum class Cause { not_allowed, other_kind, unsupported } cause = Cause::not_allowed;
};

struct JobRouting {
  std::vector<int> candidates;
  std::vector<Exclusion> exclusions;
  Backend* reference = nullptr;  ///< nothing for work that is never verified
};

struct Routing {
  std::vector<Device> devices;
  std::vector<Candidate> candidates;
  std::vector<JobRouting> jobs;
  /// One for each job that has nowhere to run: the job, the device, the operation and the reason.
  std::vector<std::pair<int, std::string>> refusals;

  /// "gpu0/opencl", with the precision where it is narrowed and the accelerator that it holds.
  std::string label(int candidate) const;
};

/// The distinct devices, in the order of their first back ends.
std::vector<Device> devices_of(std::span<Backend* const> backends);

/// Throws Invalid for a word that is no class, runtime or device. A device such as gpu1 may be absent from this
/// machine.
void check_selector(const Selector& selector, std::span<const Device> devices);

bool selects(std::string_view selector, const Device& device, std::string_view runtime);

/// What `supports` says, with the driver's own word where that is provisional. Throws Invalid as `vet` does.
Support vetted_support(const Backend& backend, const Work& work, Precision precision, int cores);

struct RoutingInputs {
  std::span<const Job> jobs;
  std::span<Backend* const> backends;
  std::span<Backend* const> references;  ///< the host's own, which compute the reference route
  int cores = 1;
  std::vector<std::string> bars;  ///< by device: why no job may use it, if none may
};

Routing find_candidates(const RoutingInputs& inputs);

}  // namespace triroute
