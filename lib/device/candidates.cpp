#include "device/candidates.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace triroute {
namespace {

using Cause = Exclusion::Cause;

bool any_selects(std::span<const Selector> selectors, const Device& device, std::string_view runtime) {
  return std::ranges::any_of(selectors,
                             [&](const Selector& selector) { return selects(selector.value, device, runtime); });
}

std::string listed(std::span<const Selector> selectors) {
  std::vector<std::string> words;
  std::ranges::transform(selectors, std::back_inserter(words), &Selector::value);
  return join(words);
}

/// The host's own code is faster than these, and needs no worker.
bool is_last_resort(const Description& description) {
  return description.device.device_class == DeviceClass::cpu &&
         (description.runtime == "opencl" || description.runtime == "openvino");
}

/// Finds one job's candidates.
class Finder {
 public:
  Finder(const RoutingInputs& inputs, Routing& routing, int job)
      : inputs_(inputs), routing_(routing), index_(job), job_(inputs.jobs[job]), found_(routing.jobs[job]) {}

  void find() {
    for (Backend* backend : inputs_.references) {
      const bool verifiable = job_.command() == nullptr && found_.reference == nullptr;
      if (verifiable && backend->supports(job_.work, job_.work.precision, inputs_.cores).ok())
        found_.reference = backend;
    }
    // A last resort is wanted only where it is named, or where it is OpenCL and nothing else will do.
    for (const bool last_resort : {false, true}) {
      for (Backend* backend : inputs_.backends) {
        if (last_resort == is_last_resort(backend->describe())) consider(*backend, last_resort);
      }
    }
    if (!has_allowed()) {
      routing_.refusals.emplace_back(index_, why_nowhere());
    } else if (job_.work.kind() == Kind::kernel && job_.verify != Verify::none && found_.reference == nullptr) {
      routing_.refusals.emplace_back(
          index_,
          fmt::format(R"(job "{}" cannot be verified: that takes OpenCL on the CPU; install PoCL, or use "expect")",
                      job_.id()));
    } else if (job_.work.kind() == Kind::infer && job_.verify == Verify::all && found_.reference == nullptr) {
      routing_.refusals.emplace_back(
          index_, fmt::format(R"(job "{}" cannot be verified: the reference route cannot run its model; use "expect")",
                              job_.id()));
    }
  }

 private:
  bool has_allowed() const {
    return std::ranges::any_of(found_.candidates,
                               [&](int candidate) { return routing_.candidates[candidate].allowed; });
  }

  /// The accelerators that a `uses` command may hold. Its selectors narrow them only where they name one.
  std::vector<int> holdable(bool& named) {
    std::vector<int> all;
    std::vector<int> selected;
    for (int device = 0; device < std::ssize(routing_.devices); ++device) {
      if (routing_.devices[device].device_class != job_.command()->uses || !inputs_.bars[device].empty()) continue;
      all.push_back(device);
      if (any_selects(job_.devices, routing_.devices[device], "")) selected.push_back(device);
    }
    named = !selected.empty();
    // One that is named but absent does not leave the choice open.
    const auto names_its_class = [&](const Selector& selector) {
      return selector.value.starts_with(name_of(*job_.command()->uses));
    };
    return named || std::ranges::any_of(job_.devices, names_its_class) ? selected : all;
  }

