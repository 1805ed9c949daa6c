#pragma once

#include "work/job.hpp"

namespace triroute {

/// Reads an opened job's `labels` and `truth` into its ranking. Throws Invalid, naming the line.
void read_ranking_files(Job& job);

}  // namespace triroute
