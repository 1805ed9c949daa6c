// The verdict on a run: from what was asked and what was seen, and nothing else.
#pragma once

#include <span>

#include "report/gate_limits.hpp"

namespace triroute {

/// What became of the work, known before anything is published.
struct Findings {
  std::span<const Job> jobs;
  const exec::RunRecord& record;
  std::int64_t max_failed = 0;
  std::int64_t sources_watched = 0;
  std::vector<std::string> sources_changed;

  /// Every item is accounted for, and no more failed than may.
  bool complete() const;
  bool publishable() const { return complete() && record.total.wrong == 0 && sources_changed.empty(); }
};

/// `answered`: the `check` commands that passed.
Check correct_check(const exec::Tally& total, std::int64_t answered);
Check sources_check(std::int64_t watched, std::span<const std::string> changed);
Check accuracy_check(const std::string& job, std::int64_t right, std::int64_t items, std::optional<double> least);
/// Turns a target's check into that of a run which published nothing.
void withhold(Check& target);

/// Whether the samples are all that were asked for, and so are judged together. Otherwise the last stands alone.
bool has_every_run(const RunReport& report);

/// For a run that executed: fills in the report's checks and verdict from its gate and `findings`.
void judge(RunReport& report, const Findings& findings, std::span<const JobLimit> limits, bool skip_mismatch);

/// For a run that was refused: the checks show the prediction or the baseline that it was refused on.
void judge_refusal(RunReport& report, std::span<const JobLimit> limits, bool skip_mismatch);

}  // namespace triroute
