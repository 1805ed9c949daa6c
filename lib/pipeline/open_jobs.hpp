// From what a manifest names to what is there: files are listed, models loaded, shapes found and outputs checked.
#pragma once

#include "io/glob.hpp"
#include "manifest/manifest.hpp"

namespace triroute {

/// Every file that a run reads, as it was at the start.
class WatchedFiles {
 public:
  explicit WatchedFiles(PathGuard guard) : guard_(std::move(guard)) {}

  const PathGuard& guard() const { return guard_; }
  /// Throws Invalid where it is not a file.
  void add(const std::string& path);
  void add(std::shared_ptr<const Source> files) { sources_.push_back(std::move(files)); }

  std::int64_t count() const;
  std::vector<std::string> changed() const;

 private:
  PathGuard guard_;
  FileList singles_;
  std::vector<std::shared_ptr<const Source>> sources_;
};

/// Fills in each job's "set when opened" parts. Throws Invalid, or Refusal for a model with the wrong hash.
void open_jobs(Manifest& manifest, WatchedFiles& files, std::vector<std::string>& warnings);

/// Checks the model's hash, then loads it. Throws like `open_jobs`.
void load_infer_work(InferWork& infer, const std::string& place);

}  // namespace triroute
