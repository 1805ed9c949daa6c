#pragma once

#include "device/backend.hpp"

namespace triroute {

/// A lane that can write a large result to its file as it makes it, so that the result never lies whole in memory.
class FilingLane : public Lane {
 public:
  /// As `run`, for results that are each to become a .npy file. `files` gets an entry for each item, which has a path
  /// where the lane has written that file, in the scratch folder. The item's tensor is then a view of it.
  virtual ChunkResult run_into_files(const Chunk& chunk, std::vector<Blob>& files) = 0;
};

}  // namespace triroute
