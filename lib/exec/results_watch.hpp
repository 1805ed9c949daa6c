#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <span>

#include "exec/journal_format.hpp"

namespace triroute::exec {

/// Sees what a command that names `{results}` does there. Its work can be kept only where that can be done over for it.
class ResultsWatch {
 public:
  /// `jobs` outlive it.
  ResultsWatch(std::span<const Job> jobs, std::string results_folder);

  /// Runs such a command, and gives the files that it added. Nothing where it changed or removed any, or may have.
  std::optional<std::vector<StoredFile>> run(int job, const std::function<void()>& command);

 private:
  struct Survey {
    std::uint64_t older = 0;  ///< a digest of the files that have not changed since the given time
    std::vector<std::string> newer;
  };

  std::optional<Survey> survey(std::int64_t since);
  std::optional<std::vector<StoredFile>> claim(std::span<const std::string> paths) const;

  std::span<const Job> jobs_;
  std::string folder_;
  double began_;
  std::atomic<double> seconds_looking_ = 0;
  std::atomic<std::int64_t> started_ = 0;
  std::atomic<std::int64_t> running_ = 0;
};

/// Where the journal has the files that such a command added.
inline ItemKey key_of_additions(const ItemKey& key) { return {~key.high, key.low}; }

}  // namespace triroute::exec
