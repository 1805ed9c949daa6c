#include "backends/worker/proxy.hpp"

#include "backends/worker/proxy_program.hpp"

namespace triroute::worker {

ProxyBackend::ProxyBackend(WorkerCommand command, Description listed, const Device& known)
    : identity_(identity_of(listed)),
      description_(std::move(listed)),
      supervisor_(std::make_shared<Supervisor>(std::move(command))) {
  if (description_.device.device_class == known.device_class) description_.device = known;
}

void ProxyBackend::start_worker() const {
  try {
    supervisor_->connect().tell(ListRequest{});
  } catch (const Failure&) {
    return;  // its first use tries again, and says what is wrong
  }
}

std::string ProxyBackend::place_of(const Work& work) const {
  return fmt::format("job {} on {}", work.job, description_.device.id);
}

std::vector<std::string> ProxyBackend::vet(const Work& work, Precision precision) const {
  const auto ask = [&] {
    return supervisor_->ask<std::vector<std::string>>(VetRequest{identity_, order_for(work), precision},
                                                      "checking " + place_of(work));
  };
  try {
    try {
      return ask();
    } catch (const Died&) {
      return ask();  // it may have been filling a cache, which it does not try twice
    }
  } catch (const Failure& failure) {
    if (failure.verdict() == Verdict::invalid) throw Invalid("{}", failure.what());
    forget_devices(supervisor_->command());  // the list may be what was wrong
    return {failure.what()};
  }
}

std::vector<SupportEntry> ProxyBackend::ask_support_list(const Work& work) const {
  return supervisor_->ask<std::vector<SupportEntry>>(SupportListRequest{identity_, order_for(work)},
                                                     "checking " + place_of(work));
}

Prepared ProxyBackend::prepare(const Work& work, const ProgramOptions& options) {
  OpenRequest request{identity_, supervisor_->next_program(), order_for(work), options};
  try {
    return {make_proxy_program(supervisor_, std::move(request), place_of(work))};
  } catch (const Failure&) {
    forget_devices(supervisor_->command());  // the list may be what was wrong
    throw;
  }
}

std::optional<Roofline> ProxyBackend::measure(int cores) {
  return supervisor_->ask<std::optional<Roofline>>(MeasureRequest{identity_, cores},
                                                   "measuring " + description_.device.id);
}

}  // namespace triroute::worker
