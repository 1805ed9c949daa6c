// Does the executor's tasks on the jobs' real data: read, compute, verify, write, hand on.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "device/candidates.hpp"
#include "exec/expectation.hpp"
#include "exec/inputs.hpp"
#include "exec/journal.hpp"
#include "exec/timeline.hpp"
#include "exec/verifier.hpp"

namespace triroute::exec {

class EarlierWork;

struct RunnerSettings {
  std::span<const Job> jobs;
  const Routing& routing;
  const Layout& layout;
  std::vector<double> watts;     ///< by candidate: above idle, while one lane is busy
  std::vector<double> timeouts;  ///< by job: for one item; 0 is none
  std::size_t memory = SIZE_MAX;
  std::string results_folder;
  std::string scratch_folder;
  Journal* journal = nullptr;
};

class Runner final : public Performer {
 public:
  explicit Runner(RunnerSettings settings);

  Outcome perform(const Task& task, const Clock& clock) override;
  void cancel() override;

  struct Restored {
    Outcome outcome;
    bool on_trust = false;  ///< some were narrowed, and never verified
  };
  /// Delivers the items that the layout says are kept. Call it for each job in order, before any task. Throws Error.
  Restored restore(int job, const EarlierWork& earlier);

 private:
  struct Route {
    std::unique_ptr<Program> program;
    std::vector<std::unique_ptr<Lane>> lanes;
  };

  /// What a job holds between its first task and its last.
  struct Stage {
    std::once_flag opened;
    std::unique_ptr<Inputs> inputs;
    std::vector<std::pair<int, int>> readers;  ///< jobs, and their operands that take this one's results
    std::unique_ptr<ResultWriter> writer;
    std::unique_ptr<Expectation> expectation;
    std::unique_ptr<Verifier> verifier;
    std::atomic<std::int64_t> compared_at_end = 0;  ///< items that nothing else has verified
  };

  class ChunkRun;
  struct Delivery;

  void open(int job);
  void prepare(const Task& task, Timeline& timeline, Outcome& outcome);
  void run_chunk(const Task& task, Timeline& timeline, Outcome& outcome);
  void finish(int job, Outcome& outcome);
  void give_up(const Task& task, Outcome::Status status, std::string_view cause, Outcome& outcome) const;
  ProgramOptions program_options(int job) const;
  void restore_results(int job, Range range, std::vector<JournalEntry> entries, Outcome& outcome);
  void restore_files(int job, Range range, std::vector<JournalEntry> entries, const EarlierWork& earlier,
                     Outcome& outcome);

  RunnerSettings settings_;
  std::vector<Route> routes_;
  std::deque<Stage> stages_;
  std::mutex programs_mutex_;
  bool cancelled_ = false;
};

}  // namespace triroute::exec
