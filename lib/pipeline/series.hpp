// The runs of one `--repeat` share no memory. Each leaves its sample in a folder, and the last one reports them all.
#pragma once

#include "io/temporary.hpp"
#include "pipeline/options.hpp"
#include "report/gate.hpp"

namespace triroute {

/// The folder, for as long as the runs go on. Its path is their `GateOptions::series`.
class Series {
 public:
  /// Keeps a copy of the baseline, which the first run may replace. Throws Invalid.
  explicit Series(const GateOptions& options);

  const std::string& path() const { return folder_.path(); }

 private:
  TemporaryFolder folder_;
};

/// The runs that have handed on to another so far, warm-ups first.
std::vector<RunSample> runs_so_far(const std::string& series);
void hand_on(const std::string& series, const std::vector<RunSample>& runs);

/// Nothing where there is no such file. Throws Invalid where there is, and it cannot be read.
std::optional<std::string> baseline_text(const GateOptions& options);

}  // namespace triroute
