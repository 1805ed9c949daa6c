#pragma once

#include <optional>
#include <string>
#include <vector>

#include "work/source.hpp"

namespace triroute {

/// Each item's class, from a CSV of file and class index as a script or a spreadsheet saves it.
/// Throws Invalid, naming the line. `classes` is how many the model has, where that is known.
std::vector<std::int32_t> read_truth_table(std::string_view text, const Source& items,
                                           std::optional<std::int64_t> classes);

}  // namespace triroute
