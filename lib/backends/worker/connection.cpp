#include "backends/worker/connection.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/clock.hpp"

namespace triroute::worker {

Reply Connection::exchange(const Request& request, const Errand& errand) {
  std::optional<Reply> reply;
  if (channel_.send(request, std::holds_alternative<ShareRequest>(request)) && await_reply(errand))
    reply = channel_.receive<Reply>();
  if (!reply) {
    if (process_->was_stopped()) {
      throw Interrupted(fmt::format("the {} worker was stopped while {}", runtime_, errand.doing));
    }
    throw Died("the {} worker died while {}: {}", runtime_, errand.doing, process_->last_words());
  }
  if (const auto* fault = std::get_if<Fault>(&*reply)) {
    // Only an Error is a device's failure, which a fallback may take over from.
    if (fault->verdict == Verdict::error) throw Error("{}", fault->message);
    throw Failure(fault->verdict, fault->message);
  }
  return std::move(*reply);
}

/// False where the worker ends first.
bool Connection::await_reply(const Errand& errand) {
  constexpr double kLongestPoll = 3600;
  const double deadline = errand.limit > 0 ? steady_seconds() + errand.limit + errand.grace : HUGE_VAL;
  std::array<pollfd, 2> events{{{channel_.descriptor(), POLLIN, 0}, {process_->end_descriptor(), POLLIN, 0}}};
  do {
    const double seconds = std::clamp(deadline - steady_seconds(), 0.0, kLongestPoll);
    if (poll(events.data(), events.size(), std::ceil(seconds * 1000)) > 0) return events[0].revents != 0;
  } while (steady_seconds() < deadline);
  process_->stop();
  throw Error("the {} worker timed out after {:g} s while {}, and was killed", runtime_, errand.limit, errand.doing);
}

}  // namespace triroute::worker
