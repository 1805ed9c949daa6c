#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "exec/journal_format.hpp"
#include "exec/result_writer.hpp"
#include "exec/results_watch.hpp"

namespace triroute::exec {

/// The file of records in a journal's folder.
inline constexpr const char* kJournalRecords = "/records";

/// Notes finished items as the run goes, so that a later attempt can keep them. Safe to use from several threads.
class Journal {
 public:
  /// `jobs` and `keys` outlive it.
  Journal(std::span<const Job> jobs, const ItemKeys& keys, std::string folder, std::string results_folder);

  struct Chunk {
    int job = 0;
    Range range;
    std::span<const Item> results;
    std::span<const JournalEntry::Trust> trust;
    std::span<const WrittenFiles> written;  ///< by item; empty where the output is joined or absent
    double seconds = 0;                     ///< that making it took
  };

  /// Leaves out work with no side effects that is about as quick to do again as to note.
  void add(const Chunk& chunk);
  /// For entries that are ready but for their keys, and lie within `range`.
  void append(int job, std::vector<JournalEntry> entries, Range range);

  /// Runs a chunk's `work`, and sees what a command that names `{results}` does there.
  void oversee(int job, const std::function<void()>& work);
  /// Says that such a command only added these files to the results, so that its item can be noted.
  void note_additions(int job, std::vector<StoredFile> files);

  /// Voids what was noted of this job and of all that need it, and notes no more of them.
  void distrust(int job);
  /// For a job that runs again from its start.
  void start_again(int job);

  /// Once the results are published, commands' files that are not among them are not worth much disk space.
  void shed();

 private:
  struct JobState {
    std::vector<int> readers;
    std::vector<int> followers;
    std::vector<TensorSelection> stacked;  ///< where its tensors become rows of arrays
    bool noted = true;
    bool distrusted = false;
    bool follows_failure = false;  ///< what it saw of the jobs before it may differ in another attempt
  };

  std::optional<JournalEntry::Form> form_for(const Chunk& chunk, std::size_t position) const;
  bool worth_noting(const Chunk& chunk);
  JournalEntry entry_for(const Chunk& chunk, std::size_t position, JournalEntry::Form form);
  void write(std::span<const Bytes> record);
  void take_back(int job);
  /// Sets a flag on these jobs and on all that need them. Returns those that lacked it.
  std::vector<int> mark(std::vector<int> jobs, bool JobState::* flag);

  std::span<const Job> jobs_;
  const ItemKeys& keys_;
  std::string folder_;
  std::string results_folder_;
  ResultsWatch results_watch_;
  std::atomic<double> credit_;
  std::atomic<std::uint64_t> linked_bytes_ = 0;

  std::mutex mutex_;
  std::vector<JobState> states_;
  File file_;
  std::uint64_t size_ = 0;
};

/// Whether a job's results are compared with something that may have changed since they were made.
bool is_judged(const Job& job);

/// Whether it is a command that can reach the staged results, and so may change any of them.
bool reaches_results(const Job& job);

}  // namespace triroute::exec