  void consider(Backend& backend, bool last_resort) {
    const Description& description = backend.describe();
    const int device =
        std::ranges::find(routing_.devices, description.device.id, &Device::id) - routing_.devices.begin();
    const auto exclude = [&](std::string reason, Cause cause) {
      found_.exclusions.push_back({device, description.runtime, std::move(reason), cause});
    };
    const bool uses = job_.command() != nullptr && job_.command()->uses;
    bool holds_named = false;
    const std::vector<int> holds = uses ? holdable(holds_named) : std::vector{-1};
    if (uses && description.device.device_class == job_.command()->uses && std::ranges::count(holds, device) > 0)
      return;

    Candidate candidate{.job = index_, .device = device, .backend = &backend};
    candidate.allowed = job_.devices.empty() || any_selects(job_.devices, description.device, description.runtime) ||
                        (holds_named && description.device.device_class == DeviceClass::cpu);
    candidate.fallback = any_selects(job_.fallback, description.device, description.runtime);
    if (!candidate.allowed && !candidate.fallback)
      return exclude("the job is confined to " + listed(job_.devices), Cause::not_allowed);
    if (last_resort && (has_allowed() || description.runtime != "opencl") && !names_runtime(description)) {
      return exclude(fmt::format("{} on the CPU is used only where it is selected",
                                 description.runtime == "opencl" ? "OpenCL" : "OpenVINO"),
                     job_.command() != nullptr ? Cause::other_kind : Cause::not_allowed);
    }
    std::vector<Candidate> supported;
    std::string obstacle = try_precisions(candidate, supported);
    if (!supported.empty()) obstacle = inputs_.bars[device];
    if (obstacle.empty() && holds.empty()) obstacle = nothing_to_hold();
    if (obstacle.empty()) obstacle = drop_what_driver_refuses(supported);
    if (!obstacle.empty()) {
      return exclude(obstacle, !candidate.allowed             ? Cause::not_allowed
                               : candidate.support.other_kind ? Cause::other_kind
                                                              : Cause::unsupported);
    }
    for (Candidate& each : supported) {
      for (const int held : holds) {
        each.holds = held;
        found_.candidates.push_back(static_cast<int>(routing_.candidates.size()));
        routing_.candidates.push_back(each);
      }
    }
  }

  std::string nothing_to_hold() const {
    const DeviceClass wanted = *job_.command()->uses;
    std::string text = fmt::format("the command uses a {0}, and there is no {0} to use", name_of(wanted));
    if (!job_.devices.empty()) text += " among " + listed(job_.devices);
    for (std::size_t device = 0; device < routing_.devices.size(); ++device) {
      if (routing_.devices[device].device_class == wanted && !inputs_.bars[device].empty())
        return text + ": " + inputs_.bars[device];
    }
    return text;
  }

  /// Returns the driver's obstacle, where that leaves none.
  std::string drop_what_driver_refuses(std::vector<Candidate>& supported) const {
    std::string obstacle;
    std::erase_if(supported, [&](const Candidate& each) {
      if (!each.support.provisional) return false;
      const std::vector<std::string> obstacles = each.backend->vet(job_.work, each.precision);
      if (obstacle.empty()) obstacle = join(obstacles, "; ");
      return !obstacles.empty();
    });
    return supported.empty() ? obstacle : "";
  }

  bool names_runtime(const Description& description) const {
    const auto names = [&](const Selector& selector) {
      return selector.value.ends_with(description.runtime) &&
             selects(selector.value, description.device, description.runtime);
    };
    return std::ranges::any_of(job_.devices, names) || std::ranges::any_of(job_.fallback, names);
  }

  bool narrows_unchecked(Precision precision) const {
    return job_.work.kind() == Kind::infer && precision > job_.work.precision && found_.reference == nullptr &&
           job_.verify != Verify::none && !job_.expect;
  }

