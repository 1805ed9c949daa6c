#include "energy/sampler.hpp"

#include <algorithm>
#include <condition_variable>

#include "core/clock.hpp"
#include "io/interrupt.hpp"

namespace triroute {
namespace {

using Seconds = std::chrono::duration<double>;

Meter description_of(Meter meter) {
  for (MeterChannel& channel : meter.channels) channel.read = nullptr;
  meter.open = nullptr;
  return meter;
}

Meter opened(const Meter& meter) {
  try {
    return meter.open ? meter.open() : meter;
  } catch (const std::exception& failure) {
    return no_meter(failure.what(), "repair its driver");
  }
}

}  // namespace

struct Sampler::Shared {
  double origin = 0;
  std::mutex mutex;
  std::condition_variable changed;
  State state;
  int waiting = 0;
  bool asked = false;  ///< for a reading at once
  bool stopping = false;
  bool ended = false;

  double now() const { return steady_seconds() - origin; }

  void live(const Meter& found) {
    sample(opened(found));
    const std::lock_guard lock(mutex);
    ended = true;
    changed.notify_all();
  }

  void sample(const Meter& meter) {
    std::unique_lock lock(mutex);
    state = {description_of(meter), MeterLog(meter), true, true};
    const double began = now();
    std::vector<std::uint64_t> counts(meter.channels.size());
    while (meter.present() && !stopping) {
      asked = false;
      lock.unlock();
      const double tried_at = now();
      const std::string failure = read(meter, counts);
      const double time = now();
      lock.lock();
      state.tried_at = tried_at;
      if (failure.empty()) {
        state.log.add(time, counts);
      } else {
        state.log.miss(failure);
      }
      changed.notify_all();
      changed.wait_for(lock, Seconds(interval(state.log, waiting > 0 ? 0 : time - began)),
                       [&] { return stopping || asked; });
    }
  }

  /// The cause, where it fails.
  static std::string read(const Meter& meter, std::vector<std::uint64_t>& counts) {
    try {
      for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = meter.channels[i].read();
      return {};
    } catch (const std::exception& failure) {
      return failure.what();
    }
  }
};

Sampler::Sampler(Meter meter, double origin) : shared_(std::make_shared<Shared>()), meter_(std::move(meter)) {
  shared_->origin = origin;
  shared_->state = {.meter = description_of(meter_), .opened = !meter_.present()};
}

Sampler::~Sampler() {
  constexpr Seconds kTimeToEnd{0.02};
  if (!thread_.joinable()) return;
  std::unique_lock lock(shared_->mutex);
  shared_->stopping = true;
  shared_->changed.notify_all();
  const bool ended = shared_->changed.wait_for(lock, kTimeToEnd, [&] { return shared_->ended; });
  lock.unlock();
  if (ended) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void Sampler::start() {
  const std::lock_guard lock(shared_->mutex);
  if (shared_->state.started || !shared_->state.meter.present()) return;
  shared_->state.started = true;
  thread_ = std::thread(&Shared::live, shared_, std::move(meter_));
}

Sampler::State Sampler::state() const {
  const std::lock_guard lock(shared_->mutex);
  return shared_->state;
}

bool Sampler::await(const std::function<bool(const State&)>& done, double seconds) {
  constexpr double kBetweenLooksAtSignals = 0.05;
  const double deadline = steady_seconds() + seconds;
  std::unique_lock lock(shared_->mutex);
  if (done(shared_->state)) return true;
  ++shared_->waiting;
  shared_->asked = true;
  shared_->changed.notify_all();
  while (!done(shared_->state) && steady_seconds() < deadline && caught_signal() == 0)
    shared_->changed.wait_for(lock, Seconds(std::min(deadline - steady_seconds(), kBetweenLooksAtSignals)));
  --shared_->waiting;
  return done(shared_->state);
}

double Sampler::interval(const MeterLog& log, double age) {
  constexpr double kShortest = 0.001;
  constexpr double kUsual = 0.02;
  constexpr double kLongest = 0.1;
  const double period = log.stated_period();
  const double longest = std::clamp(period / 2, kUsual, kLongest);
  return std::max(kShortest, std::min({std::max(age / 20, period / 10), longest, log.safe_interval()}));
}

}  // namespace triroute
