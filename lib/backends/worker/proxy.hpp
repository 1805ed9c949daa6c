// A back end whose work is done in a worker.
#pragma once

#include <memory>

#include "backends/worker/worker_process.hpp"
#include "device/backend.hpp"

namespace triroute::worker {

/// A runtime adds `supports` and `support_list`, which answer from the description alone.
/// One worker serves all of the device's programs. It starts on first use, and again on the next use after it ends.
class ProxyBackend : public Backend {
 public:
  /// `listed` is as the worker described it. A runtime on the host's processor is shown as running on `cpu`.
  ProxyBackend(WorkerCommand command, Description listed, const Device& cpu);

  const Description& describe() const final { return description_; }
  Prepared prepare(const Work& work, const ProgramOptions& options) final;
  std::optional<Roofline> measure(int cores) final;

  class Supervisor;

 private:
  std::string identity_;
  Description description_;
  std::shared_ptr<Supervisor> supervisor_;
};

}  // namespace triroute::worker