  /// Adds a candidate for each precision that is allowed and supported. Returns the obstacle, for where none is.
  std::string try_precisions(Candidate& candidate, std::vector<Candidate>& supported) const {
    const std::vector<Precision>& native = candidate.backend->describe().precisions;
    std::string obstacle;
    bool tried_native = false;
    for (const Precision precision : job_.precisions) {
      // Narrowing that the device only emulates cannot be the cheapest.
      if (job_.auto_precision && precision > std::max(job_.work.precision, Precision::f32) &&
          std::ranges::count(native, precision) == 0)
        continue;
      candidate.precision = precision;
      candidate.support = candidate.backend->supports(job_.work, precision, inputs_.cores);
      candidate.verified =
          found_.reference != nullptr &&
          (candidate.backend != found_.reference || precision != job_.work.precision || candidate.support.batch > 1);
      if (candidate.support.ok() && narrows_unchecked(precision)) {
        candidate.support.obstacles = {fmt::format(
            R"(the reference route cannot run this model, so {} cannot be held to the tolerance; give "expect", or "verify": "none")",
            name_of(precision))};
      }
      if (candidate.support.ok()) supported.push_back(candidate);
      // What stops it in a precision that it has says more than that it lacks another.
      if (const bool has = std::ranges::count(native, precision) > 0; obstacle.empty() || (has && !tried_native)) {
        obstacle = join(candidate.support.obstacles, "; ");
        tried_native = has;
      }
    }
    if (!supported.empty() || job_.work.kind() == Kind::pixel) return obstacle;
    for (const Precision other : native) {
      if (other == Precision::i8 || other == Precision::f64 || narrows_unchecked(other) ||
          !candidate.backend->supports(job_.work, other, inputs_.cores).ok())
        continue;
      return fmt::format(R"({}; "precision": "{}" or "auto" would admit it)", obstacle, name_of(other));
    }
    return obstacle;
  }

  std::string why_nowhere() const {
    Cause telling = Cause::not_allowed;
    for (const Exclusion& exclusion : found_.exclusions) telling = std::max(telling, exclusion.cause);
    std::vector<std::string> reasons;
    for (const Exclusion& exclusion : found_.exclusions) {
      if (exclusion.cause != telling || telling == Cause::not_allowed) continue;
      reasons.push_back(
          fmt::format("{}/{}: {}", routing_.devices[exclusion.device].id, exclusion.runtime, exclusion.reason));
    }
    const bool beyond_our_operators =
        job_.work.kind() == Kind::infer && found_.reference == nullptr && job_.devices.empty();
    if (!reasons.empty()) {
      return fmt::format("job \"{}\" is unsupported on {}{}", job_.id(), join(reasons, "; and on "),
                         beyond_our_operators ? R"(; "devices": "cpu/openvino" would try OpenVINO's operators)" : "");
    }
    if (job_.devices.empty())
      return fmt::format("job \"{}\" is unsupported: this machine has no CPU to run it", job_.id());
    return fmt::format(
        "job \"{}\" is confined to {}, but this machine has no such device; `triroute probe` lists those that it has",
        job_.id(), listed(job_.devices));
  }

  const RoutingInputs& inputs_;
  Routing& routing_;
  int index_;
  const Job& job_;
  JobRouting& found_;
};

}  // namespace

std::string Routing::label(int candidate) const {
  const Candidate& route = candidates[candidate];
  std::string text = fmt::format("{}/{}", devices[route.device].id, route.runtime());
  if (route.precision != Precision::f32) text += fmt::format(" {}", name_of(route.precision));
  if (route.holds >= 0) text += fmt::format(" holding {}", devices[route.holds].id);
  return text;
}

std::vector<Device> devices_of(std::span<Backend* const> backends) {
  std::vector<Device> devices;
  for (const Backend* backend : backends) {
    const Device& device = backend->describe().device;
    if (std::ranges::count(devices, device.id, &Device::id) == 0) devices.push_back(device);
  }
  return devices;
}

Support vetted_support(const Backend& backend, const Work& work, Precision precision, int cores) {
  Support support = backend.supports(work, precision, cores);
  if (support.ok() && support.provisional) support.obstacles = backend.vet(work, precision);
  return support;
}

Routing find_candidates(const RoutingInputs& inputs) {
  Routing routing{.devices = devices_of(inputs.backends), .jobs = std::vector<JobRouting>(inputs.jobs.size())};
  for (int job = 0; job < std::ssize(inputs.jobs); ++job) {
    for (const Selector& selector : inputs.jobs[job].devices) check_selector(selector, routing.devices);
    for (const Selector& selector : inputs.jobs[job].fallback) check_selector(selector, routing.devices);
    Finder(inputs, routing, job).find();
  }
  return routing;
}

}  // namespace triroute
