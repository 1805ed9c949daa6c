#include "energy/meters/nvml.hpp"

#include <poll.h>
#include <unistd.h>

#include <memory>

#include "backends/worker/channel.hpp"
#include "backends/worker/worker_process.hpp"
#include "energy/meters/nvml_protocol.hpp"

namespace triroute::meters {
namespace {

/// nvml.h promises no rate for the counter; this is the slowest that has been reported. Power is a one-second mean.
constexpr double kCounterPeriod = 0.1;
constexpr double kPowerPeriod = 1;
constexpr int kAnswerMilliseconds = 30'000;

MeterFacts nvml_facts(bool gauge) {
  return {gauge ? "NVML (power)" : "NVML", "the whole card", gauge ? kPowerPeriod : kCounterPeriod};
}

class NvmlWorker {
 public:
  NvmlWorker(const Device& device, const std::string& executable)
      : card_{device.uuid, device.pci_address},
        process_({.runtime = "NVML", .argv = {executable, std::string(kNvmlWorkerArgument)}}),
        channel_(process_.connect()) {}

  /// Throws Error where the worker has died or hangs.
  worker::NvmlAnswer ask() {
    pollfd answered{channel_.descriptor(), POLLIN, 0};
    std::optional<worker::NvmlAnswer> answer;
    if (process_.alive() && channel_.send(card_)) {
      if (TEMP_FAILURE_RETRY(poll(&answered, 1, kAnswerMilliseconds)) > 0) {
        answer = channel_.receive<worker::NvmlAnswer>();
      } else {
        process_.stop();
      }
    }
    if (answer) return *std::move(answer);
    if (process_.was_stopped()) throw Error("NVML stopped answering");
    throw Error("the NVML worker died: {}", process_.last_words());
  }

 private:
  worker::NvmlQuestion card_;
  worker::WorkerProcess process_;
  worker::Channel channel_;
};

Meter open_nvml(const Device& device, const std::string& executable) {
  const auto nvml = std::make_shared<NvmlWorker>(device, executable);
  const worker::NvmlAnswer first = nvml->ask();
  const auto read = [nvml] {
    const worker::NvmlAnswer answer = nvml->ask();
    if (!answer.problem.empty()) throw Error("{}", answer.problem);
    return answer.count;
  };
  const bool slice = first.mig.value_or(false) || device.uuid.starts_with("MIG-");
  Meter meter = slice ? no_meter("it is a MIG slice, and NVML meters only the whole card")
                : first.problem.empty()
                    ? Meter{.facts = nvml_facts(first.gauge), .channels = {{"card", read, 1e-3}}, .gauge = first.gauge}
                    : no_meter(first.problem, first.fix);
  meter.ecc = first.ecc;
  meter.mig = slice ? true : first.mig;
  return meter;
}

}  // namespace

Meter nvml_meter(const Device& device, const std::string& executable) {
  return {.facts = nvml_facts(false), .open = [=] { return open_nvml(device, executable); }};
}

}  // namespace triroute::meters
