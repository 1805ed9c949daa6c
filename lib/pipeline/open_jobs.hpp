// From what a manifest names to what is there: files are listed, models loaded, shapes found and outputs checked.
#pragma once

#include "manifest/manifest.hpp"
#include "work/watched_files.hpp"

namespace triroute {

/// Fills in each job's "set when opened" parts. Throws Invalid, or Refusal for a model with the wrong hash.
void open_jobs(Manifest& manifest, WatchedFiles& files, std::vector<std::string>& warnings);

/// Checks the model's hash, then loads it. Throws like `open_jobs`.
void load_infer_work(InferWork& infer, const std::string& place);

}  // namespace triroute
