// A back end whose work is done in a worker.
#pragma once

#include <memory>

#include "backends/worker/worker_process.hpp"
#include "device/backend.hpp"

namespace triroute::worker {

class Supervisor;

/// A runtime adds `supports` and `support_list`, which answer from the description alone.
/// One worker serves all of the device's programs. It starts on first use, and again on the next use after it ends.
class ProxyBackend : public Backend {
 public:
  /// `listed` is as the worker described it. It is shown as running on `known`, where that is of its class.
  ProxyBackend(WorkerCommand command, Description listed, const Device& known);

  const Description& describe() const final { return description_; }
  std::vector<std::string> vet(const Work& work, Precision precision) const override;
  Prepared prepare(const Work& work, const ProgramOptions& options) final;
  std::optional<Roofline> measure(int cores) final;

  /// For a device that is sure to be used: its worker loads the drivers while the caller goes on.
  void start_worker() const;

 protected:
  /// What the worker's own back end lists for `work`.
  std::vector<SupportEntry> ask_support_list(const Work& work) const;

 private:
  std::string place_of(const Work& work) const;

  std::string identity_;
  Description description_;
  std::shared_ptr<Supervisor> supervisor_;
};

}  // namespace triroute::worker
