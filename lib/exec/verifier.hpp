#pragma once

#include <mutex>

#include "device/backend.hpp"
#include "work/job.hpp"

namespace triroute::exec {

/// Computes items again on a job's reference route, which it prepares when first asked. Safe to use from several
/// threads.
class Verifier {
 public:
  Verifier(const Job& job, Backend& reference, ProgramOptions options);

  /// How `result` differs from what the reference route makes of `input`; nothing where they agree.
  std::string check(const Item& input, std::int64_t index, const Item& result);

 private:
  std::unique_ptr<Lane> borrow_lane();

  const Job& job_;
  Backend& reference_;
  ProgramOptions options_;
  std::mutex mutex_;
  std::unique_ptr<Program> program_;
  std::vector<std::unique_ptr<Lane>> idle_lanes_;
  int lanes_opened_ = 0;
};

}  // namespace triroute::exec
