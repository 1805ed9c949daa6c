// The first question to an NVML worker opens the card, and every question reads it.
#pragma once

#include <optional>
#include <string>

#include "backends/worker/wire.hpp"

namespace triroute::worker {

struct NvmlQuestion {
  std::string uuid;
  std::string pci_address;
};
inline auto fields(Wire /*wire*/, NvmlQuestion& question) { return std::tie(question.uuid, question.pci_address); }

struct NvmlAnswer {
  std::uint64_t count = 0;  ///< millijoules, or a gauge's milliwatts
  bool gauge = false;       ///< cards before Volta have no counter
  std::optional<bool> ecc;
  std::optional<bool> mig;
  std::string problem;
  std::string fix;
};
inline auto fields(Wire /*wire*/, NvmlAnswer& answer) {
  return std::tie(answer.count, answer.gauge, answer.ecc, answer.mig, answer.problem, answer.fix);
}

}  // namespace triroute::worker
