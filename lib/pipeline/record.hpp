#pragma once

#include <string>

#include "pipeline/options.hpp"

namespace triroute {

struct RecordedRun;

/// The three files of `--record`.
class Recording {
 public:
  /// Throws Invalid where one cannot be written, or would replace a file that no recording made.
  Recording(const Options& options, const std::string& run_name);

  /// Writes a fixture that has been seen to replay as `run` ended. Returns what its replay cannot show.
  std::vector<std::string> write(const RecordedRun& run) const;

 private:
  std::string fixture_;
  std::string manifest_;
  std::string machine_;
};

}  // namespace triroute
