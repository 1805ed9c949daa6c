#pragma once

#include "pipeline/batch.hpp"
#include "report/baseline.hpp"
#include "report/checks.hpp"

namespace triroute {

/// Judges one run among its repeats, and against its baseline.
class Gating {
 public:
  /// Reads the baseline and the earlier runs, before the output folder is touched. Throws Invalid.
  explicit Gating(const Options& options);

  bool warming_up() const { return std::ssize(earlier_) < options_.warmup; }

  /// Throws Invalid for a job's target that is not in the machine's units.
  void open(const Batch& batch);
  /// Why the baseline rules the run out, if it does.
  std::vector<Message> objections() const;

  void judge_refusal(RunReport& report) const;
  /// Adds this run's sample, the checks and the verdict. From then on the report's totals are those that were judged.
  void judge(RunReport& report, const Batch& batch, const Findings& findings) const;

  /// Leaves the sample to the next run, and says so, unless this one is the last or has settled the verdict. The
  /// report then says where the runs stopped.
  bool hand_on(RunReport& report) const;

 private:
  GateOptions options_;
  bool fail_fast_;
  std::vector<RunSample> earlier_;
  std::optional<Baseline> baseline_;
  std::optional<BaselineComparison> comparison_;  ///< as far as it is known before the run
  std::vector<JobLimit> limits_;
};

}  // namespace triroute
