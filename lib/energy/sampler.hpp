#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "energy/meter_log.hpp"

namespace triroute {

/// Reads one meter on a thread of its own, so that a driver which hangs holds up nothing else. Safe from any thread.
class Sampler {
 public:
  struct State {
    Meter meter;  ///< with nothing left to read or open
    MeterLog log;
    bool started = false;
    bool opened = false;
    double tried_at = -1;  ///< when the last reading that has ended began
  };

  /// Times count from `origin`, on the steady clock.
  Sampler(Meter meter, double origin);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  /// Does nothing the second time, or where there is no meter.
  void start();
  State state() const;

  /// Reads as fast as is useful until `done`. False where `seconds` pass first, or the run is interrupted.
  bool await(const std::function<bool(const State&)>& done, double seconds);

  /// Short at first, for the sake of short runs, and never so long as to miss a wrap.
  static double interval(const MeterLog& log, double age);

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
  Meter meter_;  ///< until it is started
  std::thread thread_;
};

}  // namespace triroute
