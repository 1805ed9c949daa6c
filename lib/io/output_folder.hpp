#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "core/text_sink.hpp"
#include "io/file.hpp"

namespace triroute {

/// Beside a shard's reports, and withdrawn with them.
inline constexpr const char* kShardRecordName = "shard.bin";

/// Whether triroute has marked this folder as one of its own.
bool is_output_folder(const std::string& folder);

/// The marked folders directly under `parent` that `manifest` was the last to write to.
std::vector<std::string> output_folders_of(const std::string& manifest, const std::string& parent);

/// An input lies in the output folder, where publishing would replace it.
struct SourceInOutputFolder : Failure {
  explicit SourceInOutputFolder(const std::string& message) : Failure(Verdict::invalid, message) {}
};

/// A run's folder, locked for as long as this lives. Results are staged in it and appear whole or not at all.
class OutputFolder {
 public:
  /// Changes nothing. Throws Invalid where another run has the folder, or it holds someone else's files.
  explicit OutputFolder(const std::string& path);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  const std::string& path() const { return path_; }
  std::string staged_results() const { return work_ + "/results"; }
  std::string scratch() const { return work_ + "/scratch"; }
  std::string journal() const { return work_ + "/journal"; }
  /// Where the files of the attempt that is being resumed may be: its journal, its stage and the published results.
  std::vector<std::string> earlier_attempt() const {
    return {earlier_ + "/journal", earlier_ + "/results", real_path_ + "results"};
  }
  /// Call it once the new journal holds all that is worth keeping of that attempt.
  void forget_earlier_attempt() const;

  /// Throws SourceInOutputFolder.
  void forbid_source(const std::string& path) const;

  /// Takes the last run's reports away, so that a failure from here on leaves no stale pass.
  void withdraw_reports();
  /// Undoes that, for a run that turns out to have no right to the folder.
  void restore_reports();

  /// Makes the folder, and marks it as ours.
  void mark(const std::string& manifest);
  /// The same, with an empty stage. To `resume` is to set the last attempt's work aside, not to
  /// remove it.
  void claim(const std::string& manifest, bool resume = false);

  /// Swaps the staged results in. Previous results that `keep` accepts, by their path below results/, stay among them.
  void publish(const std::function<bool(const std::string&)>& keep);

  void write_report(std::string_view name, std::string_view content) const;
  void write_report(std::string_view name, const TextWriter& writer) const;

 private:
  void lock();
  void make_room(std::uintmax_t bytes) const;
  void move_reports(const std::string& from, const std::string& to) const;

  std::string path_;
  std::string real_path_;
  std::string work_;
  std::string earlier_;
  Descriptor lock_;
  bool work_exists_ = false;
  bool published_ = false;
};

}  // namespace triroute
